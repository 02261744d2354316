//! Collects a record in reusable buffers.

use crate::function::part_range;
use crate::line::Count;
use crate::record::{Instance, Record};
use crate::{Attributes, Frame, Function, Location, Name, Target};

/// Takes instances in preorder, and their lines in any order and with repeats, as files have them.
/// [`Combiner::normalise`](crate::combine::Combiner::normalise) puts the result in order.
#[derive(Default)]
pub(crate) struct Builder {
    instances: Vec<Instance>,
    /// The instances from the top-level function down to the current one.
    path: Vec<u32>,
    pub counts: Column<Count>,
    pub targets: Column<Target>,
    pub vtables: Column<Target>,
}

pub(crate) struct Column<T> {
    /// Grouped by instance. Items pushed here belong to the instance that was opened last.
    pub items: Vec<T>,
    /// Items that came after a callee of their instance, with the index of that instance.
    late: Vec<(u32, T)>,
}

impl<T> Default for Column<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            late: Vec::new(),
        }
    }
}

impl<T: Copy> Column<T> {
    #[inline]
    fn push(&mut self, late_owner: Option<u32>, item: T) {
        match late_owner {
            None => self.items.push(item),
            Some(owner) => self.late.push((owner, item)),
        }
    }

    fn take(
        &mut self,
        instances: &mut [Instance],
        start: fn(&mut Instance) -> &mut u32,
    ) -> Box<[T]> {
        let mut all = Vec::with_capacity(self.items.len() + self.late.len());
        if self.late.is_empty() {
            all.extend_from_slice(&self.items);
        } else {
            self.late.sort_by_key(|&(owner, _)| owner);
            let mut late = self.late.drain(..).peekable();
            for index in 0..instances.len() {
                let own = part_range(instances, index, self.items.len(), |&(mut instance)| {
                    *start(&mut instance)
                });
                *start(&mut instances[index]) = all.len() as u32;
                all.extend_from_slice(&self.items[own]);
                while let Some((_, item)) = late.next_if(|&(owner, _)| owner as usize == index) {
                    all.push(item);
                }
            }
        }
        self.items.clear();
        all.into_boxed_slice()
    }
}

impl Builder {
    /// The number of open instances.
    #[inline]
    pub fn depth(&self) -> usize {
        self.path.len()
    }

    /// Starts the top-level function, or a callee of the current instance.
    #[inline]
    pub fn open(&mut self, call_site: Location, name: Name, total: u64) -> &mut Instance {
        let index = self.instances.len();
        self.path.push(index as u32);
        self.instances.push(Instance {
            call_site,
            name,
            end: 0,
            total,
            checksum: 0,
            attributes: Attributes::NONE,
            counts: self.counts.items.len() as u32,
            targets: self.targets.items.len() as u32,
            vtables: self.vtables.items.len() as u32,
        });
        &mut self.instances[index]
    }

    /// Starts a copy of `function` without its callees.
    pub fn open_copy(&mut self, call_site: Location, function: Function) {
        let instance = self.open(call_site, function.name(), function.total());
        instance.checksum = function.checksum();
        instance.attributes = function.attributes();
        self.append_lines(function);
    }

    /// Adds the lines of `function` to the instance that was opened last.
    #[inline]
    pub fn append_lines(&mut self, function: Function) {
        self.counts.items.extend_from_slice(function.counts());
        self.targets.items.extend_from_slice(function.targets());
        self.vtables.items.extend_from_slice(function.vtables());
    }

    /// Adds a copy of `function` and its callees.
    pub fn copy(&mut self, function: Function) {
        self.open_copy(function.call_site(), function);
        for (_, callee) in function.callees() {
            self.copy(callee);
        }
        self.close();
    }

    /// Ends the current instance, and returns to its caller.
    #[inline]
    pub fn close(&mut self) {
        self.current().end = self.instances.len() as u32;
        self.path.pop();
    }

    #[inline]
    pub fn current(&mut self) -> &mut Instance {
        let index = *self.path.last().expect("an instance is open");
        &mut self.instances[index as usize]
    }

    #[inline]
    pub fn count(&mut self, location: Location, count: u64) {
        self.counts
            .push(self.late_owner(), Count { location, count });
    }

    /// Adds a call target. Its line must get a count too.
    #[inline]
    pub fn target(&mut self, location: Location, name: Name, count: u64) {
        let target = Target {
            location,
            name,
            count,
        };
        self.targets.push(self.late_owner(), target);
    }

    pub fn vtable(&mut self, location: Location, name: Name, count: u64) {
        let vtable = Target {
            location,
            name,
            count,
        };
        self.vtables.push(self.late_owner(), vtable);
    }

    /// Closes what is still open, and leaves the builder ready for another record.
    pub fn finish(&mut self, context: &[Frame], head: u64) -> Record {
        while !self.path.is_empty() {
            self.close();
        }
        let mut instances: Box<[Instance]> = self.instances.as_slice().into();
        self.instances.clear();
        instances[0].call_site = Location::default();
        Record {
            context: context.into(),
            head,
            counts: self.counts.take(&mut instances, |i| &mut i.counts),
            targets: self.targets.take(&mut instances, |i| &mut i.targets),
            vtables: self.vtables.take(&mut instances, |i| &mut i.vtables),
            instances,
        }
    }

    #[inline]
    fn late_owner(&self) -> Option<u32> {
        let current = self.path.last().copied();
        current.filter(|&index| index as usize + 1 != self.instances.len())
    }
}
