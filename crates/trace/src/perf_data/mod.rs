//! Reading perf.data, as `tools/perf/Documentation/perf.data-file-format.txt` describes it.

mod events;
mod fields;
mod header;
mod layout;

use std::collections::VecDeque;
use std::io::{self, Read, Seek};
use std::mem;
use std::sync::Arc;

use zstd::stream::raw::{Decoder, InBuffer, Operation, OutBuffer};

use crate::{BATCH_BYTES, Error, Losses, Sample, Space, read_more};
use events::{Events, Found, kind};
use fields::{Fields, Record};

/// How many bytes of samples wait for the mappings of other CPUs, in a recording with round
/// markers and in one without.
const BACKLOG_LIMIT: usize = 256 << 20;
const UNMARKED_BACKLOG_LIMIT: usize = 4 << 20;

/// perf compresses at most one CPU's buffer at a time.
const INFLATED_LIMIT: usize = 256 << 20;

/// Whole records, and what was found in them.
struct Block {
    bytes: Vec<u8>,
    found: Found,
    /// Where the bytes, or the record they were inflated from, start in the input.
    offset: u64,
    inflated: bool,
    /// The round that its last record belongs to.
    round: u64,
}

pub struct Reader<R> {
    input: R,
    position: u64,
    end: Option<u64>,
    exhausted: bool,
    /// The start of a record whose rest is yet to be read, and the same inside the zstd stream.
    partial: Vec<u8>,
    partial_inflated: Vec<u8>,
    decoder: Option<Decoder<'static>>,
    events: Events,
    backlog: VecDeque<Block>,
    backlog_bytes: usize,
}

