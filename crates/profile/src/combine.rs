//! Adding up instances of one function. Merging, flattening and the repair of unordered input are
//! all this one operation: gather, sort, and fold what is equal.

use std::cmp::{Ordering, Reverse};
use std::ops::Range;

use crate::builder::Builder;
use crate::line::{Count, sum};
use crate::record::Record;
use crate::{Attributes, Frame, Function, Name, Names, Target};

pub(crate) struct Combiner<'n> {
    names: &'n Names,
    builder: Builder,
    /// When present, instances whose checksum is not the greatest are dropped and listed here.
    clashes: Option<Vec<Name>>,
}

impl<'n> Combiner<'n> {
    pub fn new(names: &'n Names) -> Self {
        Self {
            names,
            builder: Builder::default(),
            clashes: None,
        }
    }

    /// A combiner that settles clashes of checksums, where a plain one adds up regardless.
    pub fn checking(names: &'n Names) -> Self {
        Self {
            clashes: Some(Vec::new()),
            ..Self::new(names)
        }
    }

    pub fn take_clashes(&mut self) -> Vec<Name> {
        self.clashes
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    /// Sorts a record and folds its repeats, unless it is in order already.
    pub fn normalise(&mut self, record: &mut Record) {
        if !record.functions().all(|function| self.in_order(function)) {
            *record = self.combine(&record.context, [record.root()]);
        }
    }

    /// Adds up one or more `parts`, which share a name and need not be in order.
    pub fn combine<'r>(
        &mut self,
        context: &[Frame],
        parts: impl IntoIterator<Item = Function<'r>>,
    ) -> Record {
        let mut stack: Vec<Function> = parts.into_iter().collect();
        let group = 0..stack.len();
        let head = self.add_group(&mut stack, group);
        self.builder.finish(context, head)
    }

    /// Emits the sum of `stack[group]`, using the top of the stack for their callees, and returns
    /// its head samples.
    fn add_group(&mut self, stack: &mut Vec<Function>, group: Range<usize>) -> u64 {
        let first = stack[group.start];
        let checksums = stack[group.clone()].iter().map(|part| part.checksum());
        let checksum = checksums.max().unwrap_or_default();
        let start = *self.builder.open(first.call_site(), first.name(), 0);
        let callees = stack.len();
        let (mut total, mut head, mut attributes) = (0, 0, Attributes::NONE);
        for index in group {
            let part = stack[index];
            if part.checksum() != checksum
                && let Some(clashes) = &mut self.clashes
            {
                clashes.push(part.name());
                continue;
            }
            total = sum([total, part.total()]);
            head = sum([head, part.head()]);
            attributes |= part.attributes();
            self.builder.append_lines(part);
            stack.extend(part.callees().map(|(_, callee)| callee));
        }
        let instance = self.builder.current();
        (instance.total, instance.checksum, instance.attributes) = (total, checksum, attributes);
        fold_counts(&mut self.builder.counts.items, start.counts as usize);
        fold_targets(
            &mut self.builder.targets.items,
            start.targets as usize,
            self.names,
        );
        fold_targets(
            &mut self.builder.vtables.items,
            start.vtables as usize,
            self.names,
        );

        stack[callees..].sort_by(|&a, &b| callee_order(a, b, self.names));
        let mut next = callees;
        while let Some(&callee) = stack.get(next) {
            let same = |other: &&Function| {
                other.call_site() == callee.call_site() && other.name() == callee.name()
            };
            let end = next + stack[next..].iter().take_while(same).count();
            self.add_group(stack, next..end);
            next = end;
        }
        stack.truncate(callees);
        self.builder.close();
        head
    }

    fn in_order(&self, function: Function) -> bool {
        let callees = function.callees();
        let counts = function.counts();
        counts.is_sorted_by(|a, b| a.location.key() < b.location.key())
            && targets_in_order(function.targets(), self.names)
            && targets_in_order(function.vtables(), self.names)
            && callees.is_sorted_by(|a, b| callee_order(a.1, b.1, self.names).is_lt())
    }
}

#[inline]
fn callee_order(a: Function, b: Function, names: &Names) -> Ordering {
    let by_site = a.call_site().key().cmp(&b.call_site().key());
    by_site.then_with(|| names.compare(a.name(), b.name()))
}

#[inline]
pub(crate) fn target_order(a: &Target, b: &Target, names: &Names) -> Ordering {
    let rank = |target: &Target| (target.location.key(), Reverse(target.count));
    let by_rank = rank(a).cmp(&rank(b));
    by_rank.then_with(|| names.compare(a.name, b.name))
}

fn targets_in_order(targets: &[Target], names: &Names) -> bool {
    let distinct = |line: &[Target]| match line {
        [_] => true,
        [a, b] => a.name != b.name,
        _ => {
            let mut called: Vec<Name> = line.iter().map(|target| target.name).collect();
            called.sort_unstable();
            called.is_sorted_by(|a, b| a < b)
        }
    };
    targets.is_sorted_by(|a, b| target_order(a, b, names).is_lt())
        && targets
            .chunk_by(|a, b| a.location == b.location)
            .all(distinct)
}

/// Sorts `counts[start..]` and adds up those at one place.
pub(crate) fn fold_counts(counts: &mut Vec<Count>, start: usize) {
    fold(
        counts,
        start,
        |count| count.location.key(),
        |count| &mut count.count,
    );
}

fn fold_targets(targets: &mut Vec<Target>, start: usize, names: &Names) {
    if targets.len() > start + 1 {
        let key = |target: &Target| (target.location.key(), target.name);
        fold(targets, start, key, |target| &mut target.count);
        targets[start..].sort_by(|a, b| target_order(a, b, names));
    }
}

#[inline]
fn fold<T: Copy, K: Ord>(
    items: &mut Vec<T>,
    start: usize,
    key: impl Fn(&T) -> K,
    count: impl Fn(&mut T) -> &mut u64,
) {
    let part = &mut items[start..];
    if part.len() < 2 {
        return;
    }
    // The parts are usually sorted runs, which a stable sort only has to merge.
    part.sort_by_key(&key);
    let mut last = 0;
    for index in 1..part.len() {
        let mut item = part[index];
        if key(&item) == key(&part[last]) {
            let kept = count(&mut part[last]);
            *kept = kept.saturating_add(*count(&mut item));
        } else {
            last += 1;
            part[last] = item;
        }
    }
    items.truncate(start + last + 1);
}
