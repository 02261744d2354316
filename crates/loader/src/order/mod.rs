//! The order in which functions are processed: callers first.
//!
//! A caller decides what to inline, and hands the counts of everything else back to the callee, so
//! it has to be finished before the callee starts. Only inside a cycle is that impossible for some
//! calls; [`CycleOrder`] chooses which.

mod components;
mod graph;
mod least_backward;
mod profiled;
mod spanning_tree;
#[cfg(test)]
mod tests;

pub use graph::{Call, CallGraph};
pub use profiled::ProfiledCalls;

use crate::Policy;
use components::Components;

/// How the functions of one cycle (a strongly connected component) are ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum CycleOrder {
    /// As a depth-first search meets them, whatever the weights: LLVM with
    /// `-sort-profiled-scc-member=false`.
    Unsorted,
    /// A topological order of the maximum spanning tree: LLVM's default.
    SpanningTree,
    /// The least weight of calls that point backwards: exact for small cycles, and never more than
    /// [`CycleOrder::SpanningTree`] leaves.
    LeastBackward,
}

impl From<Policy> for CycleOrder {
    fn from(policy: Policy) -> Self {
        match policy {
            Policy::Tuned => Self::LeastBackward,
            Policy::Llvm => Self::SpanningTree,
        }
    }
}

impl CallGraph {
    /// Every function once, callers before their callees wherever no cycle prevents it.
    ///
    /// Ties are broken by id. With functions numbered in the order of their names, the first two
    /// rules give exactly LLVM's order.
    pub fn callers_first(&self, rule: CycleOrder) -> Vec<u32> {
        let mut order = Vec::with_capacity(self.functions());
        let mut local_ids = vec![None; self.functions()];
        for members in Components::of(self).callers_first() {
            if members.len() == 1 || rule == CycleOrder::Unsorted {
                order.extend(members.iter().rev());
                continue;
            }
            let cycle = self.restricted_to(members, &mut local_ids);
            let sorted = match rule {
                CycleOrder::LeastBackward => least_backward::order(&cycle),
                _ => spanning_tree::order(&cycle),
            };
            order.extend(sorted.iter().map(|&local| members[local as usize]));
        }
        order
    }

    /// The members of each cycle of two or more functions.
    pub fn cycles(&self) -> Vec<Vec<u32>> {
        let components = Components::of(self);
        let cycles = components.callers_first().filter(|it| it.len() > 1);
        cycles.map(<[u32]>::to_vec).collect()
    }
}
