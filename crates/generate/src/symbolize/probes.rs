//! Profiles by pseudo probe.

use reheat_binary::{Functions, InlineeId, Part, Probe, Probes};
use reheat_profile::{Frame, Location, Name, Names, NodeId, Tree};

use super::build::{Callees, add_total_upwards, sampled_functions, settle_flat};
use crate::Options;
use crate::counts::Counts;

/// The probe of a function's first block.
pub const ENTRY: u32 = 1;

/// The probes of the sampled functions, in a profile's terms.
pub struct ProbeTable<'b, 'a> {
    pub probes: &'b Probes<'a>,
    pub(super) callees: Callees<'b, 'a>,
    /// For each inlinee.
    names: Vec<Name>,
}

pub fn location(probe: &Probe) -> Location {
    Location::new(probe.index, probe.discriminator)
}

impl<'b, 'a> ProbeTable<'b, 'a> {
    pub fn new(functions: &'b Functions<'a>, probes: &'b Probes<'a>, names: &mut Names) -> Self {
        let of_part = |part: &Part| names.intern(functions.all()[part.function.0 as usize].name);
        let callees = Callees {
            functions,
            names: functions.parts().iter().map(of_part).collect(),
        };
        let names = probes
            .inlinees()
            .iter()
            .map(|inlinee| names.intern(inlinee.name))
            .collect();
        Self {
            probes,
            callees,
            names,
        }
    }

    pub fn name(&self, inlinee: InlineeId) -> Name {
        self.names[inlinee.0 as usize]
    }

    /// Appends the frames that `inlinee` was inlined into, outermost first. A call that lost its
    /// probe cannot be named in a context, which then starts after it.
    pub fn push_callers(&self, mut inlinee: InlineeId, frames: &mut Vec<Frame>) {
        let mut start = frames.len();
        while let Some((caller, index)) = self.probes.inlinee(inlinee).caller {
            if index == 0 {
                frames.drain(..std::mem::take(&mut start));
                break;
            }
            frames.push(Frame {
                name: self.name(caller),
                location: Location::new(index, 0),
            });
            inlinee = caller;
        }
        frames[start..].reverse();
    }

    /// Each function with what was inlined into it.
    pub fn flat_tree(&self, counts: &Counts, options: &Options) -> Tree {
        let nodes = vec![None; self.names.len()];
        let mut builder = FlatBuilder {
            table: self,
            tree: Tree::new(),
            nodes,
        };
        let functions = self.callees.functions;
        let sampled = sampled_functions(functions, counts, options);
        let cold = functions
            .parts()
            .iter()
            .filter(|part| sampled[part.function.0 as usize]);
        for (range, count) in cold
            .map(|part| (part.range.clone(), 0))
            .chain(counts.coverage())
        {
            self.probes
                .within(range)
                .iter()
                .for_each(|probe| builder.add(probe, count));
        }
        for branch in &counts.branches {
            if let Some((callee, call)) = self
                .callees
                .at(branch.to)
                .zip(self.probes.call_at(branch.from))
            {
                let caller = builder.node(call.inlinee);
                builder.tree[caller].add_target(Location::new(call.index, 0), callee, branch.count);
            }
        }
        settle_flat(&mut builder.tree, options);
        builder.tree
    }
}

struct FlatBuilder<'t, 'b, 'a> {
    table: &'t ProbeTable<'b, 'a>,
    tree: Tree,
    /// The node of each inlinee, once it has one.
    nodes: Vec<Option<NodeId>>,
}

impl FlatBuilder<'_, '_, '_> {
    fn add(&mut self, probe: &Probe, count: u64) {
        let node = self.node(probe.inlinee);
        self.tree[node].add_count(location(probe), count);
        if probe.index == ENTRY {
            self.tree[node].add_head(count);
        }
        add_total_upwards(&mut self.tree, node, count);
    }

    fn node(&mut self, inlinee: InlineeId) -> NodeId {
        let probes = self.table.probes;
        let caller = |id: InlineeId| probes.inlinee(id).caller.filter(|&(_, index)| index != 0);
        let chain = std::iter::successors(Some(inlinee), |&id| Some(caller(id)?.0));
        let missing: Vec<_> = chain
            .take_while(|id| self.nodes[id.0 as usize].is_none())
            .collect();
        for id in missing.into_iter().rev() {
            let name = self.table.name(id);
            let node = match caller(id)
                .and_then(|(caller, index)| Some((self.nodes[caller.0 as usize]?, index)))
            {
                Some((parent, index)) => {
                    self.tree
                        .child_or_insert(parent, Location::new(index, 0), name)
                }
                None => self.tree.root_or_insert(name),
            };
            self.tree[node].checksum = probes.inlinee(id).checksum;
            self.nodes[id.0 as usize] = Some(node);
        }
        self.nodes[inlinee.0 as usize].expect("it was just made")
    }
}
