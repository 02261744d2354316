//! Block and edge counts for a control-flow graph, from noisy samples.
//!
//! Samples give some blocks a weight, and the weights contradict each other. There are three ways
//! to turn them into [`Counts`]:
//!
//! - [`propagate`] applies LLVM's local rules until they settle;
//! - [`infer`] finds the conserved flow that is cheapest under linear [`Costs`];
//! - [`estimate`] finds the conserved flow that the samples make most likely.
//!
//! ```
//! use reheat_flow::{Costs, Graph, Successor, infer};
//!
//! let mut graph = Graph::default();
//! graph.push_block(Some(100), [Successor::to(1), Successor::to(2)]);
//! graph.push_block(Some(70), [Successor::to(3)]);
//! graph.push_block(None, [Successor::to(3)]);
//! graph.push_block(Some(100), []);
//!
//! let counts = infer(&graph, &Costs::LLVM);
//! assert_eq!(counts.successors(0), [70, 30]);
//! ```

mod cfg;
mod counts;
mod estimate;
mod graph;
mod groups;
mod infer;
mod islands;
mod network;
mod propagate;
mod solve;
#[cfg(test)]
mod tests;

pub use counts::Counts;
pub use estimate::estimate;
pub use graph::{Graph, Successor};
pub use infer::{Costs, infer};
pub use propagate::{MAX_SWEEPS, propagate};
