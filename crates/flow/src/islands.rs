//! Joining islands: loops that carry flow although none enters them.
//!
//! A compiler derives frequencies from the entry count and the branch probabilities, so it would
//! take an island for dead code. One unit of flow is sent through each, from the entry to an exit,
//! along the path that disturbs the probabilities least.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::cfg::{Direction, ENTRY};
use crate::counts::Flow;
use crate::network::Region;

/// Joins the islands as LLVM does, searching the graph anew for each.
pub(crate) fn join_one_by_one(region: &Region, flow: &mut Flow) {
    let cfg = &region.cfg;
    let mut joined = mainland(region, flow);
    for island in 0..cfg.blocks() {
        if joined[island] || flow.blocks[island] == 0 {
            continue;
        }
        let path_from = |start, is_goal: &dyn Fn(usize) -> bool| {
            let tree = Paths::search(region, flow, &[start], Direction::Forward, is_goal);
            let goal = tree.order.last().copied().unwrap_or(start);
            tree.steps_from(goal).map(|s| s.edge).collect::<Vec<_>>()
        };
        let mut path = path_from(ENTRY, &|block| block == island);
        path.extend(path_from(island, &|block| region.is_exit[block]));
        flow.blocks[ENTRY] += 1;
        for &edge in &path {
            flow.edges[edge] += 1;
            flow.blocks[cfg.edges[edge].to] += 1;
        }
        let on_path = path.iter().map(|&edge| cfg.edges[edge].to);
        cfg.flood(
            on_path,
            Direction::Forward,
            |e| flow.edges[e] > 0,
            &mut joined,
        );
    }
}

/// Joins any number of islands with two searches.
pub(crate) fn join_together(region: &Region, flow: &mut Flow) {
    let cfg = &region.cfg;
    let mut joined = mainland(region, flow);
    if (0..cfg.blocks()).all(|block| joined[block] || flow.blocks[block] == 0) {
        return;
    }
    let exits: Vec<usize> = region.blocks().filter(|&b| region.is_exit[b]).collect();
    let mut trees = [
        (&[ENTRY][..], Direction::Forward),
        (&exits, Direction::Backward),
    ]
    .map(|(roots, direction)| {
        let tree = Paths::search(region, flow, roots, direction, &|_| false);
        (tree, vec![false; cfg.blocks()])
    });
    let mut units = vec![0; cfg.blocks()];
    for island in 0..cfg.blocks() {
        if joined[island] || flow.blocks[island] == 0 {
            continue;
        }
        units[island] = 1;
        let mut on_path = vec![island];
        for (tree, used) in &mut trees {
            let blocks = tree.steps_from(island).map(|step| step.block);
            on_path.extend(blocks.take_while(|&block| !std::mem::replace(&mut used[block], true)));
        }
        cfg.flood(
            on_path,
            Direction::Forward,
            |e| flow.edges[e] > 0,
            &mut joined,
        );
    }
    for (tree, _) in &trees {
        let mut passing = units.clone();
        for &block in tree.order.iter().rev() {
            if let Some(step) = tree.steps[block] {
                passing[step.block] += passing[block];
                flow.edges[step.edge] += passing[block];
                flow.blocks[step.block] += passing[block];
            }
        }
    }
    for (count, unit) in flow.blocks.iter_mut().zip(units) {
        *count += unit;
    }
}

/// Which blocks the flow from the entry reaches.
fn mainland(region: &Region, flow: &Flow) -> Vec<bool> {
    let mut reached = vec![false; region.cfg.blocks()];
    let taken = |edge: usize| flow.edges[edge] > 0;
    (region.cfg).flood([ENTRY], Direction::Forward, taken, &mut reached);
    reached
}

/// One step towards a root.
#[derive(Clone, Copy)]
struct Step {
    edge: usize,
    block: usize,
}

/// A tree of the least disturbing paths.
struct Paths {
    /// The blocks reached, nearest first.
    order: Vec<usize>,
    steps: Vec<Option<Step>>,
}

impl Paths {
    /// Dijkstra's algorithm, up to the first goal.
    fn search(
        region: &Region,
        flow: &Flow,
        roots: &[usize],
        direction: Direction,
        is_goal: &dyn Fn(usize) -> bool,
    ) -> Self {
        let length = edge_lengths(region, flow);
        let mut distance = vec![u64::MAX; region.cfg.blocks()];
        let mut steps = vec![None; region.cfg.blocks()];
        let mut order = Vec::new();
        roots.iter().for_each(|&root| distance[root] = 0);
        let mut queue: BinaryHeap<_> = roots.iter().map(|&root| Reverse((0, root))).collect();
        while let Some(Reverse((so_far, block))) = queue.pop() {
            if so_far > distance[block] {
                continue;
            }
            order.push(block);
            if is_goal(block) {
                break;
            }
            region.cfg.for_neighbours(block, direction, |edge, next| {
                let further = so_far + length(edge);
                if further < distance[next] {
                    distance[next] = further;
                    steps[next] = Some(Step { edge, block });
                    queue.push(Reverse((further, next)));
                }
            });
        }
        Self { order, steps }
    }

    fn steps_from(&self, block: usize) -> impl Iterator<Item = Step> {
        std::iter::successors(self.steps[block], |step| self.steps[step.block])
    }
}

/// Lengths that avoid unlikely edges first, edges without flow next, and then edges whose flow one
/// more unit would change most. The numbers are LLVM's.
fn edge_lengths(region: &Region, flow: &Flow) -> impl Fn(usize) -> u64 {
    const UNLIKELY: u64 = 1 << 30;
    const SMALLEST_UNIT: u64 = 10_000;
    let longest_path = 2 * (region.blocks().count() as u64 + 1);
    let unit = (flow.blocks[ENTRY].min(UNLIKELY / longest_path)).max(SMALLEST_UNIT);
    move |edge| match flow.edges[edge] {
        _ if region.cfg.edges[edge].unlikely => UNLIKELY.max(unit * longest_path),
        0 => unit * longest_path,
        count => unit + unit / count,
    }
}
