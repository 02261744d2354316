//! What the builders of line-based and probe-based trees share.

use reheat_binary::{Address, Functions};
use reheat_profile::{Frame, Line, Location, Name, Node, NodeId, Tree};

use crate::Options;
use crate::counts::Counts;
use crate::recursion::Shortening;

/// The names by which calls know their targets.
pub struct Callees<'b, 'a> {
    pub functions: &'b Functions<'a>,
    /// For each part.
    pub names: Vec<Name>,
}

impl Callees<'_, '_> {
    /// The function that a branch to `address` enters.
    pub fn at(&self, address: Address) -> Option<Name> {
        let index = self.functions.index_at(address)?;
        let part = &self.functions.parts()[index];
        (part.is_entry && part.range.start == address).then(|| self.names[index])
    }
}

/// For each function, whether a run starts in it. Its other code is then known to be cold.
pub fn sampled_functions(functions: &Functions, counts: &Counts, options: &Options) -> Vec<bool> {
    let mut sampled = vec![options.fill_all_with_zero; functions.all().len()];
    for part in counts
        .runs
        .iter()
        .filter_map(|run| functions.part_at(run.from))
    {
        sampled[part.function.0 as usize] = true;
    }
    sampled
}

/// A line ran at least as often as it made calls.
pub fn raise_lines_to_calls(node: &mut Node) {
    let calls = |line: Line| {
        let calls = line
            .targets
            .iter()
            .fold(0, |sum: u64, target| sum.saturating_add(target.count));
        (calls > line.count).then_some((line.location, calls))
    };
    for (location, calls) in node.lines().filter_map(calls).collect::<Vec<_>>() {
        *node.count_mut(location) = calls;
    }
}

/// The last step of a tree without contexts.
pub fn settle_flat(tree: &mut Tree, options: &Options) {
    for root in tree.roots().collect::<Vec<_>>() {
        raise_lines_to_calls(&mut tree[root]);
        if options.sum_lines_for_totals {
            tree.recompute_totals(root);
        }
    }
}

/// Adds to the total of `node` and of all that it is inlined into.
pub fn add_total_upwards(tree: &mut Tree, node: NodeId, count: u64) {
    let mut next = Some(node).filter(|_| count > 0);
    while let Some(node) = next {
        tree[node].add_total(count);
        next = tree[node].parent();
    }
}

/// The node of `name` under the shortened `callers`.
pub fn context_node(
    tree: &mut Tree,
    callers: &mut Vec<Frame>,
    name: Name,
    shortening: Shortening,
) -> NodeId {
    shortening.apply(callers);
    callers.push(Frame {
        name,
        location: Location::default(),
    });
    tree.context_or_insert(callers)
}
