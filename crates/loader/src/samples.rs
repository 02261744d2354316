//! The samples of a module, as they move from calls that stay calls to the functions called.

use reheat_profile::{Attributes, Location, Name, NodeId, Profile, Tree};
use rustc_hash::{FxHashMap, FxHashSet};

/// The working copy of a profile. An *instance* is a node of its tree: a function at one call
/// site of one caller, which is an inlined copy or a calling context by the profile's flavour.
pub struct Samples {
    pub tree: Tree,
    pub has_contexts: bool,
    /// Whether any instance has a mark from the pre-inliner.
    is_pre_inlined: bool,
    /// Every context of each function.
    contexts: FxHashMap<Name, Vec<NodeId>>,
    /// The contexts whose samples a caller has taken.
    inlined: FxHashSet<NodeId>,
}

impl Samples {
    pub fn new(tree: Tree, profile: &Profile) -> Self {
        let has_contexts = profile.flavour().contexts;
        let mut contexts: FxHashMap<Name, Vec<NodeId>> = FxHashMap::default();
        for node in tree.ids().filter(|_| has_contexts) {
            contexts.entry(tree[node].name()).or_default().push(node);
        }
        let is_marked = |node| tree[node].attributes.contains(Attributes::SHOULD_INLINE);
        Self {
            is_pre_inlined: tree.ids().any(is_marked),
            tree,
            has_contexts,
            contexts,
            inlined: FxHashSet::default(),
        }
    }

    /// The samples for a function's own copy. Every context of it that no caller has inlined is
    /// first promoted into them, so ask only when its callers are done.
    pub fn outline(&mut self, name: Name) -> Option<NodeId> {
        for index in 0..self.contexts.get(&name).map_or(0, Vec::len) {
            let context = self.contexts[&name][index];
            let node = &self.tree[context];
            if node.parent().is_some() && node.has_samples() && !self.inlined.contains(&context) {
                self.forget_preinlining(context, self.tree.root(name));
                self.tree.attach_root(context);
            }
        }
        self.tree
            .root(name)
            .filter(|&root| self.tree[root].total > 0)
    }

    /// Notes that a caller has taken the samples of an instance.
    pub fn mark_inlined(&mut self, instance: NodeId) {
        if self.has_contexts && self.tree[instance].parent().is_some() {
            self.inlined.insert(instance);
        }
    }

    /// Adds an inlined copy of the profiled build, which this build leaves a call, to the samples
    /// for its function's own copy.
    pub fn return_to_outline(&mut self, instance: NodeId, function: Name) {
        // Duplicates of a call share an instance, and only a returned one has head samples.
        if self.tree[instance].head > 0 {
            return;
        }
        self.tree[instance].head = self.entries(instance);
        let outline = self.tree.root_or_insert(function);
        let copy = self.tree.duplicate(instance);
        // The copies that an earlier step duplicated were counted then; this one was not.
        self.tree[copy].attributes = Attributes::NONE;
        self.tree.absorb(copy, outline);
        self.forget_preinlining(outline, None);
    }

    /// Gives an instance to another callee at the same site.
    pub fn rename(&mut self, instance: NodeId, name: Name) -> Option<NodeId> {
        let (parent, site) = (
            self.tree[instance].parent()?,
            self.tree[instance].call_site(),
        );
        let renamed = self.tree.child_or_insert(parent, site, name);
        self.tree.absorb(instance, renamed);
        if self.has_contexts {
            self.contexts.entry(name).or_default().push(renamed);
        }
        Some(renamed)
    }

    /// The instances at one call site, in the order of their names.
    pub fn at(&self, caller: NodeId, site: Location) -> impl Iterator<Item = NodeId> {
        let instances = self.tree[caller].children_at(site);
        instances.filter(|&instance| self.tree[instance].has_samples())
    }

    /// The instance at a call site with the most samples.
    pub fn hottest_at(&self, caller: NodeId, site: Location) -> Option<NodeId> {
        self.at(caller, site)
            .max_by_key(|&instance| self.tree[instance].total)
    }

    /// How often an instance was entered.
    pub fn entries(&self, instance: NodeId) -> u64 {
        self.tree.head_estimate(instance, self.has_contexts)
    }

    /// The pre-inliner judged each instance in its own context. Its marks say nothing once the
    /// samples beneath `from` have moved, or were mixed with those beneath `into`.
    fn forget_preinlining(&mut self, from: NodeId, into: Option<NodeId>) {
        if !self.is_pre_inlined {
            return;
        }
        let mut pending = vec![(from, into)];
        while let Some((from, into)) = pending.pop() {
            for node in [Some(from), into].into_iter().flatten() {
                self.tree[node].attributes.0 &= !Attributes::SHOULD_INLINE.0;
            }
            pending.extend(self.tree[from].children().map(|(site, child)| {
                let name = self.tree[child].name();
                (
                    child,
                    into.and_then(|into| self.tree.child(into, site, name)),
                )
            }));
        }
    }
}
