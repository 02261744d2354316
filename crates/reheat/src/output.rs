//! Replacing output files atomically.
