//! Deciding for the whole program what the compiler should inline.
//!
//! A compiler sees one module at a time, and cannot hand a context that it does not inline back to
//! a callee in another. So that is done here, with sizes from the recorded binary, callers first as
//! the loader does it. Only the contexts to inline are left, which also keeps the profile small.

use reheat_loader::order::{CallGraph, ProfiledCalls};
use reheat_loader::queue::{InlineQueue, Priority};
use reheat_profile::{Attributes, Name, Names, NodeId, Summary, Tree};

use super::Sizes;
use super::promotion::Promoter;
use crate::PreInliner;
use crate::options::count_at;

/// Calls as hot as the lines that hold this share of all samples get the full size allowance.
/// The very hottest count would vary more from one recording to the next.
const HOTTEST_SHARE: u32 = 100_000;

pub fn run(
    tree: &mut Tree,
    names: &Names,
    sizes: Option<&Sizes>,
    rules: &PreInliner,
    summary: &Summary,
    cold: u64,
) {
    let order = callers_first(tree, names, rules, cold);
    let mut promoter = Promoter::new(tree, names);
    let hottest = count_at(summary, HOTTEST_SHARE);
    let mut inliner = Inliner {
        inlined: vec![false; tree.len()],
        names,
        sizes,
        rules,
        cold,
        hottest,
    };
    for function in order {
        if let Some(root) = promoter.gather(tree, function, &inliner.inlined) {
            inliner.inline_into(tree, root);
        }
    }
}

/// Cold calls are left out of the graph, which makes the order more alike between recordings.
fn callers_first(tree: &Tree, names: &Names, rules: &PreInliner, cold: u64) -> Vec<Name> {
    let (graph, functions) = ProfiledCalls::of_contexts(tree).graph(names);
    let warm = graph
        .calls()
        .iter()
        .filter(|call| call.weight > cold || cold == 0);
    let order =
        CallGraph::new(functions.len(), warm.copied().collect()).callers_first(rules.cycle_order);
    order.into_iter().map(|id| functions[id as usize]).collect()
}

/// The greater of what the caller and the callee say.
fn call_count(tree: &Tree, caller: NodeId, callee: NodeId) -> u64 {
    let targets = tree[caller]
        .line(tree[callee].call_site())
        .map_or(&[][..], |line| line.targets);
    let target = targets
        .iter()
        .find(|target| target.name == tree[callee].name());
    tree.head_estimate(callee, true)
        .max(target.map_or(0, |target| target.count))
}

struct Candidate {
    node: NodeId,
    count: u64,
    size: u64,
}

struct Inliner<'a> {
    names: &'a Names,
    sizes: Option<&'a Sizes>,
    rules: &'a PreInliner,
    cold: u64,
    hottest: u64,
    /// For each node.
    inlined: Vec<bool>,
}

impl Inliner<'_> {
    fn inline_into(&mut self, tree: &mut Tree, root: NodeId) {
        let mut size = self.size(tree, root);
        let limit = self.rules.growth.limit(size);
        let mut queue = InlineQueue::default();
        self.offer_callees(tree, root, &mut queue);
        while size < limit
            && let Some(candidate) = queue.pop()
        {
            let was_inlined = tree[candidate.node]
                .attributes
                .contains(Attributes::WAS_INLINED);
            if self.is_worthwhile(&candidate, was_inlined) {
                self.inlined[candidate.node.index()] = true;
                tree[candidate.node].attributes |= Attributes::SHOULD_INLINE;
                size += candidate.size;
                self.offer_callees(tree, candidate.node, &mut queue);
            }
        }
    }

    fn offer_callees(&self, tree: &Tree, caller: NodeId, queue: &mut InlineQueue<Candidate>) {
        for (_, node) in tree[caller]
            .children()
            .filter(|&(_, node)| tree[node].has_samples())
        {
            let (count, size) = (call_count(tree, caller, node), self.size(tree, node));
            // What costs nothing goes first, before the budget can run out.
            let rank = if size == 0 { u64::MAX } else { count };
            let guid = self.names.guid(tree[node].name());
            queue.push(
                Priority {
                    count: rank,
                    size,
                    guid,
                },
                Candidate { node, count, size },
            );
        }
    }

    fn size(&self, tree: &Tree, node: NodeId) -> u64 {
        let measured = self.sizes.and_then(|sizes| sizes.of(tree, node));
        measured.unwrap_or(tree[node].lines().len() as u64)
    }

    /// The size allowance rises in proportion to the count, from cold calls to the hottest.
    fn is_worthwhile(&self, candidate: &Candidate, was_inlined: bool) -> bool {
        let rules = self.rules;
        if rules.replay {
            return was_inlined;
        }
        if candidate.count <= self.cold {
            return candidate.size < rules.cold_size;
        }
        let heat =
            (candidate.count - self.cold) as f64 / self.hottest.saturating_sub(self.cold) as f64;
        let allowance =
            (rules.hot_size as f64 * heat.min(1.0) * 100.0 + rules.cold_size as f64 + 1.0) as u64;
        candidate.size
            < allowance.saturating_mul(if was_inlined {
                rules.inlined_before_factor
            } else {
                1
            })
    }
}
