//! The calls of each source function, added up over its copies.

use rayon::prelude::*;
use reheat_profile::{Location, Name};

use crate::add;
use crate::instances::{Instance, Instances};

/// The calls from one place to one function.
#[derive(Clone, Copy)]
pub struct Call {
    pub caller: Name,
    pub location: Location,
    pub callee: Name,
    pub count: u64,
    /// Whether the profiled build had it inlined anywhere.
    pub was_inlined: bool,
}

pub struct Calls {
    /// By caller, location and callee.
    all: Vec<Call>,
    /// Each callee with an index into `all`, in order.
    by_callee: Vec<(Name, u32)>,
    /// By the index of the name.
    entries: Vec<u64>,
}

impl Calls {
    pub fn of(instances: &Instances) -> Self {
        let counted = instances.all().iter().filter(|it| !it.is_duplicate);
        let mut all = Vec::with_capacity(instances.all().len());
        for caller in counted.filter_map(|instance| instance.function) {
            all.extend(caller.targets().iter().map(|target| Call {
                caller: caller.name(),
                location: target.location,
                callee: target.name,
                count: target.count,
                was_inlined: false,
            }));
        }
        all.extend((instances.all().iter()).filter_map(|callee| call_into(callee, instances)));

        let key = |call: &Call| (call.caller, call.location, call.callee);
        all.par_sort_unstable_by_key(key);
        all.dedup_by(|call, kept| {
            let is_same = key(call) == key(kept);
            if is_same {
                add(&mut kept.count, call.count);
                kept.was_inlined |= call.was_inlined;
            }
            is_same
        });
        let mut by_callee: Vec<_> = all.iter().map(|call| call.callee).zip(0..).collect();
        by_callee.par_sort_unstable();
        let entries = entries(&all, instances);
        Self {
            all,
            by_callee,
            entries,
        }
    }

    pub fn all(&self) -> &[Call] {
        &self.all
    }

    /// By location and callee.
    pub fn from(&self, caller: Name) -> &[Call] {
        run(&self.all, caller, |call| call.caller)
    }

    /// By caller.
    pub fn to(&self, callee: Name) -> impl Iterator<Item = &Call> {
        let indices = run(&self.by_callee, callee, |&(callee, _)| callee);
        indices.iter().map(|&(_, index)| &self.all[index as usize])
    }

    /// How often a function was entered.
    pub fn calls_to(&self, callee: Name) -> u64 {
        self.entries[callee.index()]
    }
}

/// The call from an instance's parent, as far as the parent's call targets do not have it.
fn call_into(callee: &Instance, instances: &Instances) -> Option<Call> {
    let caller = instances.get(callee.parent?);
    let mut count = callee.function.map_or(0, |it| it.head_estimate());
    // A context is a second witness of a call that its caller lists; an inlined copy is not.
    if !callee.is_inlined
        && let Some(line) = caller.function.and_then(|it| it.line(callee.call_site))
        && let Some(target) = line.targets.iter().find(|it| it.name == callee.name)
    {
        count = count.saturating_sub(target.count);
    }
    Some(Call {
        caller: caller.name,
        location: callee.call_site,
        callee: callee.name,
        count,
        was_inlined: callee.is_inlined,
    })
}

/// The larger of what its callers say and of its own head samples, which also count callers
/// outside the profile.
fn entries(calls: &[Call], instances: &Instances) -> Vec<u64> {
    let mut called = vec![0; instances.names()];
    let mut heads = called.clone();
    for call in calls {
        add(&mut called[call.callee.index()], call.count);
    }
    for function in instances.all().iter().filter_map(|it| it.function) {
        add(&mut heads[function.name().index()], function.head());
    }
    std::iter::zip(called, heads)
        .map(|(called, head)| called.max(head))
        .collect()
}

/// The items of a sorted list that belong to `name`.
fn run<T>(items: &[T], name: Name, name_of: impl Fn(&T) -> Name) -> &[T] {
    let rest = &items[items.partition_point(|item| name_of(item) < name)..];
    &rest[..rest.iter().take_while(|item| name_of(item) == name).count()]
}
