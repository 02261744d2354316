//! The distribution of counts, from which compilers derive what is hot and what is cold.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::combine::fold_counts;
use crate::line::sum;
use crate::record::Record;
use crate::{Attributes, Function, Profile};

const DEFAULT_CUTOFFS: [u32; 16] = [
    10_000, 100_000, 200_000, 300_000, 400_000, 500_000, 600_000, 700_000, 800_000, 900_000,
    950_000, 990_000, 999_000, 999_900, 999_990, 999_999,
];

/// How many of the hottest lines it takes to cover a share of all samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cutoff {
    /// The share, in parts per million.
    pub cutoff: u32,
    /// The count of the coldest of those lines.
    pub min_count: u64,
    /// The number of those lines.
    pub num_counts: u64,
}

/// LLVM's profile summary.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The sum of the counts of all lines.
    pub total_count: u64,
    /// The greatest count of a line.
    pub max_count: u64,
    /// The greatest head samples of a function.
    pub max_function_count: u64,
    /// The number of lines.
    pub num_counts: u64,
    /// The number of top-level functions.
    pub num_functions: u64,
    /// By rising share.
    pub cutoffs: Vec<Cutoff>,
}

impl Cutoff {
    /// The first of `entries` that covers `cutoff` parts per million.
    pub fn covering(entries: &[Self], cutoff: u32) -> Option<Self> {
        entries.iter().copied().find(|entry| entry.cutoff >= cutoff)
    }
}

impl Summary {
    /// The whole, in parts per million.
    pub const SCALE: u32 = 1_000_000;
    /// The share of samples that LLVM takes to be hot.
    pub const HOT: u32 = 990_000;
    /// The share of samples beyond which LLVM takes code to be cold.
    pub const COLD: u32 = 999_999;

    /// Computes the summary as LLVM does. The contexts of each function are added up first, since
    /// splitting counts among them would lower the thresholds.
    pub fn of(profile: &Profile) -> Self {
        Self::with_cutoffs(profile, &DEFAULT_CUTOFFS)
    }

    /// [`of`](Self::of), for other shares in rising order.
    pub fn with_cutoffs(profile: &Profile, cutoffs: &[u32]) -> Self {
        Histogram::of(&profile.records).summary(cutoffs)
    }

    pub(crate) fn of_records(records: &[Record]) -> Self {
        Histogram::of(records).summary(&DEFAULT_CUTOFFS)
    }

    /// The first entry that covers `cutoff` parts per million.
    pub fn at(&self, cutoff: u32) -> Option<Cutoff> {
        Cutoff::covering(&self.cutoffs, cutoff)
    }

    /// A count of at least this is hot.
    pub fn hot_threshold(&self) -> u64 {
        self.at(Self::HOT).map_or(u64::MAX, |entry| entry.min_count)
    }

    /// A count of at most this is cold.
    pub fn cold_threshold(&self) -> u64 {
        self.at(Self::COLD).map_or(0, |entry| entry.min_count)
    }
}

/// Most counts are below this, and are tallied in an array.
const SMALL_COUNTS: usize = 2048;

struct Histogram {
    small: Vec<u64>,
    large: FxHashMap<u64, u64>,
    functions: u64,
    max_head: u64,
}

impl Histogram {
    fn new() -> Self {
        Self {
            small: vec![0; SMALL_COUNTS],
            large: FxHashMap::default(),
            functions: 0,
            max_head: 0,
        }
    }

    fn of(records: &[Record]) -> Self {
        let mut functions: Vec<_> = records.iter().map(|r| (r.name(), r.root())).collect();
        if records.first().is_some_and(|r| !r.context.is_empty()) {
            functions.par_sort_unstable_by_key(|&(name, _)| name);
        }
        functions
            .par_chunk_by(|a, b| a.0 == b.0)
            .fold(Self::new, |mut histogram, group| {
                let parts = group.iter().map(|&(_, part)| part);
                histogram.functions += 1;
                let head = sum(parts.clone().map(Function::head));
                histogram.max_head = histogram.max_head.max(head);
                match group {
                    [(_, function)] => histogram.add_function(*function),
                    _ => histogram.add_parts(&parts.collect::<Vec<_>>()),
                }
                histogram
            })
            .reduce_with(Self::join)
            .unwrap_or_else(Self::new)
    }

    fn add_function(&mut self, function: Function) {
        // One long loop is much faster than a short one for each instance.
        if function.descendants().any(is_duplicate) {
            self.add_parts(&[function]);
        } else {
            function
                .all_counts()
                .iter()
                .for_each(|line| self.add(line.count));
        }
    }

    /// Tallies the sum of several instances of one function.
    fn add_parts(&mut self, parts: &[Function]) {
        let mut counts = Vec::new();
        for part in parts {
            counts.extend_from_slice(part.counts());
        }
        fold_counts(&mut counts, 0);
        counts.iter().for_each(|line| self.add(line.count));

        let key = |callee: &Function| (callee.call_site(), callee.name());
        let mut callees: Vec<_> = parts.iter().copied().flat_map(counted_callees).collect();
        callees.sort_by_key(key);
        for group in callees.chunk_by(|a, b| key(a) == key(b)) {
            self.add_parts(group);
        }
    }

    #[inline]
    fn add(&mut self, count: u64) {
        if count < SMALL_COUNTS as u64 {
            self.small[count as usize] += 1;
        } else {
            *self.large.entry(count).or_default() += 1;
        }
    }

    fn join(mut self, other: Self) -> Self {
        for (lines, more) in self.small.iter_mut().zip(other.small) {
            *lines += more;
        }
        for (count, more) in other.large {
            *self.large.entry(count).or_default() += more;
        }
        self.functions += other.functions;
        self.max_head = self.max_head.max(other.max_head);
        self
    }

    fn summary(self, cutoffs: &[u32]) -> Summary {
        let small = (0..).zip(self.small).filter(|&(_, lines)| lines > 0);
        let mut bins: Vec<(u64, u64)> = small.chain(self.large).collect();
        bins.par_sort_unstable_by_key(|&(count, _)| Reverse(count));
        let total_count = sum(bins
            .iter()
            .map(|&(count, lines)| count.saturating_mul(lines)));

        let mut rest = bins.iter();
        let (mut covered, mut min_count, mut num_counts) = (0u128, 0, 0);
        let entry = |&cutoff: &u32| {
            let wanted = u128::from(total_count) * u128::from(cutoff) / u128::from(Summary::SCALE);
            while covered < wanted
                && let Some(&(count, lines)) = rest.next()
            {
                covered += u128::from(count) * u128::from(lines);
                min_count = count;
                num_counts += lines;
            }
            Cutoff {
                cutoff,
                min_count,
                num_counts,
            }
        };
        Summary {
            total_count,
            max_count: bins.first().map_or(0, |&(count, _)| count),
            max_function_count: self.max_head,
            num_counts: bins.iter().map(|&(_, lines)| lines).sum(),
            num_functions: self.functions,
            cutoffs: cutoffs.iter().map(entry).collect(),
        }
    }
}

/// The callees whose samples are not already counted at top level.
fn counted_callees(function: Function<'_>) -> impl Iterator<Item = Function<'_>> {
    let callees = function.callees().map(|(_, callee)| callee);
    callees.filter(|&callee| !is_duplicate(callee))
}

fn is_duplicate(function: Function) -> bool {
    function
        .attributes()
        .contains(Attributes::DUPLICATED_INTO_BASE)
}
