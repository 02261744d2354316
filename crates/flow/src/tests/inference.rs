use super::checker::{is_cheapest, is_connected, is_conserved};
use super::{graph, random_graph};
use crate::infer::cheapest_flow;
use crate::network::Region;
use crate::{Costs, Counts, Graph, Successor, infer, islands};

fn is_sound(graph: &Graph, counts: &Counts) -> bool {
    is_conserved(graph, counts, |block| graph.successors(block).is_empty())
        && is_connected(graph, counts)
}

#[test]
fn both_solvers_find_a_cheapest_flow_and_it_ends_up_connected() {
    let costs = &Costs::LLVM;
    for seed in 0..1500 {
        let graph = random_graph(seed, if seed % 50 == 0 { 300 } else { 30 });
        let region = Region::new(&graph, |cfg| cfg.dead_ends().collect());
        let [small, large] = [true, false].map(|like_llvm| {
            let flow = cheapest_flow(&graph, &region, costs, like_llvm);
            Counts::conserved(&graph, &region.cfg, flow)
        });
        for counts in [&small, &large] {
            let is_exit = |block| graph.successors(block).is_empty();
            assert!(is_conserved(&graph, counts, is_exit), "seed {seed}");
            assert!(
                is_cheapest(&graph, counts, costs, &region.live),
                "seed {seed}"
            );
        }
        assert_eq!(costs.of(&graph, &small), costs.of(&graph, &large));

        assert!(is_sound(&graph, &infer(&graph, costs)), "seed {seed}");
        let mut flow = cheapest_flow(&graph, &region, costs, false);
        islands::join_together(&region, &mut flow);
        let joined = Counts::conserved(&graph, &region.cfg, flow);
        assert!(is_sound(&graph, &joined), "seed {seed}");
    }
}

#[test]
fn the_checker_rejects_what_is_wrong() {
    let diamond = |left| graph(&[(Some(10), &[1, 2]), (left, &[3]), (None, &[3]), (None, &[])]);
    let for_other_samples = infer(&diamond(Some(3)), &Costs::LLVM);
    let live = [true; 4];
    assert!(!is_cheapest(
        &diamond(Some(4)),
        &for_other_samples,
        &Costs::LLVM,
        &live
    ));

    let island = graph(&[(None, &[1]), (Some(50), &[1, 2]), (Some(0), &[])]);
    let region = Region::new(&island, |cfg| cfg.dead_ends().collect());
    let flow = cheapest_flow(&island, &region, &Costs::LLVM, true);
    assert!(!is_connected(
        &island,
        &Counts::conserved(&island, &region.cfg, flow)
    ));

    let leaky = graph(&[(Some(9), &[1, 2]), (Some(1), &[]), (Some(1), &[])]);
    assert!(!is_sound(&leaky, &crate::propagate(&leaky, 9, 100)));
}

#[test]
fn an_island_is_joined_by_one_unit() {
    let island = graph(&[(None, &[1]), (Some(50), &[1, 2]), (Some(0), &[])]);
    let counts = infer(&island, &Costs::LLVM);
    assert_eq!(
        (counts.entry(), counts.successors(1)),
        (Some(1), &[50, 1][..])
    );
}

#[test]
fn unlikely_edges_are_avoided() {
    let mut graph = Graph::default();
    let unwind = Successor {
        unlikely: true,
        ..Successor::to(2)
    };
    graph.push_block(Some(100), [Successor::to(1), unwind]);
    graph.push_block(Some(60), []);
    graph.push_block(Some(40), []);
    assert_eq!(infer(&graph, &Costs::LLVM).successors(0)[1], 0);
}

#[test]
fn a_long_function_gets_no_flow_round_loops_without_samples() {
    let loops = 1000;
    let mut graph = Graph::default();
    for first in (0..3 * loops).step_by(3) {
        graph.push_block(Some(500), [Successor::to(first + 1)]);
        graph.push_block(None, [first + 2, first + 3].map(Successor::to));
        graph.push_block(None, [Successor::to(first + 1)]);
    }
    graph.push_block(Some(500), []);
    let counts = infer(&graph, &Costs::LLVM);
    assert!((0..loops).all(|n| counts.successors(3 * n + 1) == [0, 500]));
}

#[test]
fn the_largest_counts_keep_their_odds() {
    let (most, quarter) = (Some(u64::MAX), Some(1 << 55));
    let graph = graph(&[(None, &[1, 2]), (most, &[]), (quarter, &[])]);
    let counts = infer(&graph, &Costs::LLVM);
    let weights: Vec<u32> = counts.branch_weights(0).unwrap().collect();
    assert!(weights[0] / 4 > weights[1] && weights[1] > 0, "{weights:?}");
}
