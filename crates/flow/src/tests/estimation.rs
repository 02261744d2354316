use super::checker::{is_connected, is_conserved};
use super::{graph, random_graph};
use crate::cfg::Cfg;
use crate::{Graph, Successor, estimate};

#[test]
fn the_flow_is_conserved_and_connected() {
    for seed in 0..1500 {
        let graph = random_graph(seed, if seed % 50 == 0 { 300 } else { 30 });
        let (counts, exits) = (estimate(&graph, seed % 3 * 50), Cfg::new(&graph).exits());
        let may_leave = |block| exits.contains(&(block as usize));
        assert!(is_conserved(&graph, &counts, may_leave), "seed {seed}");
        assert!(is_connected(&graph, &counts), "seed {seed}");
    }
}

fn is_near(counts: &[u64], expected: &[u64]) -> bool {
    let near = |(count, expected): (&u64, &u64)| count.abs_diff(*expected) <= expected / 50;
    counts.iter().zip(expected).all(near)
}

#[test]
fn samples_that_agree_are_kept_and_one_that_is_far_off_is_outvoted() {
    let [all, most] = [Some(100_000), Some(90_000)];
    for join in [all, Some(25_000), Some(400_000)] {
        let blocks: [(_, &[u32]); 6] = [
            (all, &[1, 2]),
            (most, &[3]),
            (Some(10_000), &[3]),
            (join, &[4]),
            (all, &[5]),
            (all, &[]),
        ];
        let counts = estimate(&graph(&blocks), 100_000);
        assert!(
            is_near(counts.successors(0), &[90_000, 10_000]),
            "{counts:?}"
        );
    }
}

#[test]
fn the_odds_split_what_the_samples_leave_open() {
    let mut graph = Graph::default();
    let way = |block, odds| Successor {
        odds,
        ..Successor::to(block)
    };
    let unwind = Successor {
        unlikely: true,
        ..way(3, 1)
    };
    graph.push_block(Some(8_000_000), [way(1, 3), way(2, 1), unwind, way(4, 1)]);
    for weight in [None, None, None, Some(0)] {
        graph.push_block(weight, []);
    }
    let counts = estimate(&graph, 0);
    assert!(
        is_near(counts.successors(0), &[6_000_000, 2_000_000, 0, 0]),
        "{counts:?}"
    );
}

#[test]
fn a_loop_that_never_ends_is_counted() {
    let blocks: [(_, &[u32]); 4] = [
        (Some(0), &[1]),
        (Some(1000), &[2, 3]),
        (Some(700), &[1]),
        (None, &[1]),
    ];
    let counts = estimate(&graph(&blocks), 0);
    assert!(is_near(counts.successors(1), &[700, 300]), "{counts:?}");
    assert_eq!(counts.entry(), Some(1));
}

#[test]
fn the_largest_counts_do_not_overflow() {
    let most = Some(u64::MAX);
    let graph = graph(&[(most, &[1]), (None, &[1, 2]), (most, &[1, 3]), (most, &[])]);
    let counts = estimate(&graph, u64::MAX);
    assert!(is_conserved(&graph, &counts, |block| block == 3) && counts.block(3) > 1 << 50);
}
