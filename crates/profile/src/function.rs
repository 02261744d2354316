//! The read-only view of a function in a profile.

use std::ops::Range;

use crate::line::{Count, sum};
use crate::record::{Instance, Record};
use crate::{Attributes, Frame, Line, Lines, Location, Name, Target};

/// The samples of a top-level function, of a function in one calling context, or of one inlined
/// copy of a function.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    record: &'a Record,
    index: usize,
}

impl<'a> Function<'a> {
    #[inline]
    pub(crate) fn new(record: &'a Record, index: usize) -> Self {
        Self { record, index }
    }

    /// Its name, in the table of its profile.
    #[inline]
    pub fn name(self) -> Name {
        self.instance().name
    }

    /// Its samples, with those of everything inlined into it.
    #[inline]
    pub fn total(self) -> u64 {
        self.instance().total
    }

    /// The samples of calls to it. Zero for an inlined copy.
    pub fn head(self) -> u64 {
        if self.index == 0 { self.record.head } else { 0 }
    }

    /// The checksum of its control-flow graph in a probe-based profile, and otherwise zero.
    #[inline]
    pub fn checksum(self) -> u64 {
        self.instance().checksum
    }

    /// What the producer of the profile says about it.
    #[inline]
    pub fn attributes(self) -> Attributes {
        self.instance().attributes
    }

    /// Its callers, outermost first, and then itself. Empty unless it is a record of a profile
    /// with contexts.
    pub fn context(self) -> &'a [Frame] {
        if self.index == 0 {
            &self.record.context
        } else {
            &[]
        }
    }

    /// Its sampled lines, in order of location.
    #[inline]
    pub fn lines(self) -> Lines<'a> {
        Lines {
            counts: self.counts(),
            targets: self.targets(),
        }
    }

    /// The samples at one place.
    pub fn line(self, location: Location) -> Option<Line<'a>> {
        self.lines().at(location)
    }

    /// The functions inlined directly into it, in order of call site and then of name.
    #[inline]
    pub fn callees(self) -> impl Iterator<Item = (Location, Function<'a>)> + Clone {
        let end = self.instance().end as usize;
        let mut next = self.index + 1;
        std::iter::from_fn(move || {
            let callee = (next < end).then(|| Function::new(self.record, next))?;
            next = callee.instance().end as usize;
            Some((callee.call_site(), callee))
        })
    }

    /// The copy of `name` inlined at `location`. This scans the callees; a
    /// [`Tree`](crate::Tree) serves repeated look-ups better.
    pub fn callee(self, location: Location, name: Name) -> Option<Function<'a>> {
        self.callees()
            .find(|&(site, callee)| site == location && callee.name() == name)
            .map(|(_, callee)| callee)
    }

    /// Itself and everything inlined into it at any depth, callers first.
    pub fn descendants(self) -> impl ExactSizeIterator<Item = Function<'a>> {
        (self.index..self.instance().end as usize).map(|index| Function::new(self.record, index))
    }

    /// Where it is inlined into its caller. Zero for a top-level function.
    #[inline]
    pub fn call_site(self) -> Location {
        self.instance().call_site
    }

    /// The call targets of all its lines, in order of location.
    #[inline]
    pub fn targets(self) -> &'a [Target] {
        self.part(&self.record.targets, |instance| instance.targets)
    }

    /// The virtual tables seen at its calls, in order of location.
    #[inline]
    pub fn vtables(self) -> &'a [Target] {
        self.part(&self.record.vtables, |instance| instance.vtables)
    }

    /// The greatest count of a line in it or in anything inlined into it.
    pub fn max_count(self) -> u64 {
        self.all_counts()
            .iter()
            .map(|line| line.count)
            .max()
            .unwrap_or(0)
    }

    /// How often it was entered, as LLVM estimates it: the head samples of a context, or else the
    /// count at its first sampled place, and at least 1 if it has any samples.
    pub fn head_estimate(self) -> u64 {
        if !self.context().is_empty() && self.head() > 0 {
            return self.head();
        }
        let callees = self.callees();
        let callees = callees.map(|(site, callee)| (site, move || callee.head_estimate()));
        estimate_head(self.counts(), callees, self.total())
    }

    /// Its position among the instances of its record.
    pub(crate) fn index(self) -> usize {
        self.index
    }

    #[inline]
    pub(crate) fn instance(self) -> &'a Instance {
        &self.record.instances[self.index]
    }

    #[inline]
    pub(crate) fn counts(self) -> &'a [Count] {
        self.part(&self.record.counts, |instance| instance.counts)
    }

    /// The counts of all its [descendants](Self::descendants).
    pub(crate) fn all_counts(self) -> &'a [Count] {
        let Record {
            instances, counts, ..
        } = self.record;
        let after = instances.get(self.instance().end as usize);
        &counts[self.instance().counts as usize
            ..after.map_or(counts.len(), |next| next.counts as usize)]
    }

    #[inline]
    fn part<T>(self, items: &'a [T], start: impl Fn(&Instance) -> u32) -> &'a [T] {
        &items[part_range(&self.record.instances, self.index, items.len(), start)]
    }
}

/// The part of an array of `len` items that belongs to one instance.
#[inline]
pub(crate) fn part_range(
    instances: &[Instance],
    index: usize,
    len: usize,
    start: impl Fn(&Instance) -> u32,
) -> Range<usize> {
    let next = instances.get(index + 1);
    start(&instances[index]) as usize..next.map_or(len, |next| start(next) as usize)
}

/// The count at the first sampled place, where each callee comes with a way to get its estimate.
pub(crate) fn estimate_head(
    counts: &[Count],
    callees: impl Iterator<Item = (Location, impl FnOnce() -> u64)>,
    total: u64,
) -> u64 {
    let mut callees = callees.peekable();
    let first_site = callees.peek().map(|&(site, _)| site);
    let count = match counts.first() {
        Some(line) if first_site.is_none_or(|site| line.location < site) => line.count,
        // A promoted indirect call has several callees at one place.
        _ => sum(callees
            .take_while(|&(site, _)| Some(site) == first_site)
            .map(|(_, estimate)| estimate())),
    };
    count.max(u64::from(total > 0))
}
