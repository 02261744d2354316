//! Every decision of the sample profile loader, free of any compiler.

pub mod order;
mod policy;
pub mod queue;
pub mod stale;

pub use policy::Policy;
