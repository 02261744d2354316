//! Finding the samples that belong to a frame or a call.

use std::cmp::Reverse;

use reheat_profile::{Location, Name, NodeId};
use rustc_hash::FxHashSet;

use super::OpenFunction;
use crate::compiler::{Call, Callee, Detail, FrameId, Instruction};

impl OpenFunction<'_, '_> {
    /// The instance for a frame: the end of the path that its call sites spell in the profile.
    pub(super) fn frame_instance(&mut self, frame: FrameId) -> Option<NodeId> {
        if let Some(&Some(known)) = self.instances.get(frame.index()) {
            return known;
        }
        let found = self.loader.compiler.frame(frame);
        let instance = match found.call_site {
            None => Some(self.outline),
            Some(site) => self.frame_instance(site.frame).and_then(|caller| {
                let name = self.loader.subprogram_name(found.subprogram);
                self.instance_at(caller, site.location, name)
            }),
        };
        if self.instances.len() <= frame.index() {
            self.instances.resize(frame.index() + 1, None);
        }
        self.instances[frame.index()] = Some(instance);
        instance
    }

    /// The caller's instance and the place in it, for a call.
    pub(super) fn call_site(&mut self, call: Call) -> Option<(NodeId, Location)> {
        let position = call.position?;
        Some((self.frame_instance(position.frame)?, position.location))
    }

    /// The instance that a call would get by being inlined; for an indirect call, the hottest.
    pub(super) fn callee_instance(&mut self, call: Call) -> Option<NodeId> {
        let (caller, site) = self.call_site(call)?;
        let name = match call.callee {
            Callee::Direct(callee) => Some(self.loader.symbols[callee].name),
            Callee::Indirect | Callee::Opaque => None,
        };
        let instance = self.instance_at(caller, site, name);
        instance.filter(|&instance| self.loader.samples.tree[instance].has_samples())
    }

    /// [`Self::callee_instance`], or else one that the callee seems to have had under another name.
    pub(super) fn claim_instance(&mut self, call: Call) -> Option<NodeId> {
        self.callee_instance(call)
            .or_else(|| self.claim_renamed_instance(call))
    }

    /// The instances at an indirect call, the most entered first, and how often the call ran.
    pub(super) fn target_instances(&mut self, call: Call) -> (Vec<NodeId>, u64) {
        let Some((caller, site)) = self.call_site(call) else {
            return (Vec::new(), 0);
        };
        let (samples, names) = (&self.loader.samples, self.loader.profile.names());
        let mut instances: Vec<NodeId> = samples.at(caller, site).collect();
        instances.sort_by_cached_key(|&instance| {
            let guid = names.guid(samples.tree[instance].name());
            (Reverse(samples.entries(instance)), guid)
        });
        // Contexts cover every call. Inlined copies cover only those that the line does not list.
        let listed = if samples.has_contexts {
            0
        } else {
            self.listed_calls(caller, site)
        };
        (
            instances,
            self.entries_at(caller, site).saturating_add(listed),
        )
    }

    /// How often the instances at a site were entered.
    pub(super) fn entries_at(&self, caller: NodeId, site: Location) -> u64 {
        let samples = &self.loader.samples;
        let entries = samples.at(caller, site).map(|it| samples.entries(it));
        entries.fold(0, u64::saturating_add)
    }

    fn listed_calls(&self, caller: NodeId, site: Location) -> u64 {
        let line = self.loader.samples.tree[caller].line(site);
        let targets = line.iter().flat_map(|line| line.targets);
        targets.fold(0, |sum, target| sum.saturating_add(target.count))
    }

    fn instance_at(&self, caller: NodeId, site: Location, name: Option<Name>) -> Option<NodeId> {
        match name {
            Some(name) => self.loader.samples.tree.child(caller, site, name),
            None => self.loader.samples.hottest_at(caller, site),
        }
    }

    /// A callee that the profile has never heard of, at a site with an instance that nothing in
    /// the module answers to, was probably renamed.
    fn claim_renamed_instance(&mut self, call: Call) -> Option<NodeId> {
        let Callee::Direct(callee) = call.callee else {
            return None;
        };
        let symbol = &self.loader.symbols[callee];
        let is_new = !symbol.is_mentioned && symbol.can_be_inlined();
        let name = symbol.name;
        if !is_new || !self.loader.options.matching.takes_renamed_instances {
            return None;
        }
        let (caller, site) = self.call_site(call)?;
        let checksum = self.loader.checksum(name);
        let mut orphans: Vec<NodeId> = self.loader.samples.at(caller, site).collect();
        orphans.retain(|&instance| {
            let instance = &self.loader.samples.tree[instance];
            let (old_name, old_checksum) = (instance.name(), instance.checksum);
            checksum.is_none_or(|checksum| checksum == old_checksum)
                && !self.loader.symbols.contains(old_name)
                && !self.frame_names().contains(&old_name)
        });
        let total = |orphan: &NodeId| self.loader.samples.tree[*orphan].total;
        let orphan = orphans.into_iter().max_by_key(total)?;
        self.instances.clear();
        self.loader.samples.rename(orphan, name)
    }

    /// The functions inlined here. Those that rustc inlines itself are in no module.
    fn frame_names(&mut self) -> &FxHashSet<Name> {
        let loader = &mut *self.loader;
        self.frame_names.get_or_insert_with(|| {
            let body = loader.compiler.body(Detail::Everything);
            let instructions = body.blocks().flat_map(|block| block.instructions);
            let (mut seen, mut names) = (FxHashSet::default(), FxHashSet::default());
            for mut position in instructions.map(Instruction::position) {
                while let Some(frame) = position.map(|it| it.frame).filter(|&it| seen.insert(it)) {
                    let frame = loader.compiler.frame(frame);
                    names.extend(loader.subprogram_name(frame.subprogram));
                    position = frame.call_site;
                }
            }
            names
        })
    }
}
