//! One function in a [`Tree`](crate::Tree), and its lines.

use std::cmp::Reverse;

use crate::line::{Count, position, range_at};
use crate::{Attributes, Line, Lines, Location, Name, NodeId, Target};

#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub call_site: Location,
    pub name: Name,
    pub node: NodeId,
}

/// The samples of a function at one place in a [`Tree`](crate::Tree). All additions saturate.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its samples. Adding to a line does not change it.
    pub total: u64,
    /// The samples of calls to it.
    pub head: u64,
    /// The checksum of its control-flow graph, or zero.
    pub checksum: u64,
    /// What the producer of the profile says about it.
    pub attributes: Attributes,
    /// Whether it stands for a record even if it has no samples. Importing sets this.
    pub listed: bool,
    pub(super) name: Name,
    pub(super) parent: Option<NodeId>,
    pub(super) call_site: Location,
    /// By call site and then by the id of the name.
    pub(super) children: Vec<Edge>,
    pub(super) counts: Vec<Count>,
    pub(super) targets: Vec<Target>,
}

impl Node {
    pub(super) fn new(name: Name) -> Self {
        Self {
            total: 0,
            head: 0,
            checksum: 0,
            attributes: Attributes::NONE,
            listed: false,
            name,
            parent: None,
            call_site: Location::default(),
            children: Vec::new(),
            counts: Vec::new(),
            targets: Vec::new(),
        }
    }

    /// The function.
    pub fn name(&self) -> Name {
        self.name
    }

    /// Its caller, unless it is a root or detached.
    pub fn parent(&self) -> Option<NodeId> {
        self.parent
    }

    /// Where its parent calls it. Zero without a parent.
    pub fn call_site(&self) -> Location {
        self.call_site
    }

    /// Whether it is more than a step on the way to deeper contexts.
    pub fn has_samples(&self) -> bool {
        self.listed || self.total > 0 || self.head > 0 || !self.counts.is_empty()
    }

    /// Its children, by call site and then by the id of their name.
    pub fn children(
        &self,
    ) -> impl ExactSizeIterator<Item = (Location, NodeId)> + DoubleEndedIterator {
        self.children.iter().map(|edge| (edge.call_site, edge.node))
    }

    /// Its children at one call site, by the id of their name.
    pub fn children_at(&self, call_site: Location) -> impl ExactSizeIterator<Item = NodeId> {
        let here = range_at(&self.children, call_site, |edge| edge.call_site);
        self.children[here].iter().map(|edge| edge.node)
    }

    /// Its sampled lines, in order of location.
    pub fn lines(&self) -> Lines<'_> {
        Lines {
            counts: &self.counts,
            targets: &self.targets,
        }
    }

    /// The samples at one place.
    pub fn line(&self, location: Location) -> Option<Line<'_>> {
        self.lines().at(location)
    }

    /// The count of a line, which starts at zero if it is new.
    pub fn count_mut(&mut self, location: Location) -> &mut u64 {
        let index = position(&self.counts, location).unwrap_or_else(|index| {
            self.counts.insert(index, Count { location, count: 0 });
            index
        });
        &mut self.counts[index].count
    }

    /// Adds to the count of a line.
    pub fn add_count(&mut self, location: Location, count: u64) {
        add(self.count_mut(location), count);
    }

    /// Adds calls from a line. The count of the line stays as it is, or starts at zero.
    pub fn add_target(&mut self, location: Location, name: Name, count: u64) {
        self.count_mut(location);
        let before = self.remove_target(location, name);
        let target = Target {
            location,
            name,
            count: before.saturating_add(count),
        };
        let rank = |target: &Target| (target.location, Reverse(target.count), target.name);
        let index = self
            .targets
            .partition_point(|other| rank(other) < rank(&target));
        self.targets.insert(index, target);
    }

    /// Removes a call target, and returns its count or zero.
    fn remove_target(&mut self, location: Location, name: Name) -> u64 {
        let mut here = range_at(&self.targets, location, |target| target.location);
        here.find(|&index| self.targets[index].name == name)
            .map_or(0, |index| self.targets.remove(index).count)
    }

    /// Adds to the total.
    pub fn add_total(&mut self, count: u64) {
        add(&mut self.total, count);
    }

    /// Adds to the head samples.
    pub fn add_head(&mut self, count: u64) {
        add(&mut self.head, count);
    }

    /// Forgets its samples and attributes. It keeps its place and its children.
    pub fn clear(&mut self) {
        *self = Self {
            parent: self.parent,
            call_site: self.call_site,
            children: std::mem::take(&mut self.children),
            ..Self::new(self.name)
        };
    }

    /// Takes on a checksum if it has none, and says whether the two then agree.
    pub(super) fn accept_checksum(&mut self, checksum: u64) -> bool {
        if self.checksum == 0 {
            self.checksum = checksum;
        }
        checksum == 0 || checksum == self.checksum
    }

    pub(super) fn add_lines(&mut self, lines: Lines) {
        if self.counts.is_empty() {
            self.counts.extend_from_slice(lines.counts);
            self.targets.extend_from_slice(lines.targets);
            return;
        }
        for line in lines.counts {
            self.add_count(line.location, line.count);
        }
        for target in lines.targets {
            self.add_target(target.location, target.name, target.count);
        }
    }

    pub(super) fn edge_position(&self, call_site: Location, name: Name) -> Result<usize, usize> {
        let key = |edge: &Edge| (edge.call_site.key(), edge.name);
        self.children
            .binary_search_by_key(&(call_site.key(), name), key)
    }
}

fn add(sum: &mut u64, count: u64) {
    *sum = sum.saturating_add(count);
}
