//! Minimum-cost circulations.

mod augment;
mod even;
mod exact;
mod idle_cycles;
mod interior;
mod laplacian;

pub(crate) use even::evenly;
pub(crate) use laplacian::Laplacian;

use crate::network::Network;

/// The cost of the flow on one arc: convex, with one knee. Flow is never negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Price {
    pub(crate) knee: i64,
    /// The cost of each unit up to the knee. At most `above`.
    pub(crate) below: i64,
    /// The cost of each unit beyond the knee. Not negative.
    pub(crate) above: i64,
}

impl Price {
    /// The largest knee that leaves room to add up one for each of `arcs`, several times over.
    pub(crate) fn largest_knee(arcs: usize) -> u64 {
        (1 << 59) / arcs.max(1) as u64
    }
}

/// A cheapest circulation, in nearly linear time on control-flow graphs.
///
/// Methods that follow paths take quadratic time on long functions, where one unit of flow touches
/// thousands of blocks. So an interior-point method, which moves all flows at once, comes close,
/// and the exact method only finishes.
pub(crate) fn at_scale(network: &Network, prices: &[Price]) -> Vec<i64> {
    let start = interior::approach(network, prices);
    let start = start.unwrap_or_else(|| exact::Guess::at_knees(network, prices));
    let mut flows = exact::finish(network, prices, start);
    idle_cycles::cancel(network, prices, &mut flows);
    flows
}

/// Whole, conserved flows near `flows`: what rounding leaves over goes the shortest way, and avoids
/// arcs that round to zero.
pub(crate) fn round(network: &Network, flows: &[f64]) -> Vec<i64> {
    let largest = Price::largest_knee(flows.len()) as i64;
    let price = |flow: &f64| {
        let knee = (flow.round() as i64).min(largest);
        Price {
            knee,
            below: 0,
            above: i64::from(knee == 0),
        }
    };
    let prices: Vec<Price> = flows.iter().map(price).collect();
    exact::finish(network, &prices, exact::Guess::at_knees(network, &prices))
}
