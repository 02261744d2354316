//! Where the fields of a sample are, as `perf_event_open(2)` defines it.

use rustc_hash::FxHashMap;

use super::fields::{Fields, word_at};
use crate::Branch;

mod sample {
    pub const IP: u64 = 1 << 0;
    pub const TID: u64 = 1 << 1;
    pub const TIME: u64 = 1 << 2;
    pub const ADDR: u64 = 1 << 3;
    pub const READ: u64 = 1 << 4;
    pub const CALLCHAIN: u64 = 1 << 5;
    pub const ID: u64 = 1 << 6;
    pub const CPU: u64 = 1 << 7;
    pub const PERIOD: u64 = 1 << 8;
    pub const STREAM_ID: u64 = 1 << 9;
    pub const RAW: u64 = 1 << 10;
    pub const BRANCH_STACK: u64 = 1 << 11;
    pub const IDENTIFIER: u64 = 1 << 16;
}

mod read {
    pub const TIMES: u64 = 0b11;
    pub const ID: u64 = 1 << 2;
    pub const GROUP: u64 = 1 << 3;
    pub const LOST: u64 = 1 << 4;
}

mod branch {
    pub const ANY: u64 = 1 << 3;
    /// Only calls, returns, conditional or indirect branches, or the call stack.
    pub const FILTERS: u64 = 0b111 << 4 | 0b1111 << 10;
    pub const HW_INDEX: u64 = 1 << 17;
}

const SAMPLE_ID_ALL: u64 = 1 << 18;

/// Entries of a call chain from here up say whose frames follow, the kernel's or the user's.
const FIRST_CONTEXT_MARKER: u64 = -4095_i64 as u64;

/// The parts of a `perf_event_attr` that shape its records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    sample_type: u64,
    read_format: u64,
    branch_type: u64,
    sample_id_all: bool,
}

impl Layout {
    fn parse(attr: &[u8]) -> Option<Self> {
        Some(Self {
            sample_type: word_at(attr, 24)?,
            read_format: word_at(attr, 32)?,
            sample_id_all: word_at(attr, 40)? & SAMPLE_ID_ALL != 0,
            branch_type: word_at(attr, 72).unwrap_or(0),
        })
    }

    fn has(&self, field: u64) -> bool {
        self.sample_type & field != 0
    }

    /// The size of those of the one-word `fields` that are present.
    fn size_of(&self, fields: u64) -> usize {
        8 * (self.sample_type & fields).count_ones() as usize
    }

    fn optional(&self, field: u64, sample: &[u8], after: u64) -> Option<u64> {
        word_at(sample, self.size_of(after)).filter(|_| self.has(field))
    }

    pub fn pid(&self, sample: &[u8]) -> Option<u32> {
        let pid_and_tid = self.optional(sample::TID, sample, sample::IDENTIFIER | sample::IP)?;
        Some(pid_and_tid as u32)
    }

    pub fn time(&self, sample: &[u8]) -> Option<u64> {
        self.optional(
            sample::TIME,
            sample,
            sample::IDENTIFIER | sample::IP | sample::TID,
        )
    }

    pub fn address(&self, sample: &[u8]) -> Option<u64> {
        self.optional(sample::IP, sample, sample::IDENTIFIER)
    }

    /// The time at the end of a record that is not a sample.
    pub fn trailing_time(&self, body: &[u8]) -> Option<u64> {
        use sample::{CPU, ID, IDENTIFIER, STREAM_ID, TIME};
        let offset = body
            .len()
            .checked_sub(self.size_of(TIME | ID | STREAM_ID | CPU | IDENTIFIER))?;
        word_at(body, offset).filter(|_| self.sample_id_all && self.has(TIME))
    }

