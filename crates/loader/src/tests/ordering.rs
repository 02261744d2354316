//! A callee that goes first takes its contexts for itself, and its caller finds none to inline.

use super::{llvm, tuned};

const CYCLE: [(&str, &str); 2] = [("a", "1 2:b"), ("b", "1 2:a")];

fn cycle_profile(a_to_b: u64, b_to_a: u64) -> String {
    format!(
        "[a]:9:1\n 1: 9\n[b]:9:1\n 1: 9\n\
         [a:2 @ b]:{a_to_b}:{a_to_b}\n 1: {a_to_b}\n[b:2 @ a]:{b_to_a}:{b_to_a}\n 1: {b_to_a}\n"
    )
}

#[test]
fn the_heavier_edge_of_a_cycle_is_the_one_inlined() {
    for run in [llvm(), tuned()] {
        let mut toy = run.on(&CYCLE, cycle_profile(900, 200));
        assert_eq!([toy.callees("a"), toy.callees("b")], ["a", "a"]);
        let mut toy = run.on(&CYCLE, cycle_profile(200, 900));
        assert_eq!([toy.callees("a"), toy.callees("b")], ["b", "b"]);
    }
}

#[test]
fn an_unsorted_cycle_ignores_its_weights() {
    let run = llvm().with("sort-profiled-scc-member", "false");
    let inlined = [(900, 200), (200, 900)]
        .map(|(there, back)| run.on(&CYCLE, cycle_profile(there, back)).callees("a"));
    assert_eq!(inlined[0], inlined[1]);
}

#[test]
fn only_the_profiled_call_graph_orders_an_indirect_call() {
    let functions = [("caller", "1 2:*"), ("target", "1")];
    let profile = "[caller]:9:1\n 1: 9\n[caller:2 @ target]:500:500\n 1: 500\n";
    assert_eq!(
        llvm()
            .on(&functions, profile)
            .function("target")
            .entry_count,
        None
    );

    let by_code = llvm().with("use-profiled-call-graph", "false");
    assert_eq!(
        by_code
            .on(&functions, profile)
            .function("target")
            .entry_count,
        Some(500)
    );
}

#[test]
fn the_static_call_graph_orders_direct_calls() {
    let functions = [("z", "1"), ("a", "1 2:z")];
    let profile = "[a]:9:1\n 1: 9\n[a:2 @ z]:500:500\n 1: 500\n";
    let by_code = llvm().with("use-profiled-call-graph", "false");
    assert_eq!(by_code.on(&functions, profile).callees("a"), "");
    let by_module = llvm().with("sample-profile-top-down-load", "false");
    assert_eq!(by_module.on(&functions, profile).callees("a"), "z");
}
