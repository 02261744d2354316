//! Real programs and their workloads, for tests and benchmarks.