impl<R: Read + Seek> Reader<R> {
    pub fn open(mut input: R, only_pid: Option<u32>) -> Result<Self, Error> {
        let mut events = Events::default();
        events.only_pid = only_pid;
        let extent = header::read(&mut input, &mut events)?;
        Ok(Self {
            input,
            position: extent.start,
            end: extent.end,
            exhausted: false,
            partial: Vec::new(),
            partial_inflated: Vec::new(),
            decoder: None,
            events,
            backlog: VecDeque::new(),
            backlog_bytes: 0,
        })
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn next_batch(&mut self) -> Result<Option<Batch>, Error> {
        while !self.exhausted && !self.oldest_is_settled() {
            self.read_block()?;
        }
        let Some(block) = self.backlog.pop_front() else {
            return Ok(None);
        };
        self.backlog_bytes -= block.bytes.len();
        let samples = block.found.samples.iter();
        let spaces = samples
            .map(|sample| self.events.history.space(sample.pid, sample.time))
            .collect();
        Ok(Some(Batch { block, spaces }))
    }

    /// A mapping can be written a whole round after a sample that was taken later on another CPU.
    fn oldest_is_settled(&self) -> bool {
        let rounds = self.events.rounds;
        let limit = if rounds == 0 {
            UNMARKED_BACKLOG_LIMIT
        } else {
            BACKLOG_LIMIT
        };
        let settled = |oldest: &Block| rounds >= oldest.round + 2 || self.backlog_bytes > limit;
        self.backlog.front().is_some_and(settled)
    }

    fn read_block(&mut self) -> Result<(), Error> {
        let mut bytes = mem::take(&mut self.partial);
        let offset = self.position - bytes.len() as u64;
        let left = self
            .end
            .map_or(u64::MAX, |end| end.saturating_sub(self.position));
        let read = read_more(&mut self.input, left.min(BATCH_BYTES as u64), &mut bytes)?;
        self.position += read;
        if read == 0 {
            self.exhausted = true;
            let whole = bytes.is_empty() && self.partial_inflated.is_empty();
            return match whole && self.end.is_none_or(|end| end == self.position) {
                true => Ok(()),
                false => Err(Error::Truncated {
                    offset: self.position,
                }),
            };
        }
        self.partial = self.scan(bytes, offset, false)?;
        Ok(())
    }

    /// Queues the whole records of `bytes`, and returns the rest.
    fn scan(&mut self, mut bytes: Vec<u8>, offset: u64, inflated: bool) -> Result<Vec<u8>, Error> {
        let mut found = Found::default();
        let mut next = 0;
        loop {
            let offset = if inflated {
                offset
            } else {
                offset + next as u64
            };
            let damaged = |problem| Error::Damaged { offset, problem };
            let first =
                Record::first(&bytes[next..]).map_err(|_| damaged("a record has no size"))?;
            let Some(record) = first else { break };
            let malformed = || damaged("a record is malformed");
            match record.kind {
                kind::COMPRESSED | kind::COMPRESSED2 if inflated => return Err(malformed()),
                kind::COMPRESSED => self.inflate(record.body, offset)?,
                kind::COMPRESSED2 => {
                    let mut fields = Fields(record.body);
                    let data = fields.u64().and_then(|size| fields.bytes(size));
                    self.inflate(data.ok_or_else(malformed)?, offset)?;
                }
                _ => self
                    .events
                    .add(record, next, &mut found)
                    .ok_or_else(malformed)?,
            }
            next += record.size();
            let payload = events::payload_after(record).ok_or_else(malformed)?;
            let at_hand = payload.min((bytes.len() - next) as u64);
            next += at_hand as usize;
            if at_hand < payload {
                self.skip(payload - at_hand)?;
            }
        }
        let rest = bytes.split_off(next);
        if !found.samples.is_empty() || found.lost_samples > 0 {
            self.backlog_bytes += bytes.len();
            let round = self.events.rounds;
            self.backlog.push_back(Block {
                bytes,
                found,
                offset,
                inflated,
                round,
            });
        }
        Ok(rest)
    }

    fn skip(&mut self, length: u64) -> Result<(), Error> {
        let skipped = io::copy(&mut self.input.by_ref().take(length), &mut io::sink())?;
        self.position += skipped;
        if skipped < length {
            return Err(Error::Truncated {
                offset: self.position,
            });
        }
        Ok(())
    }

    /// The compressed records form one zstd stream, which they cut anywhere.
    fn inflate(&mut self, data: &[u8], offset: u64) -> Result<(), Error> {
        let damaged = |problem| Error::Damaged { offset, problem };
        let decoder = match &mut self.decoder {
            Some(decoder) => decoder,
            unset => unset.insert(Decoder::new()?),
        };
        let mut bytes = mem::take(&mut self.partial_inflated);
        let mut input = InBuffer::around(data);
        while input.pos() < data.len() || bytes.len() == bytes.capacity() {
            if bytes.len() + self.backlog_bytes > BACKLOG_LIMIT + INFLATED_LIMIT {
                return Err(damaged("a compressed record holds more than 256 MiB"));
            }
            bytes.reserve(4 * data.len() + 1);
            let filled = bytes.len();
            let progress = decoder.run(&mut input, &mut OutBuffer::around_pos(&mut bytes, filled));
            progress.map_err(|_| damaged("a compressed record is not valid zstd"))?;
        }
        self.partial_inflated = self.scan(bytes, offset, true)?;
        Ok(())
    }
}

pub struct Batch {
    block: Block,
    /// For each sample.
    spaces: Vec<Arc<Space>>,
}

impl Batch {
    pub fn decode(&self, mut visit: impl FnMut(Sample<'_>)) -> Result<Losses, Error> {
        let block = &self.block;
        let (mut stack, mut branches) = (Vec::new(), Vec::new());
        for (sample, space) in block.found.samples.iter().zip(&self.spaces) {
            let body = &block.bytes[sample.body.clone()];
            if sample
                .layout
                .decode(body, &mut stack, &mut branches)
                .is_none()
            {
                let within = if block.inflated {
                    0
                } else {
                    sample.body.start - Record::HEADER_SIZE
                };
                let problem = "a sample is shorter than its fields";
                return Err(Error::Damaged {
                    offset: block.offset + within as u64,
                    problem,
                });
            }
            visit(Sample {
                count: 1,
                address: sample.layout.address(body),
                stack: &stack,
                stack_has_offsets: false,
                branches: &branches,
                space,
            });
        }
        Ok(Losses {
            lost_samples: block.found.lost_samples,
            ..Losses::default()
        })
    }
}
