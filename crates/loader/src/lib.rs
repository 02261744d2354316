//! Every decision of the sample profile loader, free of any compiler.
//!
//! [`load`] takes the functions of a module callers first. In each it inlines the calls that the
//! profile shows to be worth it, promoting indirect ones on the way, hands the samples of the
//! other calls on to their callees, and turns what is left into counts for blocks and edges.
//! It sees the module only through [`compiler::Compiler`]. Later, [`split::cold_blocks`] decides
//! which machine code leaves its function.

pub mod compiler;
pub mod coverage;
pub mod hot_code;
mod hotness;
pub mod journal;
mod knobs;
mod module;
mod open;
mod options;
pub mod order;
mod policy;
mod prepare;
pub mod queue;
mod samples;
mod schedule;
mod settings;
pub mod split;
pub mod stale;
mod symbols;
#[cfg(test)]
mod tests;

pub use knobs::{KNOBS, Knob, KnobError};
pub use module::{LoadError, load};
pub use options::Options;
pub use policy::Policy;
pub use settings::Settings;
