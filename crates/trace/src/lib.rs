//! perf.data and perf script, in and out.
//!
//! A [`Reader`] cuts a recording into [`Batch`]es and follows which process mapped what. That part
//! is cheap and sequential. Decoding a batch into [`Sample`]s is the bulk of the work, and needs
//! nothing from the reader, so it can run on any thread.

mod error;
mod perf_data;
mod script;
mod space;
pub mod write;

use std::io::{Read, Seek};
use std::sync::Arc;

pub use error::Error;
pub use space::{Mapping, Module, Space};

/// A batch this large stays in the second-level cache from being read to being decoded.
const BATCH_BYTES: usize = 256 << 10;

/// A taken branch, in run-time addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    /// The branching instruction.
    pub from: u64,
    /// Where it went.
    pub to: u64,
}

/// One observation of a running thread.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// How often it was seen. Only aggregated scripts have more than one.
    pub count: u64,
    /// Where the thread was, if the recording says.
    pub address: Option<u64>,
    /// The current address, then the return addresses from the inside out. Empty if not recorded.
    pub stack: &'a [u64],
    /// Whether `stack` holds offsets into unnamed files, as `perf script` prints it in some versions.
    pub stack_has_offsets: bool,
    /// The last taken branches, newest first. Empty if not recorded.
    pub branches: &'a [Branch],
    /// What the process had mapped. Samples with the same mappings mostly share the allocation.
    pub space: &'a Arc<Space>,
}

/// What a batch lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Losses {
    /// Samples that the kernel had no room for.
    pub lost_samples: u64,
    /// Lines of a script that are neither sample, event nor comment.
    pub unreadable_lines: u64,
}

/// Streams a recording, in memory that does not grow with its samples.
pub struct Reader<R>(Format<R>);

enum Format<R> {
    PerfData(Box<perf_data::Reader<R>>),
    Script(script::Reader<R>),
}

impl<R: Read + Seek> Reader<R> {
    /// Opens a perf.data in file or pipe layout, and keeps to the process `only_pid` if given.
    ///
    /// `input` may refuse to seek. The build ids at the end of a file are then unknown.
    pub fn perf_data(input: R, only_pid: Option<u32>) -> Result<Self, Error> {
        let reader = perf_data::Reader::open(input, only_pid)?;
        Ok(Self(Format::PerfData(Box::new(reader))))
    }

    /// Opens the output of `perf script`, and keeps to the process `only_pid` if given.
    pub fn script(input: R, only_pid: Option<u32>) -> Result<Self, Error> {
        Ok(Self(Format::Script(script::Reader::open(input, only_pid)?)))
    }

    /// The next samples, or `None` at the end.
    pub fn next_batch(&mut self) -> Result<Option<Batch>, Error> {
        Ok(match &mut self.0 {
            Format::PerfData(reader) => reader.next_batch()?.map(Encoded::PerfData),
            Format::Script(reader) => reader.next_batch()?.map(Encoded::Script),
        }
        .map(Batch))
    }

    /// How many bytes of the input have been consumed.
    pub fn position(&self) -> u64 {
        match &self.0 {
            Format::PerfData(reader) => reader.position(),
            Format::Script(reader) => reader.position(),
        }
    }
}

/// Consecutive samples, still encoded.
pub struct Batch(Encoded);

enum Encoded {
    PerfData(perf_data::Batch),
    Script(script::Batch),
}

impl Batch {
    /// Passes each sample to `visit`.
    pub fn decode(&self, visit: impl FnMut(Sample<'_>)) -> Result<Losses, Error> {
        match &self.0 {
            Encoded::PerfData(batch) => batch.decode(visit),
            Encoded::Script(batch) => Ok(batch.decode(visit)),
        }
    }
}

/// Appends up to `limit` bytes to `buffer`, and fewer only at the end of the input.
fn read_more(input: impl Read, limit: u64, buffer: &mut Vec<u8>) -> Result<u64, Error> {
    buffer.reserve(limit.min(BATCH_BYTES as u64) as usize);
    Ok(input.take(limit).read_to_end(buffer)? as u64)
}
