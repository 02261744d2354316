//! `PERF_RECORD_COMPRESSED`: one endless zstd frame, cut into records.

use std::io::{self, Write};

use super::records;

pub const LEVEL: i32 = 1;

/// The most that one record expands to. perf fails on a record that yields no bytes, so each must
/// end at a flush, and must fit in 64 KiB even if it does not shrink.
pub const PIECE: usize = 64_000;

const COMPRESSED: u32 = 81;

pub struct Compressor {
    encoder: zstd::Encoder<'static, Vec<u8>>,
    record: Vec<u8>,
}

impl Compressor {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            encoder: zstd::Encoder::new(Vec::new(), LEVEL)?,
            record: Vec::new(),
        })
    }

    pub fn write(&mut self, plain: &[u8], output: &mut impl Write) -> io::Result<()> {
        for piece in plain.chunks(PIECE) {
            self.encoder.write_all(piece)?;
            self.encoder.flush()?;
            self.record.clear();
            records::record(&mut self.record, COMPRESSED, 0, |body| {
                body.append(self.encoder.get_mut());
            })?;
            output.write_all(&self.record)?;
        }
        Ok(())
    }
}
