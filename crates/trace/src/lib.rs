//! perf.data and perf script, in and out.

pub mod write;
