//! The graph as the algorithms see it: parallel edges merged, and walkable in both directions.

use std::ops::Range;

use crate::graph::{Graph, slots};
use crate::groups::Groups;

pub(crate) const ENTRY: usize = 0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) unlikely: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

pub(crate) struct Cfg {
    /// Grouped by source, each group in the terminator's order.
    pub(crate) edges: Vec<Edge>,
    outgoing_ends: Vec<u32>,
    incoming: Groups,
    /// The edge that each of the graph's successors became, if it was kept.
    pub(crate) edge_of_successor: Vec<Option<u32>>,
}

impl Cfg {
    pub(crate) fn new(graph: &Graph) -> Self {
        Self::among(graph, |_| true)
    }

    /// The edges between the blocks that `keep` accepts. The other blocks stay, without edges.
    pub(crate) fn among(graph: &Graph, keep: impl Fn(usize) -> bool) -> Self {
        let blocks = graph.blocks().len();
        let successors = graph.ends().last().map_or(0, |&end| end as usize);
        let mut edges: Vec<Edge> = Vec::with_capacity(successors);
        let mut edge_of_successor = Vec::with_capacity(successors);
        let mut outgoing_ends = Vec::with_capacity(blocks);
        let mut latest_edge_to = vec![u32::MAX; blocks];
        for from in 0..blocks {
            for successor in graph.successors(from as u32) {
                let to = successor.block as usize;
                assert!(to != ENTRY, "an edge leads to the entry block");
                if !keep(from) || !keep(to) {
                    edge_of_successor.push(None);
                    continue;
                }
                let unlikely = successor.unlikely;
                match edges.get_mut(latest_edge_to[to] as usize) {
                    Some(edge) if edge.from == from => edge.unlikely &= unlikely,
                    _ => {
                        latest_edge_to[to] = edges.len() as u32;
                        edges.push(Edge { from, to, unlikely });
                    }
                }
                edge_of_successor.push(Some(latest_edge_to[to]));
            }
            outgoing_ends.push(edges.len() as u32);
        }
        let targets = edges.iter().map(|edge| edge.to as u32);
        Self {
            incoming: Groups::new(blocks, targets.zip(0..)),
            edges,
            outgoing_ends,
            edge_of_successor,
        }
    }

    pub(crate) fn blocks(&self) -> usize {
        self.outgoing_ends.len()
    }

    pub(crate) fn outgoing(&self, block: usize) -> Range<usize> {
        slots(&self.outgoing_ends, block as u32)
    }

    pub(crate) fn incoming(&self, block: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.incoming.of(block).iter().map(|&edge| edge as usize)
    }

    pub(crate) fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.outgoing(block).map(|edge| self.edges[edge].to)
    }

    pub(crate) fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.incoming(block).map(|edge| self.edges[edge].from)
    }

    /// Calls `visit` with each edge on one side of `block`, and the block at its other end.
    pub(crate) fn for_neighbours(
        &self,
        block: usize,
        direction: Direction,
        mut visit: impl FnMut(usize, usize),
    ) {
        match direction {
            Direction::Forward => (self.outgoing(block)).for_each(|e| visit(e, self.edges[e].to)),
            Direction::Backward => {
                (self.incoming(block)).for_each(|e| visit(e, self.edges[e].from))
            }
        }
    }

    /// Marks every unmarked block that `starts` reach over the edges that `open` accepts.
    pub(crate) fn flood(
        &self,
        starts: impl IntoIterator<Item = usize>,
        direction: Direction,
        open: impl Fn(usize) -> bool,
        marked: &mut [bool],
    ) {
        let mut pending: Vec<usize> = starts.into_iter().collect();
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut marked[block], true) {
                self.for_neighbours(block, direction, |edge, next| {
                    if open(edge) && !marked[next] {
                        pending.push(next);
                    }
                });
            }
        }
    }

    /// Which blocks `starts` reach.
    pub(crate) fn reached(
        &self,
        starts: impl IntoIterator<Item = usize>,
        direction: Direction,
    ) -> Vec<bool> {
        let mut marked = vec![false; self.blocks()];
        self.flood(starts, direction, |_| true, &mut marked);
        marked
    }

    /// The blocks without successors.
    pub(crate) fn dead_ends(&self) -> impl Iterator<Item = usize> {
        (0..self.blocks()).filter(|&block| self.outgoing(block).is_empty())
    }

    /// Blocks that every block can reach at least one of: the dead ends, and for each endless loop
    /// the block that LLVM's post-dominator tree treats as its exit.
    pub(crate) fn exits(&self) -> Vec<usize> {
        let mut exits: Vec<usize> = self.dead_ends().collect();
        let mut leaves = self.reached(exits.iter().copied(), Direction::Backward);
        let mut stand_ins = Vec::new();
        for block in 0..self.blocks() {
            if !leaves[block] {
                let furthest = self.furthest_from(block, &mut leaves);
                self.flood([furthest], Direction::Backward, |_| true, &mut leaves);
                stand_ins.push(furthest);
            }
        }
        // A stand-in can reach only later ones, and is not needed if it does.
        leaves.fill(false);
        for &block in stand_ins.iter().rev() {
            if !leaves[block] {
                exits.push(block);
            }
            self.flood([block], Direction::Backward, |_| true, &mut leaves);
        }
        exits
    }

    /// The last block found by a depth-first search from `start` that avoids `blocked` and prefers
    /// successors late in the layout.
    fn furthest_from(&self, start: usize, blocked: &mut [bool]) -> usize {
        let mut found = Vec::new();
        let mut pending = vec![start];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut blocked[block], true) {
                found.push(block);
                let first_new = pending.len();
                pending.extend(self.successors(block));
                pending[first_new..].sort_unstable();
            }
        }
        found.iter().for_each(|&block| blocked[block] = false);
        found.last().copied().unwrap_or(start)
    }
}
