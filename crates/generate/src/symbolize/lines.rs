//! Profiles by source line.

use std::ops::Range;

use reheat_binary::{Address, Discriminator, Functions, Part, Place};
use reheat_profile::{Frame, Location, Name, Names, Node, NodeId, Tree};

use super::build::{Callees, add_total_upwards, context_node, sampled_functions, settle_flat};
use crate::Options;
use crate::counts::Counts;
use crate::recursion::Shortening;

/// The debug info of the sampled functions, in a profile's terms.
pub struct LineTable<'b, 'a> {
    pub(super) callees: Callees<'b, 'a>,
    /// For each part, the name of each scope.
    names: Vec<Vec<Name>>,
    /// Such discriminators are taken whole.
    flow_sensitive: bool,
}

/// An instruction, and the index of its part.
#[derive(Clone, Copy)]
pub struct Site<'b> {
    pub part: usize,
    pub place: &'b Place,
}

impl<'b, 'a> LineTable<'b, 'a> {
    pub fn new(functions: &'b Functions<'a>, flow_sensitive: bool, names: &mut Names) -> Self {
        let of_part = |part: &Part| {
            part.scopes
                .iter()
                .map(|scope| names.intern(scope.name))
                .collect()
        };
        let names: Vec<Vec<Name>> = functions.parts().iter().map(of_part).collect();
        let callees = Callees {
            functions,
            names: names.iter().map(|scopes| scopes[0]).collect(),
        };
        Self {
            callees,
            names,
            flow_sensitive,
        }
    }

    pub fn part(&self, index: usize) -> &'b Part<'a> {
        &self.callees.functions.parts()[index]
    }

    pub fn site(&self, address: Address) -> Option<Site<'b>> {
        let part = self.callees.functions.index_at(address)?;
        Some(Site {
            part,
            place: self.part(part).place(address)?,
        })
    }

    /// The instructions in `range` that have debug info.
    pub fn sites(&self, range: Range<Address>) -> impl Iterator<Item = Site<'b>> + use<'b, 'a> {
        let parts = self.callees.functions.parts();
        let first = parts.partition_point(|part| part.range.end <= range.start);
        let touched = (first..)
            .zip(&parts[first..])
            .take_while(move |(_, part)| part.range.start < range.end);
        touched.flat_map(move |(index, part)| {
            part.places[part.indices(&range)]
                .iter()
                .map(move |place| Site { part: index, place })
        })
    }

    pub fn name(&self, part: usize, scope: u32) -> Name {
        self.names[part][scope as usize]
    }

    pub fn location(&self, site: Site) -> Location {
        let Place {
            scope,
            line,
            discriminator,
            ..
        } = *site.place;
        self.location_in(site.part, scope, line, discriminator)
    }

    /// The scope that `scope` was inlined into, and where.
    pub fn caller(&self, part: usize, scope: u32) -> Option<(u32, Location)> {
        let scope = &self.part(part).scopes[scope as usize];
        Some((
            scope.parent?,
            self.location_in(
                part,
                scope.parent?,
                scope.call_line,
                scope.call_discriminator,
            ),
        ))
    }

    /// Appends the frames of the scopes around `scope`, outermost first.
    pub fn push_callers(&self, part: usize, mut scope: u32, frames: &mut Vec<Frame>) {
        let start = frames.len();
        while let Some((caller, location)) = self.caller(part, scope) {
            frames.push(Frame {
                name: self.name(part, caller),
                location,
            });
            scope = caller;
        }
        frames[start..].reverse();
    }

    /// A line ran as often as its busiest instruction, times the iterations that this stands for.
    pub fn raise_line(&self, node: &mut Node, site: Site, count: u64) {
        let factor = if self.flow_sensitive {
            1
        } else {
            site.place.discriminator.duplication_factor()
        };
        let line = node.count_mut(self.location(site));
        *line = count.saturating_mul(factor.into()).max(*line);
    }

    fn location_in(
        &self,
        part: usize,
        scope: u32,
        line: u32,
        discriminator: Discriminator,
    ) -> Location {
        let discriminator = if self.flow_sensitive {
            discriminator.0
        } else {
            discriminator.base()
        };
        Location::new(
            self.part(part).scopes[scope as usize].line_offset(line),
            discriminator,
        )
    }

    /// Each function with what was inlined into it.
    pub fn flat_tree(&self, counts: &Counts, options: &Options) -> Tree {
        let functions = self.callees.functions;
        let nodes = functions
            .parts()
            .iter()
            .map(|part| vec![None; part.scopes.len()])
            .collect();
        let mut builder = FlatBuilder {
            table: self,
            tree: Tree::new(),
            nodes,
        };

        let sampled = sampled_functions(functions, counts, options);
        for part in functions
            .parts()
            .iter()
            .filter(|part| sampled[part.function.0 as usize])
        {
            self.sites(part.range.clone())
                .for_each(|site| builder.add(site, 0));
        }
        for (range, count) in counts.coverage() {
            self.sites(range).for_each(|site| builder.add(site, count));
        }
        for branch in &counts.branches {
            let Some(callee) = self.callees.at(branch.to) else {
                continue;
            };
            if let Some(site) = self.site(branch.from) {
                let caller = builder.node(site);
                builder.tree[caller].add_target(self.location(site), callee, branch.count);
            }
            let callee = builder.tree.root_or_insert(callee);
            builder.tree[callee].add_head(branch.count);
        }
        settle_flat(&mut builder.tree, options);
        builder.tree
    }
}

struct FlatBuilder<'t, 'b, 'a> {
    table: &'t LineTable<'b, 'a>,
    tree: Tree,
    /// For each part, the node of each scope once it has one.
    nodes: Vec<Vec<Option<NodeId>>>,
}

impl FlatBuilder<'_, '_, '_> {
    fn add(&mut self, site: Site, count: u64) {
        let node = self.node(site);
        self.table.raise_line(&mut self.tree[node], site, count);
        // Totals weigh an instruction by its bytes; compilers' thresholds are tuned to that.
        let bytes = count.saturating_mul(site.place.instruction.length.into());
        add_total_upwards(&mut self.tree, node, bytes);
    }

    fn node(&mut self, Site { part, place }: Site) -> NodeId {
        *self.nodes[part][place.scope as usize].get_or_insert_with(|| {
            let mut frames = Vec::new();
            self.table.push_callers(part, place.scope, &mut frames);
            context_node(
                &mut self.tree,
                &mut frames,
                self.table.name(part, place.scope),
                Shortening::NONE,
            )
        })
    }
}
