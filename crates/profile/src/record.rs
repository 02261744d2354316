//! How one top-level function, with all that is inlined into it, is stored.
//!
//! Each record owns a few flat arrays and shares nothing but names, so records are parsed, merged
//! and encoded on any thread, and freed one by one.

use std::cmp::Ordering;
use std::ops::{BitOr, BitOrAssign};

use crate::line::Count;
use crate::{Function, Location, Name, Names, Target};

/// What the producer of a profile says about an instance of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes(pub u32);

impl Attributes {
    /// No attribute.
    pub const NONE: Self = Self(0);
    /// It was inlined in the profiled build.
    pub const WAS_INLINED: Self = Self(1);
    /// The pre-inliner decided that it should be inlined.
    pub const SHOULD_INLINE: Self = Self(2);
    /// Its samples are also counted in the top-level profile of the function.
    pub const DUPLICATED_INTO_BASE: Self = Self(4);

    /// Whether all of `other` is set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Attributes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Attributes {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// One caller in a calling context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The caller.
    pub name: Name,
    /// Where it calls the next frame. Zero in the last frame, which is the function itself.
    pub location: Location,
}

impl Frame {
    pub(crate) fn leaf(name: Name) -> Self {
        Self {
            name,
            location: Location::default(),
        }
    }
}

/// The top-level function or one inlined copy of another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instance {
    pub call_site: Location,
    pub name: Name,
    /// The index after the last instance inlined into this one.
    pub end: u32,
    pub total: u64,
    pub checksum: u64,
    pub attributes: Attributes,
    // Where its part of each array starts. The part ends where that of the next instance starts.
    pub counts: u32,
    pub targets: u32,
    pub vtables: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    /// Empty unless the profile has contexts.
    pub context: Box<[Frame]>,
    pub head: u64,
    /// In preorder, so the first is the top-level function.
    pub instances: Box<[Instance]>,
    pub counts: Box<[Count]>,
    pub targets: Box<[Target]>,
    pub vtables: Box<[Target]>,
}

impl Record {
    pub fn root(&self) -> Function<'_> {
        Function::new(self, 0)
    }

    pub fn name(&self) -> Name {
        self.instances[0].name
    }

    pub fn total(&self) -> u64 {
        self.instances[0].total
    }

    /// What tells this record from the others of its profile.
    pub fn key(&self) -> (Name, &[Frame]) {
        (self.name(), &self.context)
    }

    /// The number of stored items, as a measure of work and memory.
    pub fn size(&self) -> usize {
        self.context.len() + self.instances.len() + self.counts.len() + self.targets.len()
    }

    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        (0..self.instances.len()).map(|index| Function::new(self, index))
    }

    pub fn for_each_name(&self, mut visit: impl FnMut(Name)) {
        self.context.iter().for_each(|frame| visit(frame.name));
        self.instances.iter().for_each(|each| visit(each.name));
        let targets = self.targets.iter().chain(&self.vtables);
        targets.for_each(|target| visit(target.name));
    }

    pub fn rename(&mut self, mut new_name: impl FnMut(Name) -> Name) {
        for frame in &mut self.context {
            frame.name = new_name(frame.name);
        }
        for instance in &mut self.instances {
            instance.name = new_name(instance.name);
        }
        for target in self.targets.iter_mut().chain(&mut self.vtables) {
            target.name = new_name(target.name);
        }
    }

    /// Orders records by name or context. A context comes just before those that it leads to.
    pub fn compare_keys(&self, other: &Self, names: &Names) -> Ordering {
        if self.context.is_empty() {
            return names.compare(self.name(), other.name());
        }
        match self
            .context
            .iter()
            .zip(&other.context)
            .find(|(a, b)| a != b)
        {
            Some((a, b)) => names
                .compare(a.name, b.name)
                .then(a.location.cmp(&b.location)),
            None => self.context.len().cmp(&other.context.len()),
        }
    }
}
