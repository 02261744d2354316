//! The meaning of each record.

use std::ops::Range;
use std::sync::Arc;

use super::fields::{Fields, Record, word_at};
use super::layout::{Layout, Layouts};
use crate::space::{Change, History, Mapping, Module};

pub mod kind {
    pub const MMAP: u32 = 1;
    pub const LOST: u32 = 2;
    pub const COMM: u32 = 3;
    pub const FORK: u32 = 7;
    pub const SAMPLE: u32 = 9;
    pub const MMAP2: u32 = 10;
    pub const LOST_SAMPLES: u32 = 13;
    pub const ATTR: u32 = 64;
    pub const TRACING_DATA: u32 = 66;
    pub const BUILD_ID: u32 = 67;
    pub const FINISHED_ROUND: u32 = 68;
    pub const AUXTRACE: u32 = 71;
    pub const COMPRESSED: u32 = 81;
    pub const COMPRESSED2: u32 = 83;
}

mod misc {
    pub const MMAP_DATA: u16 = 1 << 13;
    pub const COMM_EXEC: u16 = 1 << 13;
    /// On the forks that perf invents for processes that were already running.
    pub const FORK_EXEC: u16 = 1 << 13;
    pub const MMAP_BUILD_ID: u16 = 1 << 14;
    pub const BUILD_ID_SIZE: u16 = 1 << 15;
}

const BUILD_ID_CAPACITY: usize = 20;

/// A sample that was found but not decoded.
pub struct Located {
    pub body: Range<usize>,
    pub layout: Layout,
    pub pid: u32,
    pub time: u64,
}

/// What one stretch of records holds.
#[derive(Default)]
pub struct Found {
    pub samples: Vec<Located>,
    pub lost_samples: u64,
}

/// What the records so far have said.
#[derive(Default)]
pub struct Events {
    pub layouts: Layouts,
    pub history: History,
    pub only_pid: Option<u32>,
    /// How often perf has emptied every CPU's buffer.
    pub rounds: u64,
    /// The time of the last sample. Stands in for missing times, which keeps the file's order.
    clock: u64,
}

impl Events {
    /// Takes in the record that starts at `position` of its buffer. `None` if it is malformed.
    pub fn add(&mut self, record: Record, position: usize, found: &mut Found) -> Option<()> {
        let mut fields = Fields(record.body);
        match record.kind {
            kind::SAMPLE => {
                let layout = self.layouts.of_sample(record.body)?;
                let pid = layout.pid(record.body).unwrap_or(u32::MAX);
                let time = layout.time(record.body).unwrap_or(self.clock);
                self.clock = time.saturating_add(1);
                if self.only_pid.is_none_or(|only| only == pid) {
                    let body = position + Record::HEADER_SIZE..position + record.size();
                    found.samples.push(Located {
                        body,
                        layout,
                        pid,
                        time,
                    });
                }
            }
            kind::MMAP | kind::MMAP2 if record.misc & misc::MMAP_DATA == 0 => {
                let mapping = mapping(record)?;
                if !mapping.module.is_anonymous() {
                    self.change(mapping.pid, record, Change::Map(mapping));
                }
            }
            kind::COMM if record.misc & misc::COMM_EXEC != 0 => {
                self.change(fields.u32()?, record, Change::Exec);
            }
            kind::FORK if record.misc & misc::FORK_EXEC == 0 => {
                let (pid, parent) = (fields.u32()?, fields.u32()?);
                if pid != parent {
                    self.change(pid, record, Change::Fork { parent });
                }
            }
            kind::LOST | kind::LOST_SAMPLES => {
                let lost = word_at(record.body, if record.kind == kind::LOST { 8 } else { 0 })?;
                found.lost_samples = found.lost_samples.saturating_add(lost);
            }
            kind::ATTR => {
                let size = Fields(record.body.get(4..)?).u32()?;
                let attr = fields.bytes(size.into())?;
                self.layouts.add(attr, fields.0)?;
            }
            kind::BUILD_ID => self.history.identify(build_id(record)?),
            kind::FINISHED_ROUND => self.rounds += 1,
            _ => {}
        }
        Some(())
    }

    fn change(&mut self, pid: u32, record: Record, change: Change) {
        let layout = self.layouts.of_other(record.body);
        let time = layout.and_then(|layout| layout.trailing_time(record.body));
        self.history.record(pid, time.unwrap_or(self.clock), change);
    }
}

/// How many bytes follow `record` without counting towards its size.
pub fn payload_after(record: Record) -> Option<u64> {
    match record.kind {
        kind::AUXTRACE => Fields(record.body).u64(),
        kind::TRACING_DATA => Fields(record.body).u32().map(u64::from),
        _ => Some(0),
    }
}

fn mapping(record: Record) -> Option<Mapping> {
    let mut fields = Fields(record.body);
    let (pid, _tid) = (fields.u32()?, fields.u32()?);
    let (start, length, offset) = (fields.u64()?, fields.u64()?, fields.u64()?);
    let mut id = None;
    if record.kind == kind::MMAP2 {
        // Either the device and inode or the build id, and then protection and flags.
        let identity = fields.bytes(32)?;
        if record.misc & misc::MMAP_BUILD_ID != 0 {
            id = Some(&identity[4..][..usize::from(identity[0]).min(BUILD_ID_CAPACITY)]);
        }
    }
    let module = Arc::new(Module::new(fields.string(), id));
    Some(Mapping {
        start,
        end: start.saturating_add(length),
        offset,
        pid,
        module,
    })
}

pub fn build_id(record: Record) -> Option<Module> {
    let mut fields = Fields(record.body);
    let (_pid, id) = (fields.u32()?, fields.bytes(24)?);
    let length = match record.misc & misc::BUILD_ID_SIZE {
        0 => BUILD_ID_CAPACITY,
        _ => usize::from(id[BUILD_ID_CAPACITY]).min(BUILD_ID_CAPACITY),
    };
    Some(Module::new(fields.string(), Some(&id[..length])))
}
