//! From a [`Profile`] to a [`Tree`] and back.

use crate::builder::Builder;
use crate::{Flavour, Function, Names, NodeId, Profile, Tree};

impl Tree {
    /// The tree of a whole profile, with the names of that profile.
    pub fn from_profile(profile: &Profile) -> Self {
        let mut tree = Self::new();
        for function in profile.functions() {
            tree.import(function);
        }
        tree
    }

    /// Adds a function and its inlined callees at the end of its context, or as a root if it has
    /// none. The tree must use the names of its profile. Virtual tables are left out.
    pub fn import(&mut self, function: Function) -> NodeId {
        let node = match function.context() {
            [] => self.root_or_insert(function.name()),
            context => self.context_or_insert(context),
        };
        self.import_into(function, node);
        node
    }

    /// Adds a function and its inlined callees to `node`, unless their checksums differ.
    pub fn import_into(&mut self, function: Function, node: NodeId) {
        let into = &mut self[node];
        if !into.accept_checksum(function.checksum()) {
            return;
        }
        into.add_total(function.total());
        into.add_head(function.head());
        into.add_lines(function.lines());
        into.attributes |= function.attributes();
        into.listed = true;
        for (call_site, callee) in function.callees() {
            let child = self.child_or_insert(node, call_site, callee.name());
            self.import_into(callee, child);
        }
    }

    /// Makes a profile of everything under the roots. If the flavour has contexts, each node that
    /// [has samples](crate::Node::has_samples) becomes a context. Otherwise each root becomes a
    /// function, with its descendants inlined. Totals are taken as they are.
    pub fn freeze(&self, names: Names, flavour: Flavour) -> Profile {
        let mut builder = Builder::default();
        let mut records = Vec::new();
        for root in self.roots() {
            if flavour.contexts {
                for node in self.descendants(root).filter(|&n| self[n].has_samples()) {
                    self.open(node, &mut builder);
                    records.push(builder.finish(&self.context(node), self[node].head));
                }
            } else {
                self.emit(root, &mut builder);
                records.push(builder.finish(&[], self[root].head));
            }
        }
        Profile::assemble(names, records, flavour)
    }

    fn emit(&self, node: NodeId, builder: &mut Builder) {
        self.open(node, builder);
        for (_, child) in self[node].children() {
            self.emit(child, builder);
        }
        builder.close();
    }

    fn open(&self, node: NodeId, builder: &mut Builder) {
        let node = &self[node];
        let instance = builder.open(node.call_site, node.name, node.total);
        instance.checksum = node.checksum;
        instance.attributes = node.attributes;
        builder.counts.items.extend_from_slice(&node.counts);
        builder.targets.items.extend_from_slice(&node.targets);
    }
}
