//! Putting back the frames that tail calls took off the stack.
//!
//! A stack shows a call, and above it a function that this call was never seen to reach. If the
//! sampled tail calls give exactly one way from the call to that function, they went that way.

use std::collections::{BTreeMap, BTreeSet};

use reheat_binary::{Address, Code, FunctionId, Functions, Kind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::counts::ByStack;

/// Real chains of tail calls without a cycle are far shorter. This bounds the search's recursion.
const DEPTH_LIMIT: usize = 1000;

#[derive(Clone)]
enum Ways {
    None,
    /// By these tail calls.
    One(Vec<Address>),
    Several,
}

impl Ways {
    /// The ways of all `alternatives`, looking no further than needed.
    fn of(alternatives: impl Iterator<Item = Self>) -> Self {
        let mut found = Self::None;
        for ways in alternatives {
            found = match (found, ways) {
                (known, Self::None) => known,
                (Self::None, one @ Self::One(_)) => one,
                _ => return Self::Several,
            };
        }
        found
    }
}

/// What the samples have shown.
#[derive(Default)]
struct Graph {
    /// The functions that each call reached.
    calls: FxHashMap<Address, BTreeSet<FunctionId>>,
    /// The jumps out of each function, and the functions they reached.
    jumps: FxHashMap<FunctionId, BTreeSet<(Address, FunctionId)>>,
}

pub struct TailCalls<'b, 'a> {
    functions: &'b Functions<'a>,
    graph: Graph,
    depth: usize,
    /// The missing calls between a call and a function.
    answers: FxHashMap<(Address, FunctionId), Vec<Address>>,
}

impl<'b, 'a> TailCalls<'b, 'a> {
    pub fn new(stacks: &ByStack, functions: &'b Functions<'a>, code: &Code, depth: usize) -> Self {
        let mut graph = Graph::default();
        let branches = stacks.iter().flat_map(|(_, counts)| &counts.branches);
        let mut seen = FxHashSet::default();
        for branch in branches {
            let kind = code.at(branch.from).map(|instruction| instruction.kind);
            if matches!(kind, Some(Kind::Call | Kind::Jump | Kind::IndirectJump))
                && seen.insert((branch.from, branch.to))
                && let Some((from, to)) = functions
                    .part_at(branch.from)
                    .zip(functions.part_at(branch.to))
            {
                if kind == Some(Kind::Call) {
                    graph
                        .calls
                        .entry(branch.from)
                        .or_default()
                        .insert(to.function);
                } else if from.function != to.function {
                    graph
                        .jumps
                        .entry(from.function)
                        .or_default()
                        .insert((branch.from, to.function));
                }
            }
        }
        Self {
            functions,
            graph,
            depth: depth.min(DEPTH_LIMIT),
            answers: FxHashMap::default(),
        }
    }

    /// `calls` with the tail calls between them, and between the last of them and `leaf`.
    pub fn complete(&mut self, calls: &[Address], leaf: Option<FunctionId>) -> Vec<Address> {
        let functions = self.functions;
        let reached = calls
            .iter()
            .skip(1)
            .map(|&call| functions.part_at(call).map(|part| part.function));
        let mut complete = Vec::with_capacity(calls.len());
        for (&call, reached) in calls.iter().zip(reached.chain([leaf])) {
            complete.push(call);
            if let Some(reached) = reached {
                let missing = self.answers.entry((call, reached));
                complete.extend(
                    &*missing.or_insert_with(|| self.graph.between(call, reached, self.depth)),
                );
            }
        }
        complete
    }
}

impl Graph {
    fn between(&self, call: Address, goal: FunctionId, depth: usize) -> Vec<Address> {
        let Some(callees) = self
            .calls
            .get(&call)
            .filter(|callees| !callees.contains(&goal))
        else {
            return Vec::new();
        };
        let mut search = Search {
            graph: self,
            goal,
            known: BTreeMap::new(),
        };
        match Ways::of(
            callees
                .iter()
                .map(|&callee| search.ways_from(callee, depth)),
        ) {
            Ways::One(jumps) => jumps,
            Ways::None | Ways::Several => Vec::new(),
        }
    }
}

struct Search<'g> {
    graph: &'g Graph,
    goal: FunctionId,
    known: BTreeMap<FunctionId, Ways>,
}

impl Search<'_> {
    fn ways_from(&mut self, function: FunctionId, depth: usize) -> Ways {
        if function == self.goal {
            return Ways::One(Vec::new());
        }
        if let Some(known) = self.known.get(&function) {
            return known.clone();
        }
        let Some(jumps) = self.graph.jumps.get(&function).filter(|_| depth > 0) else {
            return Ways::None;
        };
        // Going round a cycle is not another way.
        self.known.insert(function, Ways::None);
        let ways = Ways::of(jumps.iter().map(|&(jump, next)| {
            let mut ways = self.ways_from(next, depth - 1);
            if let Ways::One(rest) = &mut ways {
                rest.insert(0, jump);
            }
            ways
        }));
        self.known.insert(function, ways.clone());
        ways
    }
}
