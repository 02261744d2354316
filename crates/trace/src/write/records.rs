//! The records that we write. See `perf_event_open(2)`.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::{Fields, Layout};
use crate::Branch;

/// A sample with this many branches and [`MAX_FRAMES`] callers still fits in a record's 64 KiB.
pub const MAX_BRANCHES: usize = 2600;
/// See [`MAX_BRANCHES`].
pub const MAX_FRAMES: usize = 256;

pub(super) const MAX_BUILD_ID: usize = 20;
pub(super) const USER: u16 = 2;

const COMM: u32 = 3;
const SAMPLE: u32 = 9;
const MMAP2: u32 = 10;
const FINISHED_ROUND: u32 = 68;

/// A thread and the process that it belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread {
    /// The process id.
    pub pid: u32,
    /// The thread id.
    pub tid: u32,
}

/// Executable memory of a process.
#[derive(Clone, Copy, Debug)]
pub struct Mapping<'a> {
    /// The process id.
    pub pid: u32,
    /// The first address.
    pub start: u64,
    /// The length in bytes.
    pub length: u64,
    /// The place of `start` in the file.
    pub file_offset: u64,
    /// The file, or a name such as `[vdso]` or `//anon`.
    pub path: &'a Path,
    /// The file's GNU build id.
    pub build_id: Option<&'a [u8]>,
}

impl Mapping<'_> {
    /// As much of the build id as perf.data has room for.
    pub(super) fn short_build_id(&self) -> Option<&[u8]> {
        self.build_id.map(|id| &id[..id.len().min(MAX_BUILD_ID)])
    }
}

/// A run of consecutive branches of one thread.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// Who ran them.
    pub thread: Thread,
    /// When, in nanoseconds.
    pub time: u64,
    /// Where the thread is after them.
    pub address: u64,
    /// The return addresses on its stack at that point, innermost first.
    pub callers: &'a [u64],
    /// The branches, oldest first.
    pub branches: &'a [Branch],
}

/// Appends a record header and the body that `fill` appends, or nothing if that is too long.
pub(super) fn record(
    bytes: &mut Vec<u8>,
    kind: u32,
    misc: u16,
    fill: impl FnOnce(&mut Vec<u8>),
) -> io::Result<()> {
    let start = bytes.len();
    bytes.u32s(&[kind, misc.into()]);
    fill(bytes);
    let Ok(size) = u16::try_from(bytes.len() - start) else {
        bytes.truncate(start);
        let reason = "a perf.data record holds at most 64 KiB";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
    };
    bytes[start + 6..start + 8].copy_from_slice(&size.to_le_bytes());
    Ok(())
}

/// Lets readers that sort records by time pass on those that they hold.
pub(super) fn finished_round(bytes: &mut Vec<u8>) -> io::Result<()> {
    record(bytes, FINISHED_ROUND, 0, |_| ())
}

pub(super) fn name(bytes: &mut Vec<u8>, thread: Thread, name: &[u8], exec: bool) -> io::Result<()> {
    const BY_EXEC: u16 = 1 << 13;
    record(bytes, COMM, if exec { BY_EXEC } else { 0 }, |body| {
        body.u32s(&[thread.pid, thread.tid]);
        body.string(name);
    })
}

pub(super) fn mapping(bytes: &mut Vec<u8>, mapping: &Mapping) -> io::Result<()> {
    const HAS_BUILD_ID: u16 = 1 << 14;
    const READ_AND_EXECUTE: u32 = 0b101;
    const PRIVATE: u32 = 2;
    let id = mapping.short_build_id();
    let misc = USER | id.map_or(0, |_| HAS_BUILD_ID);
    let id = id.unwrap_or_default();
    record(bytes, MMAP2, misc, |body| {
        body.u32s(&[mapping.pid, mapping.pid]);
        body.u64s(&[mapping.start, mapping.length, mapping.file_offset]);
        body.u32s(&[id.len() as u32]);
        body.padded(id, MAX_BUILD_ID);
        body.u32s(&[READ_AND_EXECUTE, PRIVATE]);
        body.string(mapping.path.as_os_str().as_bytes());
    })
}

pub(super) fn sample(bytes: &mut Vec<u8>, sample: &Sample, layout: Layout) -> io::Result<()> {
    const CONTEXT_USER: u64 = -512_i64 as u64;
    record(bytes, SAMPLE, USER, |body| {
        body.u64s(&[sample.address]);
        body.u32s(&[sample.thread.pid, sample.thread.tid]);
        body.u64s(&[sample.time, layout.period]);
        if layout.call_stacks {
            let entries = sample.callers.len() as u64 + 2;
            body.u64s(&[entries, CONTEXT_USER, sample.address]);
            body.u64s(sample.callers);
        }
        body.u64s(&[sample.branches.len() as u64]);
        for branch in sample.branches.iter().rev() {
            body.u64s(&[branch.from, branch.to, 0]);
        }
    })
}
