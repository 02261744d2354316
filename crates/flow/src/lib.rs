//! Block and edge counts for a control-flow graph, from noisy samples.
