//! The frames of a flame graph: instances, merged wherever the same functions lead to them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use reheat_profile::Name;
use serde::Serialize;

use crate::instances::{InstanceId, Instances};
use crate::sum;

/// The widest frames, as columns. Each comes after its parent, and siblings by falling width.
#[derive(Default, Serialize)]
pub struct Flame {
    /// An index into these columns, counted from 1. Zero for the whole profile.
    parent: Vec<u32>,
    /// A row of the table of functions.
    row: Vec<u32>,
    total: Vec<u64>,
    /// 1 if the profiled build had the function inlined there.
    inlined: Vec<u8>,
}

/// A frame that waits for its turn. The widest is the greatest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    total: u64,
    parent: Reverse<u32>,
    name: Reverse<Name>,
    members: Vec<InstanceId>,
}

impl Flame {
    /// Takes the widest frames first, so that the work follows `limit` and not the profile.
    pub fn of(instances: &Instances, limit: usize, row_of: &impl Fn(Name) -> Option<u32>) -> Self {
        let mut flame = Self::default();
        let mut waiting = BinaryHeap::from(group(instances, instances.roots().collect(), 0));
        while let Some(frame) = waiting.pop().filter(|_| flame.row.len() < limit) {
            let Some(row) = row_of(frame.name.0) else {
                continue;
            };
            let is_inlined = (frame.members.iter()).all(|&id| instances.get(id).is_inlined);
            flame.parent.push(frame.parent.0);
            flame.row.push(row);
            flame.total.push(frame.total);
            flame.inlined.push(is_inlined.into());
            let children = frame.members.iter().flat_map(|&id| instances.children(id));
            waiting.extend(group(instances, children.collect(), flame.row.len() as u32));
        }
        flame
    }
}

fn group(instances: &Instances, mut ids: Vec<InstanceId>, parent: u32) -> Vec<Waiting> {
    let name_of = |id: &InstanceId| instances.get(*id).name;
    ids.retain(|&id| instances.get(id).total > 0);
    ids.sort_unstable_by_key(name_of);
    let frame = |members: &[InstanceId]| Waiting {
        total: sum(members.iter().map(|&id| instances.get(id).total)),
        parent: Reverse(parent),
        name: Reverse(name_of(&members[0])),
        members: members.to_vec(),
    };
    let groups = ids.chunk_by(|a, b| name_of(a) == name_of(b));
    groups.map(frame).collect()
}
