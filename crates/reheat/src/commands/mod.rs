//! The subcommands of `reheat`, one module each.

pub mod apply;
pub mod diff;
pub mod doctor;
pub mod explain;
pub mod flags;
pub mod generate;
pub mod merge;
pub mod optimize;
pub mod order;
pub mod record;
pub mod report;
pub mod show;
