//! Checks of a flow that share no code with the solvers.

use crate::{Costs, Counts, Graph};

fn edges<'a>(graph: &'a Graph, counts: &'a Counts) -> impl Iterator<Item = (u32, u32, bool, u64)> {
    graph.blocks().flat_map(|from| {
        let taken = graph.successors(from).iter().zip(counts.successors(from));
        taken.map(move |(to, &count)| (from, to.block, to.unlikely, count))
    })
}

/// What enters each block leaves it, except at the entry and where `may_leave` allows less.
pub(super) fn is_conserved(
    graph: &Graph,
    counts: &Counts,
    may_leave: impl Fn(u32) -> bool,
) -> bool {
    let mut entering = vec![0; graph.blocks().len()];
    entering[0] = counts.block(0);
    for (_, to, _, count) in edges(graph, counts) {
        entering[to as usize] += count;
    }
    graph.blocks().all(|block| {
        let (count, leaving) = (counts.block(block), counts.successors(block).iter().sum());
        entering[block as usize] == count
            && (count == leaving || (count > leaving && may_leave(block)))
    })
}

/// Every block that ran is reached from the entry over edges that were taken.
pub(super) fn is_connected(graph: &Graph, counts: &Counts) -> bool {
    let mut reached = vec![false; graph.blocks().len()];
    reached[0] = true;
    while let Some((_, to, ..)) = edges(graph, counts)
        .find(|&(from, to, _, count)| count > 0 && reached[from as usize] && !reached[to as usize])
    {
        reached[to as usize] = true;
    }
    (graph.blocks()).all(|block| reached[block as usize] || counts.block(block) == 0)
}

/// A conserved flow is cheapest exactly when no cycle of changes by one has a negative cost.
/// Only the blocks that `live` accepts may change.
pub(super) fn is_cheapest(graph: &Graph, counts: &Counts, costs: &Costs, live: &[bool]) -> bool {
    let cost = |block: u32, count: u64| {
        let (weight, lower, raise) = match (block, graph.weight(block)) {
            (_, None) => (0, 0, costs.raise_unknown),
            (0, Some(weight)) => (weight.max(1), costs.lower_entry, costs.raise_entry),
            (_, Some(0)) => (0, 0, costs.raise_zero),
            (_, Some(weight)) => (weight, costs.lower, costs.raise),
        };
        i128::from(weight.abs_diff(count)) * i128::from(if count < weight { lower } else { raise })
    };
    // Block `b` runs from node `2b` to node `2b + 1`, and exits lead back to node 0.
    let mut changes = Vec::new();
    let mut allow = |from: u32, to: u32, count: u64, cost: &dyn Fn(u64) -> i128| {
        changes.push((from as usize, to as usize, cost(count + 1) - cost(count)));
        if count > 0 {
            changes.push((to as usize, from as usize, cost(count - 1) - cost(count)));
        }
    };
    for block in graph.blocks().filter(|&block| live[block as usize]) {
        let count = counts.block(block);
        allow(2 * block, 2 * block + 1, count, &|count| cost(block, count));
        if graph.successors(block).is_empty() {
            allow(2 * block + 1, 0, count, &|_| 0);
        }
    }
    for (from, to, unlikely, count) in edges(graph, counts) {
        let each = i128::from(if unlikely { costs.unlikely } else { 0 });
        allow(2 * from + 1, 2 * to, count, &|n| each * i128::from(n));
    }

    let mut distance = vec![0; 2 * graph.blocks().len()];
    (0..=distance.len()).any(|_| {
        let mut settled = true;
        for &(from, to, cost) in &changes {
            if distance[from] + cost < distance[to] {
                distance[to] = distance[from] + cost;
                settled = false;
            }
        }
        settled
    })
}
