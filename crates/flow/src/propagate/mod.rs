//! Propagation: local rules that derive an edge from its block, or a block from its edges.
//!
//! The rules and their order are LLVM's, and so is the result, to the last count.

mod dominators;
mod structure;

use crate::cfg::{Cfg, ENTRY};
use crate::{Counts, Graph};
use structure::Structure;

/// LLVM's limit on the sweeps over a function, for all three passes together.
pub const MAX_SWEEPS: u32 = 100;

/// Spreads the sampled weights over the graph. The counts need not add up.
///
/// `head_samples` is how often the profile saw the function entered.
pub fn propagate(graph: &Graph, head_samples: u64, max_sweeps: u32) -> Counts {
    let cfg = Cfg::new(graph);
    let mut state = State::new(graph, &cfg, head_samples);
    let mut sweeps = 0..max_sweeps;
    let mut settle =
        |state: &mut State, adopt| while sweeps.next().is_some() && state.sweep(adopt) {};
    // The first pass finds weights for blocks, the second derives the edges again from all of
    // those, and in the third a block that is still unknown adopts the sum of its known edges.
    settle(&mut state, false);
    state.edges.iter_mut().for_each(|edge| edge.known = false);
    settle(&mut state, false);
    settle(&mut state, true);

    let edges: Vec<u64> = state.edges.iter().map(|edge| edge.count).collect();
    let blocks = state.blocks.iter().map(|block| block.count).collect();
    Counts::unbalanced(graph, &cfg, blocks, &edges)
}

#[derive(Clone, Copy, Default)]
struct Value {
    count: u64,
    known: bool,
}

impl Value {
    fn known(count: u64) -> Self {
        Self { count, known: true }
    }
}

struct State<'a> {
    cfg: &'a Cfg,
    class: Vec<usize>,
    /// The rules work on the first block of each class; the others keep their first count.
    blocks: Vec<Value>,
    edges: Vec<Value>,
}

impl<'a> State<'a> {
    fn new(graph: &Graph, cfg: &'a Cfg, head_samples: u64) -> Self {
        let Structure { loop_header, class } = Structure::of(cfg);
        let mut blocks = vec![Value::default(); cfg.blocks()];
        for (block, &first) in graph.blocks().zip(&class) {
            if let Some(weight) = graph.weight(block) {
                blocks[first] = Value::known(blocks[first].count.max(weight));
            }
        }
        // The added one keeps a function that was never seen entered from being all zeroes.
        blocks[ENTRY].count = head_samples.saturating_add(1);
        for (block, &first) in class.iter().enumerate() {
            blocks[block].count = blocks[first].count;
        }
        for (block, header) in loop_header.into_iter().enumerate() {
            if let Some(header) = header {
                blocks[header].count = blocks[header].count.max(blocks[block].count);
            }
        }
        Self {
            cfg,
            class,
            blocks,
            edges: vec![Value::default(); cfg.edges.len()],
        }
    }

    /// Applies the rules to both sides of every block, and says whether to go on.
    fn sweep(&mut self, adopt: bool) -> bool {
        let cfg = self.cfg;
        let mut changed = false;
        for block in 0..cfg.blocks() {
            let self_loop = cfg.incoming(block).find(|&e| cfg.edges[e].from == block);
            changed |= self.balance(block, cfg.incoming(block), self_loop, adopt);
            changed |= self.balance(block, cfg.outgoing(block), None, adopt);
        }
        changed
    }

    /// Applies the rules to `block` and `side`, its incoming or its outgoing edges.
    fn balance(
        &mut self,
        block: usize,
        mut side: impl ExactSizeIterator<Item = usize> + Clone,
        self_loop: Option<usize>,
        adopt: bool,
    ) -> bool {
        let (mut sum, mut unknowns, mut unknown) = (0u64, 0, 0);
        for edge in side.clone() {
            if self.edges[edge].known {
                sum = sum.saturating_add(self.edges[edge].count);
            } else {
                (unknowns, unknown) = (unknowns + 1, edge);
            }
        }
        let own = &mut self.blocks[self.class[block]];
        if !own.known {
            let raised = unknowns == 0 && sum > own.count;
            own.known = adopt && sum > 0;
            if raised || own.known {
                own.count = sum;
            }
            return raised || own.known;
        }
        let count = own.count;
        match (unknowns, self_loop) {
            (0, _) => {
                let too_light = side.len() == 1 && sum < count;
                if too_light && let Some(only) = side.next() {
                    self.edges[only].count = count;
                }
                too_light
            }
            (1, _) => {
                let edge = self.cfg.edges[unknown];
                let other = if edge.from == block {
                    edge.to
                } else {
                    edge.from
                };
                let other = self.blocks[self.class[other]];
                let cap = if other.known { other.count } else { u64::MAX };
                self.edges[unknown] = Value::known(count.saturating_sub(sum).min(cap));
                true
            }
            _ if count == 0 => {
                side.for_each(|edge| self.edges[edge] = Value::known(0));
                false
            }
            (_, Some(edge)) => {
                self.edges[edge] = Value::known(self.blocks[block].count.saturating_sub(sum));
                true
            }
            (_, None) => false,
        }
    }
}
