//! Times commands against each other on a noisy machine.
