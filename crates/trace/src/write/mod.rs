//! Writing perf.data: one event whose samples carry branch stacks.
//!
//! Records carry no `sample_id` trailer, so readers take them in file order.

mod compress;
mod header;
mod records;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStrExt;

use compress::Compressor;
pub use records::{MAX_BRANCHES, MAX_FRAMES, Mapping, Sample, Thread};

/// What a file holds and how.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Whether samples carry call stacks.
    pub call_stacks: bool,
    /// Whether records are compressed, as by `perf record -z`.
    pub compressed: bool,
    /// The nominal CPU time between samples, in nanoseconds. Every sample has this weight.
    pub period: u64,
}

/// Streams records to a perf.data file, which is whole after [`Writer::finish`].
pub struct Writer<W> {
    output: W,
    layout: Layout,
    batch: Vec<u8>,
    compressor: Option<Compressor>,
    plain_bytes: u64,
    build_ids: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl<W: Write + Seek> Writer<W> {
    /// Starts a file at the beginning of `output`.
    pub fn new(mut output: W, layout: Layout) -> io::Result<Self> {
        output.write_all(&header::head(layout, 0))?;
        Ok(Self {
            output,
            layout,
            batch: Vec::new(),
            compressor: layout.compressed.then(Compressor::new).transpose()?,
            plain_bytes: 0,
            build_ids: BTreeMap::new(),
        })
    }

    /// Says that a process runs a new program, which voids its earlier mappings.
    pub fn exec(&mut self, pid: u32, name: &[u8]) -> io::Result<()> {
        records::name(&mut self.batch, Thread { pid, tid: pid }, name, true)
    }

    /// Names a thread.
    pub fn name(&mut self, thread: Thread, name: &[u8]) -> io::Result<()> {
        records::name(&mut self.batch, thread, name, false)
    }

    /// Adds an executable mapping, which replaces any that it overlaps.
    pub fn mapping(&mut self, mapping: &Mapping) -> io::Result<()> {
        records::mapping(&mut self.batch, mapping)?;
        if let Some(id) = mapping.short_build_id() {
            let path = mapping.path.as_os_str().as_bytes();
            self.build_ids.insert(path.to_vec(), id.to_vec());
        }
        Ok(())
    }

    /// Adds a sample.
    pub fn sample(&mut self, sample: &Sample) -> io::Result<()> {
        records::sample(&mut self.batch, sample, self.layout)
    }

    /// Writes what is left and the header, and returns the output.
    pub fn finish(mut self) -> io::Result<W> {
        self.flush(1)?;
        let end = self.output.stream_position()?;
        let data_size = end - header::DATA_OFFSET;
        let ratio = self.plain_bytes / data_size.max(1);
        let features = header::features(self.layout, &self.build_ids, ratio as u32, end)?;
        self.output.write_all(&features)?;
        self.output.seek(SeekFrom::Start(0))?;
        let head = header::head(self.layout, data_size);
        self.output.write_all(&head)?;
        self.output.flush()?;
        Ok(self.output)
    }

    /// Writes the records added so far, if they come to `at_least` bytes. Nothing else writes any.
    pub fn flush(&mut self, at_least: usize) -> io::Result<()> {
        if self.batch.len() < at_least {
            return Ok(());
        }
        records::finished_round(&mut self.batch)?;
        match &mut self.compressor {
            Some(compressor) => compressor.write(&self.batch, &mut self.output)?,
            None => self.output.write_all(&self.batch)?,
        }
        self.plain_bytes += self.batch.len() as u64;
        self.batch.clear();
        Ok(())
    }
}

/// Appends the little-endian fields that perf.data is made of.
trait Fields {
    fn u32s(&mut self, values: &[u32]);
    fn u64s(&mut self, values: &[u64]);
    /// Appends `bytes`, then zeros up to `width`.
    fn padded(&mut self, bytes: &[u8], width: usize);

    /// Appends a C string in a whole number of words.
    fn string(&mut self, text: &[u8]) {
        self.padded(text, (text.len() + 1).next_multiple_of(8));
    }
}

impl Fields for Vec<u8> {
    fn u32s(&mut self, values: &[u32]) {
        self.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }

    fn u64s(&mut self, values: &[u64]) {
        self.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }

    fn padded(&mut self, bytes: &[u8], width: usize) {
        let end = self.len() + width;
        self.extend_from_slice(bytes);
        self.resize(end, 0);
    }
}
