//! What it costs to disagree with the samples.

use serde::{Deserialize, Serialize};

use crate::cfg::ENTRY;
use crate::solve::Price;
use crate::{Counts, Graph};

/// The cost of moving a count by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Costs {
    /// Raising a sampled block.
    pub raise: u32,
    /// Lowering a sampled block.
    pub lower: u32,
    /// Raising the entry block.
    pub raise_entry: u32,
    /// Lowering the entry block.
    pub lower_entry: u32,
    /// Raising a block that was sampled as zero.
    pub raise_zero: u32,
    /// Raising a block without a weight.
    pub raise_unknown: u32,
    /// Taking an unlikely edge.
    pub unlikely: u32,
}

impl Costs {
    /// LLVM's. Samples go missing more often than they are made up, so raising is cheaper.
    pub const LLVM: Self = Self {
        raise: 10,
        lower: 20,
        raise_entry: 40,
        lower_entry: 10,
        raise_zero: 11,
        raise_unknown: 0,
        unlikely: 1 << 30,
    };

    /// The cost of `counts`: two flows that cost the same are equally good answers.
    pub fn of(&self, graph: &Graph, counts: &Counts) -> u128 {
        let cost_of = |block: u32| {
            let Price { knee, below, above } = self.price(graph, block as usize);
            let excess = i128::from(counts.block(block)) - i128::from(knee);
            let slope = if excess < 0 { below } else { above };
            let taken = graph.successors(block).iter().zip(counts.successors(block));
            let unlikely = taken.filter(|(successor, _)| successor.unlikely);
            let unlikely: u128 = unlikely.map(|(_, &count)| u128::from(count)).sum();
            (excess * i128::from(slope)).unsigned_abs() + unlikely * u128::from(self.unlikely)
        };
        graph.blocks().map(cost_of).sum()
    }

    pub(super) fn price(&self, graph: &Graph, block: usize) -> Price {
        let (weight, lower, raise) = match graph.weight(block as u32) {
            None => (0, 0, self.raise_unknown),
            // The function did run.
            Some(weight) if block == ENTRY => (weight.max(1), self.lower_entry, self.raise_entry),
            Some(0) => (0, 0, self.raise_zero),
            Some(weight) => (weight, self.lower, self.raise),
        };
        Price {
            knee: weight.min(Price::largest_knee(graph.blocks().len())) as i64,
            below: -i64::from(lower),
            above: raise.into(),
        }
    }
}
