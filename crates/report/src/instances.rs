//! Every copy of every function, as one forest of inlined calls and calling contexts.

use std::iter::successors;

use reheat_profile::{Attributes, Function, Location, Name, Profile};
use rustc_hash::FxHashMap;

use crate::{add, sum};

/// An index into [`Instances`].
pub type InstanceId = u32;

/// A function at one call site of one caller.
pub struct Instance<'a> {
    pub name: Name,
    /// None for a mere step on the way to a deeper context.
    pub function: Option<Function<'a>>,
    pub parent: Option<InstanceId>,
    pub call_site: Location,
    /// Whether the profiled build had it inlined.
    pub is_inlined: bool,
    /// Whether its samples are also in its function's own record, and count there.
    pub is_duplicate: bool,
    /// Its samples and those of everything beneath it.
    pub total: u64,
    first_child: Option<InstanceId>,
    next_sibling: Option<InstanceId>,
    next_copy: Option<InstanceId>,
}

/// The samples of all copies of a function. A sample is a count of a line, as in LLVM's summary.
#[derive(Clone, Copy, Default)]
pub struct Samples {
    /// In its own lines.
    pub own: u64,
    /// With everything beneath it. Recursion counts once.
    pub total: u64,
}

pub struct Instances<'a> {
    /// Parents come before their children.
    all: Vec<Instance<'a>>,
    /// By the index of the name, as is the next.
    first_copies: Vec<Option<InstanceId>>,
    samples: Vec<Samples>,
    /// The samples of the whole profile.
    pub total: u64,
}

/// How many copies of functions have samples in a profile.
pub fn count(profile: &Profile) -> usize {
    profile.functions().map(|it| it.descendants().len()).sum()
}

impl<'a> Instances<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let mut instances = Self {
            all: Vec::with_capacity(count(profile)),
            first_copies: vec![None; profile.names().len()],
            samples: vec![Samples::default(); profile.names().len()],
            total: 0,
        };
        let mut contexts = FxHashMap::default();
        for function in profile.functions() {
            let (mut id, mut call_site) = (None, Location::default());
            for frame in function.context() {
                let known = contexts.entry((id, call_site, frame.name));
                id = Some(*known.or_insert_with(|| instances.push(frame.name, id, call_site)));
                call_site = frame.location;
            }
            let id = id.unwrap_or_else(|| instances.push(function.name(), None, call_site));
            instances.fill(id, function);
        }
        instances.add_up();
        instances
    }

    pub fn all(&self) -> &[Instance<'a>] {
        &self.all
    }

    pub fn get(&self, id: InstanceId) -> &Instance<'a> {
        &self.all[id as usize]
    }

    pub fn roots(&self) -> impl Iterator<Item = InstanceId> {
        (0..self.all.len() as InstanceId).filter(|&id| self.get(id).parent.is_none())
    }

    pub fn children(&self, id: InstanceId) -> impl Iterator<Item = InstanceId> {
        successors(self.get(id).first_child, |&id| self.get(id).next_sibling)
    }

    /// The copies of a function that have samples of their own.
    pub fn copies(&self, name: Name) -> impl Iterator<Item = Function<'a>> {
        let ids = successors(self.first_copies[name.index()], |&id| {
            self.get(id).next_copy
        });
        ids.filter_map(|id| self.get(id).function)
    }

    pub fn samples(&self, name: Name) -> Samples {
        self.samples[name.index()]
    }

    /// How many names there are.
    pub fn names(&self) -> usize {
        self.samples.len()
    }

    fn push(&mut self, name: Name, parent: Option<InstanceId>, call_site: Location) -> InstanceId {
        let id = self.all.len() as InstanceId;
        let next_sibling = parent.and_then(|it| self.all[it as usize].first_child.replace(id));
        self.all.push(Instance {
            name,
            function: None,
            parent,
            call_site,
            is_inlined: false,
            is_duplicate: false,
            total: 0,
            first_child: None,
            next_sibling,
            next_copy: None,
        });
        id
    }

    /// Gives an instance its samples and its inlined callees. Readers bound their depth.
    fn fill(&mut self, id: InstanceId, function: Function<'a>) {
        let instance = &mut self.all[id as usize];
        let attributes = function.attributes();
        instance.function = Some(function);
        instance.is_duplicate =
            instance.is_inlined && attributes.contains(Attributes::DUPLICATED_INTO_BASE);
        if instance.is_duplicate {
            return;
        }
        let name = function.name().index();
        instance.next_copy = self.first_copies[name].replace(id);
        instance.total = sum(function.lines().map(|line| line.count));
        add(&mut self.samples[name].own, instance.total);
        add(&mut self.total, instance.total);
        for (call_site, callee) in function.callees() {
            let child = self.push(callee.name(), Some(id), call_site);
            self.all[child as usize].is_inlined = true;
            self.fill(child, callee);
        }
    }

    fn add_up(&mut self) {
        for index in (0..self.all.len()).rev() {
            let Instance { parent, total, .. } = self.all[index];
            if let Some(parent) = parent {
                add(&mut self.all[parent as usize].total, total);
            }
        }

        // How many copies of each function are on the path to the present instance.
        let mut open = vec![0u32; self.samples.len()];
        let mut pending: Vec<(InstanceId, bool)> = self.roots().map(|id| (id, true)).collect();
        while let Some((id, is_entering)) = pending.pop() {
            let Instance { name, total, .. } = *self.get(id);
            if !is_entering {
                open[name.index()] -= 1;
                continue;
            }
            if open[name.index()] == 0 {
                add(&mut self.samples[name.index()].total, total);
            }
            open[name.index()] += 1;
            pending.push((id, false));
            pending.extend(self.children(id).map(|child| (child, true)));
        }
    }
}
