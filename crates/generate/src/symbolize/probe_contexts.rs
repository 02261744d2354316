//! Profiles by pseudo probe and calling context.

use reheat_binary::{Address, Code, FunctionId, InlineeId, Probe};
use reheat_profile::{Attributes, Frame, Location, NodeId, Tree};
use rustc_hash::{FxHashMap, FxHashSet};

use super::build::context_node;
use super::probes::{ENTRY, ProbeTable, location};
use super::tail_calls::TailCalls;
use crate::Contexts;
use crate::counts::{ByStack, Counts};

pub fn tree(table: &ProbeTable, stacks: ByStack, code: &Code, options: &Contexts) -> Tree {
    let mut builder = Builder {
        table,
        options,
        tail_calls: TailCalls::new(
            &stacks,
            table.callees.functions,
            code,
            options.tail_call_depth,
        ),
        tree: Tree::new(),
        locations: FxHashMap::default(),
        filled: FxHashSet::default(),
        calls: Vec::new(),
        callers: FxHashMap::default(),
        nodes: FxHashMap::default(),
        frames: Vec::new(),
    };
    for (calls, counts) in stacks {
        builder.calls = calls;
        builder.callers.clear();
        builder.nodes.clear();
        builder.add_blocks(&counts);
        builder.add_calls(&counts);
    }
    builder.tree
}

struct Builder<'t, 'b, 'a> {
    table: &'t ProbeTable<'b, 'a>,
    options: &'t Contexts,
    tail_calls: TailCalls<'b, 'a>,
    tree: Tree,
    /// The sorted locations of an inlinee's probes.
    locations: FxHashMap<InlineeId, Vec<Location>>,
    /// Which nodes have been given the locations of which inlinees.
    filled: FxHashSet<(NodeId, InlineeId)>,
    /// The current stack.
    calls: Vec<Address>,
    /// Its frames, which through tail calls depend on the function at its end.
    callers: FxHashMap<Option<FunctionId>, Vec<Frame>>,
    /// The nodes under it.
    nodes: FxHashMap<InlineeId, NodeId>,
    frames: Vec<Frame>,
}

impl Builder<'_, '_, '_> {
    fn add_blocks(&mut self, counts: &Counts) {
        let probes = self.table.probes;
        let mut previous = None;
        for (range, count) in counts.coverage() {
            for probe in probes.within(range).iter().filter(|probe| !probe.is_call) {
                let node = match previous {
                    Some((inlinee, node)) if inlinee == probe.inlinee => node,
                    _ => self.filled_node(probe),
                };
                previous = Some((probe.inlinee, node));
                self.tree[node].add_count(location(probe), count);
                self.tree[node].add_total(count);
                if probe.index == ENTRY {
                    self.enter(node, probe.inlinee, count);
                }
            }
        }
    }

    /// No branch shows an inlined call, so the callee's entry is counted as one.
    fn enter(&mut self, node: NodeId, inlinee: InlineeId, count: u64) {
        self.tree[node].add_head(count);
        let probes = self.table.probes;
        if let Some(((inliner, _), caller)) =
            probes.inlinee(inlinee).caller.zip(self.tree[node].parent())
        {
            let (call_site, name) = (self.tree[node].call_site(), self.tree[node].name());
            let caller = &mut self.tree[caller];
            caller.checksum = probes.inlinee(inliner).checksum;
            caller.add_count(call_site, count);
            caller.add_total(count);
            caller.add_target(call_site, name, count);
        }
    }

    fn add_calls(&mut self, counts: &Counts) {
        for branch in &counts.branches {
            let Some(call) = self.table.probes.call_at(branch.from) else {
                continue;
            };
            let node = self.node(call);
            let node = &mut self.tree[node];
            node.add_count(Location::new(call.index, 0), branch.count);
            node.add_total(branch.count);
            if let Some(callee) = self.table.callees.at(branch.to) {
                node.add_target(location(call), callee, branch.count);
            }
        }
    }

    /// A count of zero tells a probe that did not run from one that was optimised away.
    fn filled_node(&mut self, probe: &Probe) -> NodeId {
        let node = self.node(probe);
        if self.filled.insert((node, probe.inlinee)) {
            let locations = self.locations.entry(probe.inlinee).or_insert_with(|| {
                let mut locations: Vec<_> = self
                    .table
                    .probes
                    .inlinee(probe.inlinee)
                    .probes
                    .iter()
                    .map(location)
                    .collect();
                locations.sort_unstable();
                locations.dedup();
                locations
            });
            locations
                .iter()
                .for_each(|&location| self.tree[node].add_count(location, 0));
        }
        node
    }

    fn node(&mut self, probe: &Probe) -> NodeId {
        let table = self.table;
        *self.nodes.entry(probe.inlinee).or_insert_with(|| {
            let function = table
                .callees
                .functions
                .part_at(probe.address)
                .map(|part| part.function);
            let callers = self.callers.entry(function).or_insert_with(|| {
                frames_of(table, &self.tail_calls.complete(&self.calls, function))
            });
            self.frames.clone_from(callers);
            table.push_callers(probe.inlinee, &mut self.frames);
            let node = context_node(
                &mut self.tree,
                &mut self.frames,
                table.name(probe.inlinee),
                self.options.shortening(),
            );
            let inlinee = table.probes.inlinee(probe.inlinee);
            self.tree[node].checksum = inlinee.checksum;
            if inlinee.caller.is_some() {
                self.tree[node].attributes |= Attributes::WAS_INLINED;
            }
            node
        })
    }
}

/// A context starts after the last call that has no probe.
fn frames_of(table: &ProbeTable, calls: &[Address]) -> Vec<Frame> {
    let mut frames = Vec::new();
    for &call in calls {
        match table.probes.call_at(call) {
            Some(probe) => {
                table.push_callers(probe.inlinee, &mut frames);
                frames.push(Frame {
                    name: table.name(probe.inlinee),
                    location: Location::new(probe.index, 0),
                });
            }
            None => frames.clear(),
        }
    }
    frames
}
