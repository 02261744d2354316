//! Flow inference: the conserved counts that are cheapest to reach from the sampled weights.

mod costs;
mod rebalance;

pub use costs::Costs;

use crate::counts::Flow;
use crate::islands;
use crate::network::{Network, Region};
use crate::solve::{self, Price};
use crate::{Counts, Graph};

/// Equally cheap flows are common, and LLVM's choice among them follows from the steps of a method
/// that takes time in proportion to blocks times sampled blocks. Up to this product we take the
/// same steps; beyond it a method that scales makes its own choice.
const MOST_WORK_FOR_LLVM_TIES: usize = 500_000;

/// Finds the cheapest flow from the entry to the exits, then joins to the entry any loop that
/// circulates on its own, and splits flow evenly where no sample says otherwise.
///
/// Blocks that cannot be reached, or cannot reach a block without successors, count zero.
pub fn infer(graph: &Graph, costs: &Costs) -> Counts {
    let region = Region::new(graph, |cfg| cfg.dead_ends().collect());
    let weight = |block: usize| graph.weight(block as u32).unwrap_or(0);
    let sampled = region.blocks().filter(|&block| weight(block) > 0).count();
    if sampled == 0 || region.cfg.edges.is_empty() {
        let live_weight = |block| if region.live[block] { weight(block) } else { 0 };
        let flow = Flow {
            blocks: (0..region.cfg.blocks()).map(live_weight).collect(),
            edges: vec![0; region.cfg.edges.len()],
        };
        return Counts::conserved(graph, &region.cfg, flow);
    }
    let like_llvm = sampled * region.cfg.blocks() <= MOST_WORK_FOR_LLVM_TIES;
    let mut flow = cheapest_flow(graph, &region, costs, like_llvm);
    if like_llvm {
        islands::join_one_by_one(&region, &mut flow);
    } else {
        islands::join_together(&region, &mut flow);
    }
    rebalance::even_out(graph, &region.cfg, &mut flow);
    Counts::conserved(graph, &region.cfg, flow)
}

pub(crate) fn cheapest_flow(
    graph: &Graph,
    region: &Region,
    costs: &Costs,
    like_llvm: bool,
) -> Flow {
    let network = match like_llvm {
        true => Network::full(region),
        false => Network::compact(region),
    };
    let mut prices = vec![Price::default(); network.ends.len()];
    for (block, arc) in network.block_arcs.iter().enumerate() {
        if let &Some(arc) = arc {
            prices[arc] = costs.price(graph, block);
        }
    }
    for (edge, &arc) in region.cfg.edges.iter().zip(&network.edge_arcs) {
        if edge.unlikely {
            prices[arc].below += i64::from(costs.unlikely);
            prices[arc].above += i64::from(costs.unlikely);
        }
    }
    let mut flow = network.flow(&match like_llvm {
        true => solve::evenly(&network, &prices),
        false => solve::at_scale(&network, &prices),
    });
    // Nothing speaks for a block without samples running in a circle.
    for (edge, count) in region.cfg.edges.iter().zip(&mut flow.edges) {
        if edge.from == edge.to && graph.weight(edge.from as u32).is_none() {
            flow.blocks[edge.from] -= std::mem::take(count);
        }
    }
    flow
}
