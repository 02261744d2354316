//! Using a profile from an older build.
//!
//! [`Changes::find`] compares the [`Shapes`] of a module's functions with those in the profile, and
//! [`Changes::translate`] restates the profile in the module's names and locations. The rest of the
//! loader need not know that it was stale.

mod align;
mod renames;
mod rust_name;
mod shape;
mod survey;
#[cfg(test)]
mod tests;

pub use shape::{Callee, Presence, Shapes, Site};

use reheat_profile::{Function, Location, Name, NodeId, Profile, Tree};
use rustc_hash::{FxHashMap, FxHashSet};

use align::Moves;
use renames::Renames;
use shape::Shape;

/// Which changes to look for.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    /// Lines and probes that have moved.
    pub locations: bool,
    /// Functions that have other names.
    pub names: bool,
}

/// What has happened to a module's functions since the profile was taken.
#[derive(Debug, Default)]
pub struct Changes {
    /// From the name in the profile to the name in the module.
    new_names: FxHashMap<Name, Name>,
    /// The names in the module that those lead to.
    renamed: FxHashSet<Name>,
    salvaged: Vec<Name>,
    /// By the name in the module.
    edits: FxHashMap<Name, Edit>,
    suspects_renames: bool,
}

#[derive(Debug)]
struct Edit {
    /// `None` if the function is beyond recognition. It then keeps its totals and loses its lines.
    moves: Option<Moves>,
    checksum: u64,
}

impl Edit {
    fn between(before: &Shape, now: &Shape, renames: &Renames) -> Option<Self> {
        let alignment = align::align(before, now, renames);
        let checksum = if now.checksum == 0 {
            before.checksum
        } else {
            now.checksum
        };
        let moves = match alignment.fit.is_recognisable() {
            true if alignment.moves.is_none() && checksum == before.checksum => return None,
            true => Some(alignment.moves.unwrap_or_default()),
            false if now.presence == Presence::Whole => None,
            false => return None,
        };
        Some(Self { moves, checksum })
    }
}

impl Changes {
    /// Matches `code`, the shapes of a module, to `profile`, whose table holds the names of both.
    pub fn find(code: &Shapes, profile: &Profile, scope: Scope) -> Self {
        let sampled = Shapes::of(profile);
        let mut renames = Renames::new(code, &sampled, profile);
        if scope.names {
            renames.search();
        }
        let edit = |(old, new)| {
            Some((
                new,
                Edit::between(sampled.get(old)?, code.get(new)?, &renames)?,
            ))
        };
        let edits: FxHashMap<Name, Edit> = renames
            .pairs()
            .filter(|_| scope.locations)
            .filter_map(edit)
            .collect();
        let renamed = || renames.pairs().filter(|(old, new)| old != new);
        let is_salvaged = |&(_, new): &(Name, Name)| {
            code.get(new).is_some() && edits.get(&new).is_none_or(|edit| edit.moves.is_some())
        };
        Self {
            renamed: renamed().map(|(_, new)| new).collect(),
            salvaged: renamed().filter(is_salvaged).map(|(old, _)| old).collect(),
            suspects_renames: scope.names && renames.is_incomplete(),
            new_names: renamed().collect(),
            edits,
        }
    }

    /// Whether the profile fits the module as it is.
    pub fn is_empty(&self) -> bool {
        self.new_names.is_empty() && self.edits.is_empty()
    }

    /// Whether functions seem to have been renamed. If only the names that the module and the
    /// profile have in common were read, it is then worth reading both whole and matching again.
    pub fn suspects_renames(&self) -> bool {
        self.suspects_renames || !self.new_names.is_empty()
    }

    /// Each renamed function: its name in the profile, and in the module.
    pub fn renames(&self) -> impl Iterator<Item = (Name, Name)> {
        self.new_names.iter().map(|(&old, &new)| (old, new))
    }

    /// Whether the profile has `function` under another name.
    pub fn is_renamed(&self, function: Name) -> bool {
        self.renamed.contains(&function)
    }

    /// The profile's names for the renamed functions whose code is in this module.
    pub fn salvaged(&self) -> impl Iterator<Item = Name> {
        self.salvaged.iter().copied()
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
