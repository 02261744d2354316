use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::CycleOrder::{LeastBackward, SpanningTree, Unsorted};
use super::*;

fn graph(functions: usize, calls: impl IntoIterator<Item = (u32, u32, u64)>) -> CallGraph {
    let call = |(caller, callee, weight)| Call {
        caller,
        callee,
        weight,
    };
    CallGraph::new(functions, calls.into_iter().map(call).collect())
}

fn graphs(most_functions: u32) -> impl Strategy<Value = CallGraph> {
    (1..=most_functions).prop_flat_map(|n| {
        let weight = prop_oneof![0..4u64, 0..1000u64, Just(u64::MAX)];
        prop::collection::vec((0..n, 0..n, weight), 0..4 * n as usize)
            .prop_map(move |calls| graph(n as usize, calls))
    })
}

fn reaches(graph: &CallGraph, from: u32, to: u32) -> bool {
    let mut found = vec![from];
    let mut next = 0;
    while let Some(&function) = found.get(next) {
        for call in graph.calls_from(function) {
            if !found.contains(&call.callee) {
                found.push(call.callee);
            }
        }
        next += 1;
    }
    found.contains(&to)
}

fn least_by_brute_force(graph: &CallGraph, order: &mut [u32], fixed: usize) -> u128 {
    let choices = (fixed..order.len()).map(|choice| {
        order.swap(fixed, choice);
        let least = least_by_brute_force(graph, order, fixed + 1);
        order.swap(fixed, choice);
        least
    });
    let least = choices.min();
    least.unwrap_or_else(|| graph.backward_weight(order))
}

#[test]
fn the_tree_loses_a_hot_call_that_least_backward_keeps() {
    let cycle = graph(3, [(0, 1, 10), (0, 2, 9), (2, 1, 8), (1, 0, 1)]);
    assert_eq!(cycle.callers_first(SpanningTree), [0, 1, 2]);
    assert_eq!(cycle.callers_first(LeastBackward), [0, 2, 1]);
}

#[test]
fn parallel_calls_are_summed() {
    let cycle = graph(2, [(0, 1, 5), (1, 0, 3), (1, 0, 3)]);
    assert_eq!(cycle.callers_first(Unsorted), [0, 1]);
    assert_eq!(cycle.callers_first(SpanningTree), [1, 0]);
}

#[test]
fn a_long_cycle_needs_no_deep_stack_and_is_cut_at_its_coldest_call() {
    let (n, coldest) = (200_000, 1234);
    let calls = (0..n).map(|f| (f, (f + 1) % n, if f == coldest { 1 } else { 5 }));
    let order = graph(n as usize, calls).callers_first(LeastBackward);
    assert!(order.into_iter().eq((1..=n).map(|f| (f + coldest) % n)));
}

#[test]
fn a_cycle_too_large_to_solve_exactly_still_beats_the_tree() {
    // Copies of the example above, each leading to the next.
    let copies = least_backward::LARGEST_EXACT as u32;
    let calls = (0..copies).flat_map(|copy| {
        let [a, b, c] = [3 * copy, 3 * copy + 1, 3 * copy + 2];
        let next = 3 * ((copy + 1) % copies);
        [(a, b, 10), (a, c, 9), (c, b, 8), (b, next, 1)]
    });
    let cycle = graph(3 * copies as usize, calls);
    let lost = |rule| cycle.backward_weight(&cycle.callers_first(rule));
    assert!(lost(SpanningTree) >= 8 * u128::from(copies));
    assert_eq!(lost(LeastBackward), 1);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn only_calls_inside_a_cycle_point_backwards(graph in graphs(40)) {
        for rule in [Unsorted, SpanningTree, LeastBackward] {
            let order = graph.callers_first(rule);
            prop_assert_eq!(order.len(), graph.functions());
            let places: Vec<_> = (0..order.len() as u32)
                .map(|function| order.iter().position(|&f| f == function).unwrap())
                .collect();
            for call in graph.calls() {
                let forward = places[call.caller as usize] < places[call.callee as usize];
                prop_assert!(forward || reaches(&graph, call.callee, call.caller));
            }
        }
    }

    #[test]
    fn least_backward_is_never_worse_than_the_tree(graph in graphs(60)) {
        let lost = |rule| graph.backward_weight(&graph.callers_first(rule));
        prop_assert!(lost(LeastBackward) <= lost(SpanningTree));
    }

    #[test]
    fn least_backward_is_exact_for_small_cycles(graph in graphs(7)) {
        let mut order = graph.callers_first(LeastBackward);
        let lost = graph.backward_weight(&order);
        prop_assert_eq!(lost, least_by_brute_force(&graph, &mut order, 0));
    }
}
