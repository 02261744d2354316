//! Adding a record to a sum that already has all its lines and calls. After the first few inputs
//! of a large merge that is the usual case, and it needs neither sorting nor new memory.

use crate::combine::target_order;
use crate::function::part_range;
use crate::line::range_at;
use crate::record::Record;
use crate::{Function, Names};

/// Looking for a target among more than this many is slower than sorting them.
const MAX_TARGETS_OF_A_LINE: usize = 32;

/// For each item of a record, the index of the same item in the sum.
#[derive(Default)]
pub struct Places {
    instances: Vec<usize>,
    counts: Vec<usize>,
    targets: Vec<usize>,
}

impl Places {
    /// Adds `part` to `sum`, or returns false and changes nothing.
    pub fn add(&mut self, sum: &mut Record, part: &Record, names: &Names) -> bool {
        self.instances.clear();
        self.counts.clear();
        self.targets.clear();
        if !part.vtables.is_empty() || self.find(sum.root(), part.root()).is_none() {
            return false;
        }
        let add = |sum: &mut u64, count| *sum = sum.saturating_add(count);
        add(&mut sum.head, part.head);
        for (line, &place) in part.counts.iter().zip(&self.counts) {
            add(&mut sum.counts[place].count, line.count);
        }
        for (target, &place) in part.targets.iter().zip(&self.targets) {
            add(&mut sum.targets[place].count, target.count);
        }
        for (function, &place) in part.functions().zip(&self.instances) {
            add(&mut sum.instances[place].total, function.total());
            sum.instances[place].attributes |= function.attributes();
            if !function.targets().is_empty() {
                let targets = part_range(&sum.instances, place, sum.targets.len(), |i| i.targets);
                sum.targets[targets].sort_by(|a, b| target_order(a, b, names));
            }
        }
        true
    }

    fn find(&mut self, sum: Function, part: Function) -> Option<()> {
        if sum.checksum() != part.checksum() {
            return None;
        }
        self.instances.push(sum.index());
        let mut lines = sum.counts().iter().zip(sum.instance().counts as usize..);
        for line in part.counts() {
            self.counts
                .push(lines.find(|(own, _)| own.location == line.location)?.1);
        }
        for target in part.targets() {
            let own = sum.targets();
            let mut here = range_at(own, target.location, |own| own.location);
            if here.len() > MAX_TARGETS_OF_A_LINE {
                return None;
            }
            let index = here.find(|&index| own[index].name == target.name)?;
            self.targets.push(sum.instance().targets as usize + index);
        }
        let mut callees = sum.callees();
        part.callees().try_for_each(|(call_site, callee)| {
            let (_, own) =
                callees.find(|&(site, own)| site == call_site && own.name() == callee.name())?;
            self.find(own, callee)
        })
    }
}
