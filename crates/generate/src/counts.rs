//! How often each stretch of code ran and each branch was taken: a profile in addresses.

use std::collections::BTreeMap;
use std::ops::Range;

use reheat_binary::Address;
use reheat_profile::{Names, NodeId, Tree};
use rustc_hash::FxHashSet;

/// Stands for every address that is not an instruction of the binary.
pub const OUTSIDE: Address = Address(u32::MAX);

/// A count for two addresses: the first and last instruction of a straight run, or the two ends
/// of a taken branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Counted {
    pub from: Address,
    pub to: Address,
    pub count: u64,
}

/// What ran in one context.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub runs: Vec<Counted>,
    /// They all end in the binary.
    pub branches: Vec<Counted>,
}

impl Counts {
    /// Sorts, and adds up what is listed twice.
    pub fn normalize(&mut self) {
        for list in [&mut self.runs, &mut self.branches] {
            list.sort_unstable();
            list.dedup_by(|later, earlier| {
                let same = (later.from, later.to) == (earlier.from, earlier.to);
                if same {
                    earlier.count = earlier.count.saturating_add(later.count);
                }
                same
            });
        }
    }

    /// Every address that a function must be known for.
    fn addresses(&self) -> impl Iterator<Item = Address> + '_ {
        let runs = self.runs.iter().flat_map(|run| [run.from, run.to]);
        let branches = self
            .branches
            .iter()
            .flat_map(|branch| [branch.from, branch.to]);
        runs.chain(branches).filter(|&address| address != OUTSIDE)
    }

    /// The executed code as disjoint ranges, by address, each with the sum of the runs over it.
    pub fn coverage(&self) -> Vec<(Range<Address>, u64)> {
        let mut steps = Vec::with_capacity(2 * self.runs.len());
        for run in &self.runs {
            steps.push((run.from, i128::from(run.count)));
            steps.push((Address(run.to.0 + 1), -i128::from(run.count)));
        }
        steps.sort_unstable_by_key(|&(address, _)| address);
        let mut level = 0;
        let covered = steps
            .array_windows()
            .filter_map(|&[(start, step), (end, _)]| {
                level += step;
                (start < end && level > 0)
                    .then(|| (start..end, u64::try_from(level).unwrap_or(u64::MAX)))
            });
        covered.collect()
    }
}

/// Counts under the calls that led to them, outermost first.
pub type ByStack = Vec<(Vec<Address>, Counts)>;

/// All that was counted.
pub enum Tally {
    /// Without calling contexts.
    Flat(Counts),
    /// By the addresses of calls.
    ByStack(ByStack),
    /// By function names and lines, with inlined calls as frames of their own.
    ByContext(ByContext),
}

/// Counts for nodes of a tree of calling contexts.
#[derive(Default)]
pub struct ByContext {
    pub names: Names,
    pub tree: Tree,
    /// Calls from unknown callers have no node.
    pub counts: BTreeMap<Option<NodeId>, Counts>,
}

impl Tally {
    /// The counts of every context.
    pub fn all(&self) -> Vec<&Counts> {
        match self {
            Self::Flat(counts) => vec![counts],
            Self::ByStack(stacks) => stacks.iter().map(|(_, counts)| counts).collect(),
            Self::ByContext(contexts) => contexts.counts.values().collect(),
        }
    }

    /// Every address that is mentioned, once and in order.
    pub fn addresses(&self) -> Vec<Address> {
        let mut distinct: FxHashSet<Address> =
            self.all().into_iter().flat_map(Counts::addresses).collect();
        if let Self::ByStack(stacks) = self {
            distinct.extend(stacks.iter().flat_map(|(calls, _)| calls));
        }
        let mut addresses = Vec::from_iter(distinct);
        addresses.sort_unstable();
        addresses
    }
}
