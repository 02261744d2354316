//! What one thread does with each sample.

use std::sync::Arc;

use reheat_binary::{Address, Binary, Kind};
use reheat_trace::{Branch, Sample, Space};
use rustc_hash::FxHashMap;

use super::placement::{Identity, Placement};
use super::unwind::{Stack, Unwinder};
use crate::counts::OUTSIDE;
use crate::recorded::Shares;
use crate::summary::Samples;

/// A recording of a build farm has no end of processes.
const PLACEMENT_LIMIT: usize = 4096;

/// How samples are to be read.
#[derive(Clone, Copy)]
pub struct Reading {
    pub use_stacks: bool,
    /// Whether a symbol is enough to make a function, as it is for pseudo probes.
    pub use_symbols: bool,
}

pub struct Worker<'b, 'a> {
    identity: &'b Identity<'b, 'a>,
    /// By the address of the space, which is kept alive so that the address stays its own.
    placements: FxHashMap<usize, (Arc<Space>, Placement)>,
    pub counter: Counter<'b, 'a>,
    /// Where the samples fell of processes that do not have the binary.
    pub elsewhere: Shares,
}

impl<'b, 'a> Worker<'b, 'a> {
    pub fn new(identity: &'b Identity<'b, 'a>, reading: Reading) -> Self {
        let counter = Counter {
            binary: identity.binary,
            is_kernel: identity.is_kernel(),
            reading,
            file: Placement::of_file(identity),
            branches: Vec::new(),
            calls: Vec::new(),
            unwinder: Unwinder::new(identity.binary.code()),
            ticks: FxHashMap::default(),
            samples: Samples::default(),
        };
        Self {
            identity,
            placements: FxHashMap::default(),
            counter,
            elsewhere: Shares::default(),
        }
    }

    pub fn add(&mut self, sample: Sample) {
        if self.placements.len() > PLACEMENT_LIMIT {
            self.placements.clear();
        }
        let (_, placement) = self
            .placements
            .entry(Arc::as_ptr(sample.space).addr())
            .or_insert_with(|| {
                (
                    Arc::clone(sample.space),
                    Placement::new(self.identity, sample.space),
                )
            });
        self.counter.samples.total += sample.count;
        if placement.is_empty() {
            self.counter.samples.outside += sample.count;
            return self.elsewhere.add(&sample);
        }
        placement.reset();
        match sample.branches {
            [] => self.counter.add_tick(&sample, placement),
            _ => self.counter.add_branches(&sample, placement),
        }
    }
}

pub struct Counter<'b, 'a> {
    binary: &'b Binary<'a>,
    is_kernel: bool,
    reading: Reading,
    file: Placement,
    branches: Vec<(Address, Address)>,
    calls: Vec<Address>,
    pub unwinder: Unwinder<'b, 'a>,
    /// The samples that are only an address.
    pub ticks: FxHashMap<Address, u64>,
    pub samples: Samples,
}

impl Counter<'_, '_> {
    fn add_tick(&mut self, sample: &Sample, placement: &mut Placement) {
        let address = match (sample.address, sample.stack.first()) {
            (Some(address), _) => placement.locate(self.binary, address),
            (None, Some(&offset)) => self.file.locate(self.binary, offset),
            (None, None) => OUTSIDE,
        };
        if address == OUTSIDE {
            self.samples.outside += sample.count;
        } else {
            self.samples.without_branches += sample.count;
            *self.ticks.entry(address).or_default() += sample.count;
        }
    }

    fn add_branches(&mut self, sample: &Sample, placement: &mut Placement) {
        self.locate_branches(sample, placement);
        if self.branches.is_empty() {
            self.samples.outside += sample.count;
            return;
        }
        let mut stack = Stack::LOST;
        if let Some((&leaf, returns)) = sample.stack.split_first() {
            let leaf = match sample.stack_has_offsets {
                true if placement.locate(self.binary, sample.branches[0].to) == OUTSIDE => OUTSIDE,
                true => self.file.locate(self.binary, leaf),
                false => placement.locate(self.binary, leaf),
            };
            if self.has_unsettled_frame(leaf) {
                self.samples.in_prologue += sample.count;
                return;
            }
            if self.reading.use_stacks {
                self.locate_calls(sample, leaf, returns, placement);
                self.samples.with_stack += sample.count;
                stack = self.unwinder.stack(&self.calls);
            }
        }
        self.samples.used += sample.count;
        self.unwinder.walk(stack, &self.branches, sample.count);
    }

    /// Keeps the branches that have an end in the binary.
    fn locate_branches(&mut self, sample: &Sample, placement: &mut Placement) {
        self.branches.clear();
        for &Branch { from, to } in sample.branches {
            let located = (
                placement.locate(self.binary, from),
                placement.locate(self.binary, to),
            );
            if located != (OUTSIDE, OUTSIDE) {
                self.branches.push(located);
            }
            if (from | to) >> 63 != 0 && !self.is_kernel {
                self.samples.kernel_branches += sample.count;
            }
        }
        // Some Intel processors record the newest branch twice. In a loop it really is taken twice.
        if let ([first, second, ..], [(from, to), repeated, ..]) =
            (sample.branches, &self.branches[..])
            && first == second
            && (*from, *to) == *repeated
            && (*from == OUTSIDE || !self.binary.code().falls_through(*to, *from))
        {
            self.branches.remove(0);
            self.samples.repeated_branches += sample.count;
        }
    }

    /// Turns return addresses into calls, with one [`OUTSIDE`] for each stay in other binaries.
    fn locate_calls(
        &mut self,
        sample: &Sample,
        leaf: Address,
        returns: &[u64],
        placement: &mut Placement,
    ) {
        let placement = if sample.stack_has_offsets {
            &mut self.file
        } else {
            placement
        };
        self.calls.clear();
        for &address in returns {
            let call = match placement.locate(self.binary, address) {
                OUTSIDE => OUTSIDE,
                address => match self.binary.code().call_before(address) {
                    Some(call) => call,
                    // An offset does not say into which file.
                    None if sample.stack_has_offsets => OUTSIDE,
                    None => {
                        self.samples.with_cut_stack += sample.count;
                        break;
                    }
                },
            };
            if call != OUTSIDE || *self.calls.last().unwrap_or(&leaf) != OUTSIDE {
                self.calls.push(call);
            }
        }
        self.calls.pop_if(|outermost| *outermost == OUTSIDE);
    }

    /// In the first two instructions of a function, and the last two, a stack that was walked by
    /// frame pointers skips the caller.
    fn has_unsettled_frame(&self, address: Address) -> bool {
        let code = self.binary.code();
        let Some(instruction) = code.at(address) else {
            return false;
        };
        let returns = |address| {
            code.at(address)
                .is_some_and(|found| found.kind == Kind::Return)
        };
        let starts_function = |address| {
            let symbols = self.binary.symbols().at(address);
            self.reading.use_symbols && symbols.iter().any(|symbol| symbol.size > 0)
                || !symbols.is_empty() && self.binary.is_described_start(address)
        };
        returns(address)
            || returns(instruction.end())
            || starts_function(address)
            || code
                .before(address)
                .is_some_and(|previous| starts_function(previous.address))
    }
}
