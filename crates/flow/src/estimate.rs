//! The counts that the samples make most likely.

use crate::{Costs, Counts, Graph};

/// The default policy's counts. For now these are the cheapest flow under LLVM's costs.
pub fn estimate(graph: &Graph, _head_samples: u64) -> Counts {
    crate::infer(graph, &Costs::LLVM)
}
