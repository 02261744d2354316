//! How each branch is expected to go when no sample says.
//!
//! Blocks lack samples mostly because the optimiser merged them or made them unconditional. The
//! factors here are what such branches did in real programs.

use crate::Graph;
use crate::network::{Network, Region};

/// An `if` is more often false.
const FIRST_OF_TWO: f64 = 0.5;
/// Code that is skipped to reach a sampled block is mostly skipped.
const TO_SAMPLED_JOIN: f64 = 4.0;
/// A join without samples is mostly the shared failure of several tests.
const TO_UNKNOWN_JOIN: f64 = 0.25;
/// So small that the edge counts zero unless samples say otherwise.
const UNLIKELY: f64 = 1e-12;

/// An edge, as a share of the flow through its block.
pub(super) struct Choice {
    pub(super) arc: usize,
    /// The arc of the block that it leaves.
    pub(super) from: usize,
    pub(super) probability: f64,
}

/// One choice for each edge of the region.
pub(super) fn choices(graph: &Graph, region: &Region, network: &Network) -> Vec<Choice> {
    let cfg = &region.cfg;
    let mut odds = vec![0.0; cfg.edges.len()];
    let mut edges = cfg.edge_of_successor.iter();
    for successors in graph.blocks().map(|block| graph.successors(block)) {
        for ((slot, successor), edge) in successors.iter().enumerate().zip(&mut edges) {
            let Some(edge) = edge else { continue };
            let is_join = cfg.incoming(successor.block as usize).len() > 1;
            let is_sampled = graph.weight(successor.block).is_some();
            let factors = [
                (slot == 0 && successors.len() == 2, FIRST_OF_TWO),
                (is_join && is_sampled, TO_SAMPLED_JOIN),
                (is_join && !is_sampled, TO_UNKNOWN_JOIN),
                (successor.unlikely, UNLIKELY),
            ];
            let applying = factors.iter().filter(|(applies, _)| *applies);
            let factor: f64 = applying.map(|(_, factor)| factor).product();
            odds[*edge as usize] += f64::from(successor.odds.max(1)) * factor;
        }
    }
    let mut choices = Vec::with_capacity(odds.len());
    for (block, from) in network.block_arcs.iter().enumerate() {
        let &Some(from) = from else { continue };
        let total: f64 = odds[cfg.outgoing(block)].iter().sum();
        choices.extend(cfg.outgoing(block).map(|edge| Choice {
            arc: network.edge_arcs[edge],
            from,
            probability: odds[edge] / total,
        }));
    }
    choices
}
