//! The call graph that a profile shows.
//!
//! Unlike the static one it has the indirect calls, and the calls of code that has since been
//! inlined or dropped.

use reheat_profile::{Name, Names, NodeId, Profile, Tree};

use super::{Call, CallGraph, CycleOrder};

/// Functions and the calls between them, by name.
#[derive(Clone, Debug, Default)]
pub struct ProfiledCalls {
    /// By the index of the name.
    functions: Vec<Option<Name>>,
    calls: Vec<(Name, Name, u64)>,
}

impl ProfiledCalls {
    /// The calls of any profile: its contexts if it has them, and otherwise its call targets and
    /// inlined callees.
    pub fn of(profile: &Profile) -> Self {
        Self::of_tree(&Tree::from_profile(profile), profile.flavour().contexts)
    }

    /// Like [`of`](Self::of), for a profile that is a tree already.
    pub fn of_tree(tree: &Tree, contexts: bool) -> Self {
        if contexts {
            return Self::of_contexts(tree);
        }
        let mut graph = Self::default();
        for caller in tree.roots().flat_map(|root| tree.descendants(root)) {
            let caller = &tree[caller];
            graph.add_function(caller.name());
            for target in caller.lines().flat_map(|line| line.targets) {
                graph.add_call(caller.name(), target.name, target.count);
            }
            for (_, callee) in caller.children() {
                let weight = tree.head_estimate(callee, false);
                graph.add_call(caller.name(), tree[callee].name(), weight);
            }
        }
        graph
    }

    /// The calls in a trie of contexts.
    ///
    /// Call targets give weights but no edges: recursion is cut out of contexts, so a target can
    /// close a cycle that no context has, and would only disturb the order that inlining needs.
    pub fn of_contexts(trie: &Tree) -> Self {
        let mut graph = Self::default();
        for caller in trie.roots().flat_map(|root| trie.descendants(root)) {
            graph.add_function(trie[caller].name());
            for (_, callee) in trie[caller].children() {
                let weight = context_weight(trie, caller, callee);
                graph.add_call(trie[caller].name(), trie[callee].name(), weight);
            }
        }
        graph
    }

    /// Adds a function, so that it has a place in the order even if the profile lacks it.
    pub fn add_function(&mut self, name: Name) {
        if self.functions.len() <= name.index() {
            self.functions.resize(name.index() + 1, None);
        }
        self.functions[name.index()] = Some(name);
    }

    /// Adds a call and both its functions.
    pub fn add_call(&mut self, caller: Name, callee: Name, weight: u64) {
        self.add_function(caller);
        self.add_function(callee);
        self.calls.push((caller, callee, weight));
    }

    /// The graph, and the name of each of its ids. They are in LLVM's order of names.
    pub fn graph(&self, names: &Names) -> (CallGraph, Vec<Name>) {
        let mut sorted: Vec<Name> = self.functions.iter().flatten().copied().collect();
        if names.has_md5() {
            sorted.sort_unstable_by_key(|&name| names.guid(name));
        } else {
            sorted.sort_unstable_by(|&a, &b| names.compare(a, b));
        }
        let mut ids = vec![0; self.functions.len()];
        for (id, name) in (0..).zip(&sorted) {
            ids[name.index()] = id;
        }
        let calls = self.calls.iter().map(|&(caller, callee, weight)| Call {
            caller: ids[caller.index()],
            callee: ids[callee.index()],
            weight,
        });
        (CallGraph::new(sorted.len(), calls.collect()), sorted)
    }

    /// Every function once, callers first.
    pub fn callers_first(&self, names: &Names, rule: CycleOrder) -> Vec<Name> {
        let (graph, sorted) = self.graph(names);
        let order = graph.callers_first(rule);
        order.iter().map(|&id| sorted[id as usize]).collect()
    }
}

/// The larger of what the caller and the callee say about a call, if both were sampled.
fn context_weight(trie: &Tree, caller: NodeId, callee: NodeId) -> u64 {
    if !trie[caller].has_samples() || !trie[callee].has_samples() {
        return 0;
    }
    let line = trie[caller].line(trie[callee].call_site());
    let mut targets = line.iter().flat_map(|line| line.targets);
    let called = targets.find(|target| target.name == trie[callee].name());
    let entered = trie.head_estimate(callee, true);
    called.map_or(entered, |target| target.count.max(entered))
}
