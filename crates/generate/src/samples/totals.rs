//! The sum of what all threads have counted.

use rayon::prelude::*;
use reheat_binary::{Address, Code, Kind};
use rustc_hash::FxHashMap;

use super::unwind::{Run, Stack, Unwinder};
use crate::counts::{ByStack, Counted, Counts, OUTSIDE};
use crate::recorded::Shares;
use crate::recursion::Shortening;
use crate::summary::Samples;

/// A stack's number, and two addresses.
type Key = (u32, Address, Address);

#[derive(Default)]
pub struct Totals {
    stacks: FxHashMap<Vec<Address>, u32>,
    runs: FxHashMap<Key, u64>,
    branches: FxHashMap<Key, u64>,
    pub ticks: FxHashMap<Address, u64>,
    pub samples: Samples,
    pub elsewhere: Shares,
}

impl Totals {
    pub fn absorb(&mut self, unwinder: &Unwinder, code: &Code, shortening: Shortening) {
        let mut numbers = vec![None; unwinder.stacks()];
        let mut number = |stack: Stack| {
            *numbers[stack.index()].get_or_insert_with(|| {
                let mut calls = unwinder.calls(stack);
                shortening.apply(&mut calls);
                let next = self.stacks.len() as u32;
                *self.stacks.entry(calls).or_insert(next)
            })
        };
        let add = |total: &mut u64, count| *total = total.saturating_add(count);
        for (step, outcome) in unwinder.steps() {
            match outcome.run {
                Run::Possible => add(
                    self.runs
                        .entry((number(step.stack), step.to, step.end))
                        .or_default(),
                    outcome.count,
                ),
                Run::Impossible => add(&mut self.samples.impossible_runs, outcome.count),
                Run::Unseen => {}
            }
            if step.to != OUTSIDE {
                let stack = if step.from == OUTSIDE {
                    Stack::EMPTY
                } else {
                    outcome.stack
                };
                add(
                    self.branches
                        .entry((number(stack), step.from, step.to))
                        .or_default(),
                    outcome.count,
                );
                if let Some(source) = code.at(step.from) {
                    add(&mut self.samples.branches, outcome.count);
                    if source.kind == Kind::Plain {
                        add(&mut self.samples.misplaced_branches, outcome.count);
                    }
                }
            }
        }
    }

    /// The counts, in an order that does not depend on which thread saw what.
    pub fn take_counts(&mut self) -> ByStack {
        let mut all = vec![(Vec::new(), Counts::default()); self.stacks.len()];
        for (calls, number) in std::mem::take(&mut self.stacks) {
            all[number as usize].0 = calls;
        }
        for ((stack, from, to), count) in std::mem::take(&mut self.runs) {
            all[stack as usize].1.runs.push(Counted { from, to, count });
        }
        for ((stack, from, to), count) in std::mem::take(&mut self.branches) {
            all[stack as usize]
                .1
                .branches
                .push(Counted { from, to, count });
        }
        all.par_iter_mut()
            .for_each(|(_, counts)| counts.normalize());
        all.par_sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
        all
    }
}