    /// Fills `stack` and `branches`. `None` if the sample is too short for its layout.
    pub fn decode(
        &self,
        sample: &[u8],
        stack: &mut Vec<u64>,
        branches: &mut Vec<Branch>,
    ) -> Option<()> {
        use sample::{ADDR, CPU, ID, IDENTIFIER, IP, PERIOD, STREAM_ID, TID, TIME};
        stack.clear();
        branches.clear();
        let fixed =
            self.size_of(IDENTIFIER | IP | TID | TIME | ADDR | ID | STREAM_ID | CPU | PERIOD);
        let mut fields = Fields(sample.get(fixed..)?);
        if self.has(sample::READ) {
            self.skip_counters(&mut fields)?;
        }
        if self.has(sample::CALLCHAIN) {
            let depth = fields.u64()?;
            let chain = fields
                .words(depth)?
                .iter()
                .map(|&word| u64::from_le_bytes(word));
            stack.extend(chain.filter(|&address| address < FIRST_CONTEXT_MARKER));
        }
        if self.has(sample::RAW) {
            let size = fields.u32()?;
            fields.bytes(size.into())?;
        }
        if self.has_every_branch() {
            let count = fields.u64()?;
            if self.branch_type & branch::HW_INDEX != 0 {
                fields.u64()?;
            }
            let (entries, _) = fields.words(count.checked_mul(3)?)?.as_chunks();
            branches.extend(entries.iter().map(|&[from, to, _flags]| Branch {
                from: u64::from_le_bytes(from),
                to: u64::from_le_bytes(to),
            }));
        }
        Some(())
    }

    /// A filtered branch stack does not tell what ran between its entries.
    fn has_every_branch(&self) -> bool {
        self.has(sample::BRANCH_STACK)
            && (self.branch_type & branch::ANY != 0 || self.branch_type & branch::FILTERS == 0)
    }

    fn skip_counters(&self, fields: &mut Fields) -> Option<()> {
        let present = |flags: u64| u64::from((self.read_format & flags).count_ones());
        let counters = if present(read::GROUP) == 1 {
            fields.u64()?
        } else {
            1
        };
        fields.words(present(read::TIMES))?;
        fields.words(counters.checked_mul(1 + present(read::ID | read::LOST))?)?;
        Some(())
    }
}

/// The layouts of all recorded events.
#[derive(Default)]
pub struct Layouts {
    first: Option<Layout>,
    /// Those that differ from the first, by event id.
    others: FxHashMap<u64, Layout>,
}

impl Layouts {
    /// Adds an event from its `perf_event_attr` and its array of ids.
    pub fn add(&mut self, attr: &[u8], ids: &[u8]) -> Option<()> {
        let layout = Layout::parse(attr)?;
        if *self.first.get_or_insert(layout) != layout {
            let ids = ids.as_chunks().0.iter();
            self.others
                .extend(ids.map(|&id| (u64::from_le_bytes(id), layout)));
        }
        Some(())
    }

    /// perf makes sure that the id is at the same place in the samples of all events.
    pub fn of_sample(&self, body: &[u8]) -> Option<Layout> {
        use sample::{ADDR, ID, IDENTIFIER, IP, TID, TIME};
        let first = self.first?;
        let id = first.optional(IDENTIFIER, body, 0);
        self.of_id(id.or_else(|| first.optional(ID, body, IP | TID | TIME | ADDR)))
    }

    /// The layout of the trailer of a record that is not a sample.
    pub fn of_other(&self, body: &[u8]) -> Option<Layout> {
        use sample::{CPU, ID, IDENTIFIER, STREAM_ID};
        let first = self.first?;
        let from_end = if first.has(IDENTIFIER) {
            8
        } else {
            first.size_of(ID | STREAM_ID | CPU)
        };
        let id = body
            .len()
            .checked_sub(from_end)
            .and_then(|offset| word_at(body, offset));
        self.of_id(id.filter(|_| first.has(ID | IDENTIFIER)))
    }

    fn of_id(&self, id: Option<u64>) -> Option<Layout> {
        id.and_then(|id| self.others.get(&id).copied())
            .or(self.first)
    }
}
