//! What ThinLTO must bring from other modules, for the loader to inline it at link time.

use reheat_profile::{Attributes, NodeId};

use super::OpenFunction;

impl OpenFunction<'_, '_> {
    /// Asks for the hot functions in and beneath an instance that this module has no body for.
    pub(super) fn import(&mut self, instance: NodeId) {
        let loader = &*self.loader;
        let (samples, follows_marks) =
            (&loader.samples, loader.options.inlining.follows_preinliner);
        // The nesting of a pre-inlined profile is the decision to inline.
        let threshold = if follows_marks && !samples.has_contexts {
            0
        } else {
            loader.hotness.hot
        };
        let is_wanted = |instance: NodeId| {
            let node = &samples.tree[instance];
            if !samples.has_contexts {
                return node.total > threshold;
            }
            let is_marked = follows_marks && node.attributes.contains(Attributes::SHOULD_INLINE);
            node.has_samples() && (is_marked || samples.entries(instance) >= threshold)
        };

        let mut pending = vec![instance];
        while let Some(instance) = pending.pop() {
            if !is_wanted(instance) {
                continue;
            }
            let node = &samples.tree[instance];
            // Hot targets may be promoted only at link time, so no call here names them yet.
            let targets = node.lines().flat_map(|line| line.targets);
            let hot_targets = targets.filter(|it| it.count > threshold).map(|it| it.name);
            let absent =
                (hot_targets.chain([node.name()])).filter(|&it| !loader.symbols.defines(it));
            self.imports
                .extend(absent.map(|name| loader.profile.names().guid(name)));
            pending.extend(node.children().map(|(_, child)| child));
        }
    }
}
