//! An order inside a cycle that leaves as little weight as it can on backward calls.
//!
//! This is the minimum feedback arc set problem, which is NP-hard: small cycles are solved exactly,
//! large ones by improving two cheap orders and taking the better.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{CallGraph, spanning_tree};

/// The exact method takes `n * 2^n` steps.
pub(super) const LARGEST_EXACT: usize = 12;
/// Nearly all of the gain comes in the first few rounds; a limit keeps the time linear.
const IMPROVEMENT_ROUNDS: usize = 8;

/// Orders the functions of `cycle`, which is strongly connected and has at least two.
pub(super) fn order(cycle: &CallGraph) -> Vec<u32> {
    let tree = spanning_tree::order(cycle);
    let reversed = cycle.reversed();
    let (tree, other) = if cycle.functions() <= LARGEST_EXACT {
        (tree, exact(cycle))
    } else {
        let improve = |order| improve(cycle, &reversed, order);
        (improve(tree), improve(greedy(cycle, &reversed)))
    };
    std::cmp::min_by_key(tree, other, |order| cycle.backward_weight(order))
}

/// Finds the cheapest way to order each subset of the functions, from the subsets one smaller.
fn exact(cycle: &CallGraph) -> Vec<u32> {
    let everyone = (1usize << cycle.functions()) - 1;
    // For each subset: its least backward weight, and who comes last to achieve it.
    let mut best = vec![(0u128, 0u32); everyone + 1];
    for subset in 1..=everyone {
        best[subset] = (u128::MAX, 0);
        let mut candidates = subset;
        while candidates != 0 {
            let last = candidates.trailing_zeros();
            candidates &= candidates - 1;
            let earlier = subset ^ (1 << last);
            let backward: u128 = (cycle.calls_from(last).iter())
                .filter(|call| earlier & (1 << call.callee) != 0)
                .map(|call| u128::from(call.weight))
                .sum();
            best[subset] = best[subset].min((best[earlier].0 + backward, last));
        }
    }
    let mut order = Vec::with_capacity(cycle.functions());
    let mut subset = everyone;
    while subset != 0 {
        order.push(best[subset].1);
        subset ^= 1 << best[subset].1;
    }
    order.reverse();
    order
}

/// The weight of the calls that a function makes and receives, among those not yet placed.
#[derive(Clone, Copy, Default)]
struct Traffic {
    made: i128,
    received: i128,
}

impl Traffic {
    /// A function with calls in one direction only can be placed at no cost.
    fn priority(self) -> i128 {
        match self.made.min(self.received) {
            0 => i128::MAX,
            _ => self.made - self.received,
        }
    }
}

/// The heuristic of Eades, Lin and Smyth: peel off functions that cost nothing to put first or
/// last, and when there is none, put first the one that calls most and is called least.
fn greedy(cycle: &CallGraph, reversed: &CallGraph) -> Vec<u32> {
    let mut traffic = vec![Traffic::default(); cycle.functions()];
    for call in cycle.calls().iter().filter(|c| c.caller != c.callee) {
        traffic[call.caller as usize].made += i128::from(call.weight);
        traffic[call.callee as usize].received += i128::from(call.weight);
    }
    let entry = |function: u32, traffic: &Traffic| (traffic.priority(), Reverse(function));
    let mut queue: BinaryHeap<_> = (0..).zip(&traffic).map(|(f, t)| entry(f, t)).collect();
    let mut placed = vec![false; cycle.functions()];
    let (mut front, mut back) = (Vec::new(), Vec::new());
    while let Some((priority, Reverse(function))) = queue.pop() {
        let own = traffic[function as usize];
        if placed[function as usize] || priority != own.priority() {
            continue;
        }
        placed[function as usize] = true;
        if own.made == 0 && own.received != 0 {
            back.push(function);
        } else {
            front.push(function);
        }
        for call in cycle.calls_from(function) {
            let callee = &mut traffic[call.callee as usize];
            callee.received -= i128::from(call.weight);
            queue.push(entry(call.callee, callee));
        }
        for call in reversed.calls_from(function) {
            let caller = &mut traffic[call.callee as usize];
            caller.made -= i128::from(call.weight);
            queue.push(entry(call.callee, caller));
        }
    }
    front.extend(back.iter().rev());
    front
}

/// Moves each function in turn to its best place among its callers and callees.
///
/// Places are numbers with wide gaps between them, so that a move shifts nobody else.
fn improve(cycle: &CallGraph, reversed: &CallGraph, mut order: Vec<u32>) -> Vec<u32> {
    const GAP: u64 = 1 << 31;
    let mut place = vec![0; order.len()];
    // For each neighbour: its place, and what it adds to the backward weight to come after it.
    let mut neighbours: Vec<(u64, i128)> = Vec::new();
    for _ in 0..IMPROVEMENT_ROUNDS {
        for (rank, &function) in (1..).zip(&order) {
            place[function as usize] = rank * GAP;
        }
        let mut moved = false;
        for &function in &order {
            neighbours.clear();
            for (graph, sign) in [(cycle, 1), (reversed, -1)] {
                let others = graph.calls_from(function).iter();
                neighbours.extend(
                    others
                        .filter(|call| call.callee != function)
                        .map(|call| (place[call.callee as usize], sign * i128::from(call.weight))),
                );
            }
            neighbours.sort_unstable();
            if let Some(better) = better_place(place[function as usize], &neighbours) {
                place[function as usize] = better;
                moved = true;
            }
        }
        if !moved {
            break;
        }
        order.sort_by_key(|&function| place[function as usize]);
    }
    order
}

/// A free place that costs less than `current`, given the sorted `neighbours`.
fn better_place(current: u64, neighbours: &[(u64, i128)]) -> Option<u64> {
    let passed = neighbours.iter().take_while(|&&(place, _)| place < current);
    let mut least: i128 = passed.map(|&(_, change)| change).sum();
    let mut best = None;
    let (mut cost, mut gap_start) = (0, 0);
    for &(gap_end, change) in neighbours.iter().chain(&[(u64::MAX, 0)]) {
        if cost < least && gap_end - gap_start > 1 {
            least = cost;
            best = Some(gap_start.midpoint(gap_end));
        }
        cost += change;
        gap_start = gap_end;
    }
    best
}
