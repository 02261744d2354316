//! One case for each refinement of the basic rule. Each comment says what it would be without.

use super::graph;
use crate::{Counts, MAX_SWEEPS, propagate};

fn counts(head_samples: u64, blocks: &[(Option<u64>, &[u32])]) -> Counts {
    propagate(&graph(blocks), head_samples, MAX_SWEEPS)
}

fn weights(counts: &Counts, block: u32) -> Vec<u32> {
    counts.branch_weights(block).into_iter().flatten().collect()
}

#[test]
fn one_sampled_block_speaks_for_its_class() {
    // The entry has no samples, so nothing could be subtracted from it.
    let diamond = counts(
        99,
        &[
            (None, &[1, 2]),
            (Some(30), &[3]),
            (None, &[3]),
            (Some(1), &[]),
        ],
    );
    assert_eq!(diamond.successors(0), [30, 70]);
    // And block 3 would keep its 1.
    assert_eq!(diamond.block(3), 100);
}

#[test]
fn one_is_added_to_the_entry_and_to_each_weight() {
    let fork = counts(0, &[(Some(0), &[1, 2]), (Some(0), &[]), (None, &[])]);
    assert_eq!((fork.block(0), weights(&fork, 0)), (1, vec![1, 2]));
}

#[test]
fn an_edge_is_capped_by_the_block_at_its_other_end() {
    // The entry has 90 left for block 2, which ran 20 times.
    let fork = counts(
        99,
        &[
            (Some(1), &[1]),
            (Some(1), &[2, 3]),
            (Some(20), &[]),
            (Some(10), &[]),
            (None, &[2]),
        ],
    );
    assert_eq!(fork.successors(1), [20, 10]);
}

#[test]
fn the_edges_of_a_zero_block_are_zero() {
    // Blocks 1 and 2 both lead to 3 and 4, which leaves two unknown edges on every side.
    let crossing = counts(
        99,
        &[
            (Some(1), &[1, 2]),
            (Some(60), &[3, 4]),
            (Some(40), &[3, 4]),
            (Some(0), &[]),
            (None, &[]),
        ],
    );
    assert_eq!(crossing.successors(1), [0, 60]);
}

#[test]
fn a_loop_header_is_as_heavy_as_its_body() {
    let looped = counts(
        0,
        &[
            (Some(1), &[1]),
            (Some(5), &[2, 3]),
            (Some(80), &[1]),
            (None, &[]),
        ],
    );
    assert_eq!(looped.block(1), 80);
}

/// Block 1 is unknown, and so is everything after it until it adopts the count of its edge.
const UNKNOWN_FORK: &[(Option<u64>, &[u32])] = &[
    (Some(1), &[1, 4]),
    (None, &[2, 3]),
    (Some(25), &[]),
    (None, &[]),
    (Some(40), &[]),
];

#[test]
fn the_third_pass_lets_an_unknown_block_adopt_its_edges() {
    assert_eq!(counts(99, UNKNOWN_FORK).successors(1), [25, 35]);
}

#[test]
fn the_second_pass_derives_the_edges_again() {
    // It repeats the first, sweep for sweep, so it shows only in how soon the third can start.
    let after = |sweeps| {
        propagate(&graph(UNKNOWN_FORK), 99, sweeps)
            .successors(1)
            .to_vec()
    };
    assert_eq!(after(3), [25, 0]);
    assert_eq!(after(6), [25, 0]);
    assert_eq!(after(7), [25, 35]);
}
