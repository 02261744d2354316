//! Handing the contexts that will not be inlined back to their function.

use std::collections::VecDeque;

use reheat_profile::{Attributes, Name, Names, NodeId, Tree};

use super::sibling_rank;

/// Follows each context's samples as its subtree is moved about.
pub struct Promoter {
    /// For each function, its contexts from the shallowest to the deepest.
    contexts: Vec<Vec<NodeId>>,
    /// For each node, its index in that list.
    indices: Vec<usize>,
}

impl Promoter {
    pub fn new(tree: &Tree, names: &Names) -> Self {
        let mut promoter = Self {
            contexts: vec![Vec::new(); names.len()],
            indices: vec![0; tree.len()],
        };
        let rank = |&node: &NodeId| sibling_rank(names, tree[node].call_site(), tree[node].name());
        let mut siblings: Vec<NodeId> = tree.roots().collect();
        let mut queue = VecDeque::new();
        loop {
            siblings.sort_by_cached_key(rank);
            queue.extend(siblings.drain(..));
            let Some(node) = queue.pop_front() else {
                return promoter;
            };
            if tree[node].has_samples() {
                let contexts = &mut promoter.contexts[tree[node].name().index()];
                promoter.indices[node.index()] = contexts.len();
                contexts.push(node);
            }
            siblings.extend(tree[node].children().map(|(_, child)| child));
        }
    }

    /// Makes one root of all contexts of `function` that are not `inlined`.
    pub fn gather(&mut self, tree: &mut Tree, function: Name, inlined: &[bool]) -> Option<NodeId> {
        for index in 0..self.contexts[function.index()].len() {
            let node = self.contexts[function.index()][index];
            if inlined[node.index()] || tree[node].parent().is_none() {
                continue;
            }
            match tree.root(function) {
                Some(root) => self.merge(tree, node, root),
                None => _ = tree.attach_root(node),
            }
        }
        tree.root(function).filter(|&root| tree[root].has_samples())
    }

    /// Like [`Tree::absorb`], but whether a context was inlined is said by the first to get there.
    fn merge(&mut self, tree: &mut Tree, from: NodeId, into: NodeId) {
        tree.detach(from);
        let mut pairs = vec![(from, into)];
        while let Some((from, into)) = pairs.pop() {
            if tree[into].has_samples() {
                let wish = tree[from].attributes.contains(Attributes::SHOULD_INLINE);
                tree[from].attributes = if wish {
                    Attributes::SHOULD_INLINE
                } else {
                    Attributes::NONE
                };
            } else if tree[from].has_samples() {
                let index = self.indices[from.index()];
                self.contexts[tree[from].name().index()][index] = into;
                self.indices[into.index()] = index;
            }
            tree.merge_samples(from, into);
            tree[from].clear();
            for (call_site, child) in tree[from].children().rev().collect::<Vec<_>>() {
                tree.detach(child);
                match tree.child(into, call_site, tree[child].name()) {
                    Some(present) => pairs.push((child, present)),
                    None => _ = tree.attach(child, into, call_site),
                }
            }
        }
    }
}
