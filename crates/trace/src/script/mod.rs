//! Reading the text of `perf script --show-mmap-events`.

mod event;
mod print;
mod samples;
mod tokens;

use std::io::Read;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memmem, memrchr};

use crate::{BATCH_BYTES, Error, Losses, Sample, Space, read_more};

/// A hundred times the longest sample that fits a perf.data record.
pub const LINE_LIMIT: usize = 16 << 20;

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

/// The starts of files that get mistaken for a script.
const OTHER_FORMATS: [(&[u8], &str); 6] = [
    (b"PERFILE2", "a perf.data file"),
    (b"\x7fELF", "an ELF binary"),
    (b"\xff\xfe", "encoded as UTF-16"),
    (b"\xfe\xff", "encoded as UTF-16"),
    (b"\x1f\x8b", "compressed with gzip"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
];

pub struct Reader<R> {
    input: R,
    position: u64,
    /// The start of a sample whose rest is yet to be read.
    partial: Vec<u8>,
    only_pid: Option<u32>,
    /// The mappings of all processes together, because samples seldom name theirs.
    space: Arc<Space>,
}

impl<R: Read> Reader<R> {
    pub fn open(mut input: R, only_pid: Option<u32>) -> Result<Self, Error> {
        let mut partial = Vec::new();
        let position = read_more(&mut input, 8, &mut partial)?;
        if let Some((_, name)) = OTHER_FORMATS
            .iter()
            .find(|(magic, _)| partial.starts_with(magic))
        {
            return Err(Error::NotScript(name));
        }
        if partial.starts_with(UTF8_MARK) {
            partial.drain(..UTF8_MARK.len());
        }
        Ok(Self {
            input,
            position,
            partial,
            only_pid,
            space: Arc::default(),
        })
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn next_batch(&mut self) -> Result<Option<Batch>, Error> {
        let text = self.whole_samples()?;
        if text.is_empty() {
            return Ok(None);
        }
        let mut parts = Vec::new();
        let mut start = 0;
        while let Some(found) = memmem::find(&text[start..], event::PREFIX).map(|at| start + at) {
            let line_start = memrchr(b'\n', &text[start..found]).map_or(start, |at| start + at + 1);
            let line_end = memchr(b'\n', &text[found..]).map_or(text.len(), |at| found + at + 1);
            if line_start > start {
                parts.push((start..line_start, Arc::clone(&self.space)));
            }
            self.apply(&text[found..line_end]);
            start = line_end;
        }
        parts.push((start..text.len(), Arc::clone(&self.space)));
        Ok(Some(Batch {
            text,
            parts,
            only_pid: self.only_pid,
        }))
    }

    fn apply(&mut self, event: &[u8]) {
        let Some(new) = event::mapping(event).filter(|new| !new.module.is_anonymous()) else {
            return;
        };
        if self.only_pid.is_none_or(|only| only == new.pid) || new.module.kernel_symbol().is_some()
        {
            let pid = new.pid;
            Arc::make_mut(&mut self.space).map(new, |old| old.pid == pid);
        }
    }

    /// The next stretch of text that ends with a sample. Empty at the end of the input.
    fn whole_samples(&mut self) -> Result<Vec<u8>, Error> {
        let mut text = mem::take(&mut self.partial);
        loop {
            let read = read_more(&mut self.input, BATCH_BYTES as u64, &mut text)?;
            self.position += read;
            if read < BATCH_BYTES as u64 {
                return Ok(text);
            }
            if let Some(end) = samples::last_boundary(&text) {
                self.partial = text.split_off(end);
                return Ok(text);
            }
            if text.len() > LINE_LIMIT {
                return Err(Error::LineTooLong {
                    offset: self.position - text.len() as u64,
                });
            }
        }
    }
}

pub struct Batch {
    text: Vec<u8>,
    /// The stretches between events, and what was mapped during each.
    parts: Vec<(Range<usize>, Arc<Space>)>,
    only_pid: Option<u32>,
}

impl Batch {
    pub fn decode(&self, mut visit: impl FnMut(Sample<'_>)) -> Losses {
        let unreadable = self.parts.iter().map(|(range, space)| {
            samples::parse(&self.text[range.clone()], space, self.only_pid, &mut visit)
        });
        Losses {
            unreadable_lines: unreadable.sum(),
            ..Losses::default()
        }
    }
}
