//! Each function's turn in the loader, and the cycle of calls that it is part of.

use reheat_loader::Policy;
use reheat_loader::order::ProfiledCalls;
use reheat_profile::{Name, Profile};

/// The order that `reheat order` prints. The default one has no function.
#[derive(Default)]
pub struct Order {
    /// By the index of the name, as is the next.
    places: Vec<Option<u32>>,
    cycle_ids: Vec<Option<u32>>,
    /// The members of each cycle, in order.
    cycles: Vec<Vec<Name>>,
    /// How many functions have a place.
    pub len: usize,
}

impl Order {
    pub fn of(profile: &Profile) -> Self {
        let (graph, names) = ProfiledCalls::of(profile).graph(profile.names());
        let (order, cycles) = rayon::join(
            || graph.callers_first(Policy::default().into()),
            || graph.cycles(),
        );
        let mut places = vec![None; profile.names().len()];
        let mut cycle_ids = places.clone();
        for (place, id) in (1..).zip(order) {
            places[names[id as usize].index()] = Some(place);
        }
        let name_members = |(cycle_id, members): (u32, Vec<u32>)| {
            let mut members: Vec<Name> = members.iter().map(|&id| names[id as usize]).collect();
            members.sort_unstable_by_key(|member| places[member.index()]);
            for member in &members {
                cycle_ids[member.index()] = Some(cycle_id);
            }
            members
        };
        let cycles = (0..).zip(cycles).map(name_members).collect();
        Self {
            places,
            cycle_ids,
            cycles,
            len: names.len(),
        }
    }

    /// Counted from 1.
    pub fn place(&self, name: Name) -> Option<u32> {
        *self.places.get(name.index())?
    }

    pub fn cycle(&self, name: Name) -> Option<&[Name]> {
        Some(&self.cycles[self.cycle_id(name)? as usize])
    }

    /// Whether the callee's turn comes first, so that it cannot get this call's samples back.
    pub fn is_backward(&self, caller: Name, callee: Name) -> bool {
        self.cycle_id(caller).is_some()
            && self.cycle_id(caller) == self.cycle_id(callee)
            && self.place(callee) < self.place(caller)
    }

    fn cycle_id(&self, name: Name) -> Option<u32> {
        *self.cycle_ids.get(name.index())?
    }
}
