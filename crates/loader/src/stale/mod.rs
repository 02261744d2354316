//! Using a profile from an older build.
//!
//! [`Changes::find`] compares the [`Shapes`] of a module's functions with those in the profile, and
//! [`Changes::translate`] restates the profile in the module's names and locations. The rest of the
//! loader need not know that it was stale.

mod align;
mod renames;
mod rust_name;
mod shape;
#[cfg(test)]
mod tests;

pub use shape::{Callee, Shapes, Site};

use reheat_profile::{Function, Location, Name, NodeId, Profile, Tree};
use rustc_hash::FxHashMap;

use align::Moves;
use renames::Renames;

/// What has happened to a module's functions since the profile was taken.
#[derive(Debug, Default)]
pub struct Changes {
    /// From the name in the profile to the name in the module.
    new_names: FxHashMap<Name, Name>,
    /// By the name in the module.
    edits: FxHashMap<Name, Edit>,
    suspects_renames: bool,
}

#[derive(Debug)]
struct Edit {
    /// `None` if the function is beyond recognition.
    moves: Option<Moves>,
    checksum: u64,
}

impl Changes {
    /// Matches `code`, the shapes of a module, to `profile`, whose table holds the names of both.
    pub fn find(code: &Shapes, profile: &Profile) -> Self {
        let sampled = Shapes::of(profile);
        let renames = Renames::find(code, &sampled, profile);
        let mut edits = FxHashMap::default();
        for (old, new) in renames.pairs() {
            let (Some(before), Some(now)) = (sampled.get(old), code.get(new)) else {
                continue;
            };
            let alignment = align::align(before, now, &renames);
            let moves = match alignment.fit.is_recognisable() {
                true if alignment.moves.is_none() && before.checksum == now.checksum => continue,
                true => Some(alignment.moves.unwrap_or_default()),
                // What is left of an inlined copy says little about the function.
                false if !now.is_defined => continue,
                false => None,
            };
            let checksum = now.checksum;
            edits.insert(new, Edit { moves, checksum });
        }
        Self {
            suspects_renames: renames.is_incomplete(),
            new_names: renames.pairs().filter(|(old, new)| old != new).collect(),
            edits,
        }
    }

    /// Whether the profile fits the module as it is.
    pub fn is_empty(&self) -> bool {
        self.new_names.is_empty() && self.edits.is_empty()
    }

    /// Whether functions seem to have been renamed. If the profile was read for the module's names
    /// only, it is then worth reading whole and matching again.
    pub fn suspects_renames(&self) -> bool {
        self.suspects_renames || !self.new_names.is_empty()
    }

    /// Each renamed function: its name in the profile, and in the module.
    pub fn renames(&self) -> impl Iterator<Item = (Name, Name)> {
        self.new_names.iter().map(|(&old, &new)| (old, new))
    }

    /// Whether `function`, by its name in the module, has changed beyond recognition. It keeps its
    /// totals and loses its lines, and must not be taken for cold.
    pub fn is_lost(&self, function: Name) -> bool {
        (self.edits.get(&function)).is_some_and(|edit| edit.moves.is_none())
    }

    /// The module's name for a name in the profile.
    pub fn name(&self, old: Name) -> Name {
        self.new_names.get(&old).copied().unwrap_or(old)
    }

    /// Where a location in the profile of `function`, by its name in the module, is now.
    pub fn location(&self, function: Name, old: Location) -> Option<Location> {
        match self.edits.get(&function) {
            Some(edit) => edit.moves.as_ref()?.apply(old),
            None => Some(old),
        }
    }

    /// Like [`Tree::from_profile`], in the module's terms. Counts of lines that are gone are
    /// dropped, and a callee whose call is gone becomes a function of its own.
    pub fn translate(&self, profile: &Profile) -> Tree {
        let mut tree = Tree::new();
        for function in profile.functions() {
            let context = function.context();
            let outermost = context.first().map_or(function.name(), |frame| frame.name);
            let mut node = tree.root_or_insert(self.name(outermost));
            for call in context.windows(2) {
                node = self.callee_node(&mut tree, node, call[0].location, call[1].name);
            }
            tree[node].add_head(function.head());
            self.import(&mut tree, function, node);
        }
        tree
    }

    fn callee_node(&self, tree: &mut Tree, caller: NodeId, site: Location, old: Name) -> NodeId {
        match self.location(tree[caller].name(), site) {
            Some(site) => tree.child_or_insert(caller, site, self.name(old)),
            None => tree.root_or_insert(self.name(old)),
        }
    }

    fn import(&self, tree: &mut Tree, function: Function, id: NodeId) {
        let (name, node) = (tree[id].name(), &mut tree[id]);
        node.listed = true;
        node.attributes |= function.attributes();
        node.checksum = (self.edits.get(&name)).map_or(function.checksum(), |edit| edit.checksum);
        node.add_total(function.total());
        for line in function.lines() {
            if let Some(location) = self.location(name, line.location) {
                node.add_count(location, line.count);
                for target in line.targets {
                    node.add_target(location, self.name(target.name), target.count);
                }
            }
        }
        for (site, callee) in function.callees() {
            let child = self.callee_node(tree, id, site, callee.name());
            if tree[child].parent().is_none() {
                tree[child].add_head(callee.head_estimate());
            }
            self.import(tree, callee, child);
        }
    }
}
