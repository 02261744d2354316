//! The output: how often each block ran and each edge was taken.

use crate::cfg::{Cfg, ENTRY};
use crate::graph::{Graph, slots};

/// Counts for the blocks and edges of a [`Graph`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counts {
    blocks: Vec<u64>,
    ends: Vec<u32>,
    successors: Vec<u64>,
    /// Whether the counts are a flow. Propagation's are not, and its zeroes cannot be trusted.
    conserved: bool,
}

impl Counts {
    /// Counts that need not add up. Parallel successors each get the whole count of their edge.
    pub(crate) fn unbalanced(graph: &Graph, cfg: &Cfg, blocks: Vec<u64>, edges: &[u64]) -> Self {
        let count = |edge: &Option<u32>| edge.map_or(0, |edge| edges[edge as usize]);
        Self {
            blocks,
            ends: graph.ends().to_vec(),
            successors: cfg.edge_of_successor.iter().map(count).collect(),
            conserved: false,
        }
    }

    /// The counts of a flow. Parallel successors share their edge's, the first ones rounding up.
    pub(crate) fn conserved(graph: &Graph, cfg: &Cfg, flow: Flow) -> Self {
        let Flow { blocks, mut edges } = flow;
        let mut sharers = vec![0u64; edges.len()];
        for &edge in cfg.edge_of_successor.iter().flatten() {
            sharers[edge as usize] += 1;
        }
        let mut take_share = |edge: u32| {
            let (left, sharers) = (&mut edges[edge as usize], &mut sharers[edge as usize]);
            let share = left.div_ceil(*sharers);
            *left -= share;
            *sharers -= 1;
            share
        };
        let shares = cfg.edge_of_successor.iter();
        Self {
            blocks,
            ends: graph.ends().to_vec(),
            successors: shares.map(|edge| edge.map_or(0, &mut take_share)).collect(),
            conserved: true,
        }
    }

    /// The function's entry count, if these counts know better than its head samples.
    pub fn entry(&self) -> Option<u64> {
        let count = *self.blocks.get(ENTRY)?;
        (self.conserved && count > 0).then_some(count)
    }

    /// How often `block` ran.
    pub fn block(&self, block: u32) -> u64 {
        self.blocks[block as usize]
    }

    /// How often each successor of `block` was taken.
    pub fn successors(&self, block: u32) -> &[u64] {
        &self.successors[slots(&self.ends, block)]
    }

    /// The weights to put on the terminator of `block`, one for each successor, or `None` if none
    /// was taken. After propagation each is one more than its count, so that no edge looks
    /// impossible. Counts beyond 32 bits are scaled down together.
    pub fn branch_weights(&self, block: u32) -> Option<impl Iterator<Item = u32>> {
        let counts = self.successors(block);
        let largest = counts.iter().copied().max().filter(|&count| count > 0)?;
        let divisor = largest.div_ceil(u32::MAX.into());
        let added = u32::from(!self.conserved);
        let weight = move |count: &u64| (count.div_ceil(divisor) as u32).saturating_add(added);
        Some(counts.iter().map(weight))
    }
}

/// Counts on the blocks and edges of a [`Cfg`].
pub(crate) struct Flow {
    pub(crate) blocks: Vec<u64>,
    pub(crate) edges: Vec<u64>,
}
