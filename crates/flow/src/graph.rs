//! The input: a control-flow graph with sampled weights.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// One way out of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Successor {
    /// Where it leads.
    pub block: u32,
    /// Whether it is taken only when something has gone wrong: it unwinds, or leads to a block
    /// that ends in `unreachable`.
    pub unlikely: bool,
    /// How likely it looks without a profile, relative to the block's other successors. Zero for
    /// all of them means equally likely.
    pub odds: u32,
}

impl Successor {
    /// An ordinary edge to `block`.
    pub fn to(block: u32) -> Self {
        Self {
            block,
            unlikely: false,
            odds: 0,
        }
    }
}

/// A function's blocks in layout order. Block 0 is the entry, and no edge may lead to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Graph {
    weights: Vec<Option<u64>>,
    /// Where each block's successors end in `successors`.
    ends: Vec<u32>,
    successors: Vec<Successor>,
}

impl Graph {
    /// Adds the next block. `weight` is its sampled count, or `None` if the profile says nothing
    /// about it. `successors` are in the terminator's order, and may repeat.
    pub fn push_block(
        &mut self,
        weight: Option<u64>,
        successors: impl IntoIterator<Item = Successor>,
    ) {
        self.weights.push(weight);
        self.successors.extend(successors);
        self.ends.push(self.successors.len() as u32);
    }

    /// Removes every block and keeps the memory, for the next function.
    pub fn clear(&mut self) {
        self.weights.clear();
        self.ends.clear();
        self.successors.clear();
    }

    /// The blocks' ids.
    pub fn blocks(&self) -> Range<u32> {
        0..self.weights.len() as u32
    }

    /// The sampled count of `block`.
    pub fn weight(&self, block: u32) -> Option<u64> {
        self.weights[block as usize]
    }

    /// The ways out of `block`.
    pub fn successors(&self, block: u32) -> &[Successor] {
        &self.successors[slots(&self.ends, block)]
    }

    pub(crate) fn ends(&self) -> &[u32] {
        &self.ends
    }
}

/// The places of item `index` in a flat list, given where each item ends.
pub(crate) fn slots(ends: &[u32], index: u32) -> Range<usize> {
    let start = index.checked_sub(1).map_or(0, |last| ends[last as usize]);
    start as usize..ends[index as usize] as usize
}
