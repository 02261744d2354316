//! LLVM's order inside a cycle: keep the calls of a maximum spanning tree, and honour those.

use std::cmp::Reverse;

use petgraph::unionfind::UnionFind;

use super::CallGraph;

/// Orders the functions of `cycle`, which is strongly connected and has at least two.
pub(super) fn order(cycle: &CallGraph) -> Vec<u32> {
    let calls = cycle.calls();
    // The sort is stable: equally hot calls keep the order in which LLVM meets them.
    let mut hottest_first: Vec<usize> = (0..calls.len()).collect();
    hottest_first.sort_by_key(|&index| Reverse(calls[index].weight));

    let mut trees = UnionFind::<u32>::new(cycle.functions());
    let mut in_tree = vec![false; calls.len()];
    let mut waiting_for = vec![0u32; cycle.functions()];
    for &index in &hottest_first {
        let call = calls[index];
        if trees.union(call.caller, call.callee) {
            in_tree[index] = true;
            waiting_for[call.callee as usize] += 1;
        }
    }

    // Functions that no call of the tree reaches start, ranked by their hottest call.
    let mut order = Vec::with_capacity(cycle.functions());
    let mut started = vec![false; cycle.functions()];
    for caller in hottest_first.iter().map(|&index| calls[index].caller) {
        if waiting_for[caller as usize] == 0 && !started[caller as usize] {
            started[caller as usize] = true;
            order.push(caller);
        }
    }

    let kept = calls.iter().zip(in_tree).filter(|&(_, kept)| kept);
    let tree = CallGraph::from_grouped(cycle.functions(), kept.map(|(&call, _)| call).collect());
    for next in 0..cycle.functions() {
        for call in tree.calls_from(order[next]) {
            waiting_for[call.callee as usize] -= 1;
            if waiting_for[call.callee as usize] == 0 {
                order.push(call.callee);
            }
        }
    }
    order
}
