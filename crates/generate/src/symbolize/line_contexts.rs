//! Profiles by source line and calling context.

use reheat_binary::Address;
use reheat_profile::{Attributes, Frame, Location, NodeId, Tree};
use rustc_hash::FxHashMap;

use super::build::{context_node, raise_lines_to_calls};
use super::lines::{LineTable, Site};
use crate::counts::{ByContext, ByStack, Counted, Counts};
use crate::{Contexts, Options};

/// Spells out each stack, and cuts its runs where they enter or leave an inlined call.
pub fn expand(table: &LineTable, stacks: ByStack, options: &Contexts) -> ByContext {
    let mut tree = Tree::new();
    let mut by_node = FxHashMap::<Option<NodeId>, Counts>::default();
    let (mut nodes, mut frames) = (FxHashMap::default(), Vec::new());
    for (calls, counts) in stacks {
        let callers = frames_of(table, &calls);
        nodes.clear();
        let mut node_of = |Site { part, place }: Site| {
            *nodes.entry((part, place.scope)).or_insert_with(|| {
                frames.clone_from(&callers);
                table.push_callers(part, place.scope, &mut frames);
                let node = context_node(
                    &mut tree,
                    &mut frames,
                    table.name(part, place.scope),
                    options.shortening(),
                );
                let inlined = place.scope != 0
                    && (!tree[node].listed || tree[node].attributes == Attributes::WAS_INLINED);
                tree[node].attributes = if inlined {
                    Attributes::WAS_INLINED
                } else {
                    Attributes::NONE
                };
                tree[node].listed = true;
                node
            })
        };
        for run in counts.runs {
            let mut sites = table.sites(run.from..Address(run.to.0 + 1)).peekable();
            if sites.peek().is_none() {
                by_node.entry(None).or_default().runs.push(run);
            }
            while let Some(first) = sites.next() {
                let same_call = |next: &Site| {
                    next.part == first.part
                        && same_callers(table, first.part, first.place.scope, next.place.scope)
                };
                let last = std::iter::from_fn(|| sites.next_if(same_call))
                    .last()
                    .unwrap_or(first);
                let (from, to) = (
                    first.place.instruction.address,
                    last.place.instruction.address,
                );
                by_node
                    .entry(Some(node_of(first)))
                    .or_default()
                    .runs
                    .push(Counted { from, to, ..run });
            }
        }
        for branch in counts.branches {
            by_node
                .entry(table.site(branch.from).map(&mut node_of))
                .or_default()
                .branches
                .push(branch);
        }
    }
    by_node.values_mut().for_each(Counts::normalize);
    ByContext {
        tree,
        counts: by_node.into_iter().collect(),
        ..ByContext::default()
    }
}

/// A context starts after the last caller that has no debug info.
fn frames_of(table: &LineTable, calls: &[Address]) -> Vec<Frame> {
    let mut frames = Vec::new();
    for &call in calls {
        match table.site(call) {
            Some(site @ Site { part, place }) => {
                table.push_callers(part, place.scope, &mut frames);
                frames.push(Frame {
                    name: table.name(part, place.scope),
                    location: table.location(site),
                });
            }
            None => frames.clear(),
        }
    }
    frames
}

/// Whether two scopes were inlined along the same lines.
fn same_callers(table: &LineTable, part: usize, mut left: u32, mut right: u32) -> bool {
    let scopes = &table.part(part).scopes;
    while left != right {
        let (one, other) = (&scopes[left as usize], &scopes[right as usize]);
        let Some(parents) = one.parent.zip(other.parent) else {
            return false;
        };
        (left, right) = parents;
        let same_call =
            (one.call_line, one.call_discriminator) == (other.call_line, other.call_discriminator);
        if !same_call || table.name(part, left) != table.name(part, right) {
            return false;
        }
    }
    true
}

pub fn tree(table: &LineTable, contexts: ByContext, options: &Options) -> Tree {
    let mut tree = contexts.tree;
    for (node, counts) in contexts.counts {
        if let Some(node) = node {
            for (range, count) in counts.coverage() {
                for site in table.sites(range) {
                    table.raise_line(&mut tree[node], site, count);
                    tree[node].add_total(count);
                }
            }
        }
        counts
            .branches
            .iter()
            .for_each(|branch| add_call(table, &mut tree, node, branch));
    }
    // Children come after their parents.
    for node in tree.ids().rev() {
        infer_call(&mut tree, node);
    }
    for node in tree.ids() {
        if options.sum_lines_for_totals {
            tree[node].total = tree[node]
                .lines()
                .fold(0, |sum, line| sum.saturating_add(line.count));
        }
        raise_lines_to_calls(&mut tree[node]);
    }
    tree
}

fn add_call(table: &LineTable, tree: &mut Tree, caller: Option<NodeId>, branch: &Counted) {
    let Some(name) = table.callees.at(branch.to) else {
        return;
    };
    let callee = match (caller, table.site(branch.from)) {
        (Some(caller), Some(site)) => {
            tree[caller].add_target(table.location(site), name, branch.count);
            // llvm-profgen leaves the discriminator undecoded here. Where it is not zero, the head
            // samples then get a context of their own, and the call is inferred a second time.
            let call_site = Location {
                discriminator: site.place.discriminator.0,
                ..table.location(site)
            };
            tree.child_or_insert(caller, call_site, name)
        }
        (Some(caller), None) => tree.child_or_insert(caller, Location::default(), name),
        (None, _) => tree.root_or_insert(name),
    };
    tree[callee].add_head(branch.count);
}

/// No branch shows an inlined call, so its count is taken from the callee's first line.
fn infer_call(tree: &mut Tree, callee: NodeId) {
    let node = &tree[callee];
    let Some(caller) = node
        .parent()
        .filter(|_| node.has_samples() && node.head == 0)
    else {
        return;
    };
    let count = tree
        .head_estimate(callee, true)
        .max(u64::from(node.lines().len() == 0));
    let (location, name) = (node.call_site(), node.name());
    let caller = &mut tree[caller];
    caller.add_target(location, name, count);
    caller.add_count(location, count);
    caller.add_total(count);
}
