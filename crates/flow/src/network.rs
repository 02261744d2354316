//! A control-flow graph as a circulation, in which every block is an arc.

use petgraph::unionfind::UnionFind;

use crate::Graph;
use crate::cfg::{Cfg, Direction, ENTRY};
use crate::counts::Flow;

/// The part of a graph that flow can cross: the blocks on a path from the entry to an exit.
pub(crate) struct Region {
    pub(crate) cfg: Cfg,
    pub(crate) live: Vec<bool>,
    pub(crate) is_exit: Vec<bool>,
}

impl Region {
    /// `exits` picks the blocks where flow may leave.
    pub(crate) fn new(graph: &Graph, exits: impl FnOnce(&Cfg) -> Vec<usize>) -> Self {
        let mut cfg = Cfg::new(graph);
        let exits = exits(&cfg);
        let mut live = cfg.reached([ENTRY], Direction::Forward);
        let leaves = cfg.reached(exits.iter().copied(), Direction::Backward);
        for (live, leaves) in live.iter_mut().zip(leaves) {
            *live &= leaves;
        }
        if live.contains(&false) {
            cfg = Cfg::among(graph, |block| live[block]);
        }
        let mut is_exit = vec![false; cfg.blocks()];
        for exit in exits {
            is_exit[exit] = live[exit];
        }
        Self { cfg, live, is_exit }
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = usize> {
        (0..self.cfg.blocks()).filter(|&block| self.live[block])
    }
}

/// Arcs between nodes at which flow is conserved, and what each stands for.
pub(crate) struct Network {
    pub(crate) nodes: usize,
    /// The tail and head of each arc.
    pub(crate) ends: Vec<(usize, usize)>,
    /// The arc that carries each live block's flow.
    pub(crate) block_arcs: Vec<Option<usize>>,
    /// The arc that carries each edge's flow.
    pub(crate) edge_arcs: Vec<usize>,
}

fn top(block: usize) -> usize {
    2 * block
}

fn bottom(block: usize) -> usize {
    2 * block + 1
}

impl Network {
    /// An arc for every block and every edge, in the order in which LLVM adds them.
    pub(crate) fn full(region: &Region) -> Self {
        let (before, after) = (top(region.cfg.blocks()), bottom(region.cfg.blocks()));
        let mut network = Self::empty(region, after + 1);
        for block in region.blocks() {
            if block == ENTRY {
                network.add(before, top(block));
            }
            if region.is_exit[block] {
                network.add(bottom(block), after);
            }
            network.block_arcs[block] = Some(network.add(top(block), bottom(block)));
        }
        for edge in &region.cfg.edges {
            let arc = network.add(bottom(edge.from), top(edge.to));
            network.edge_arcs.push(arc);
        }
        network.add(after, before);
        network
    }

    /// Half the size: an edge that is the only way out of a block, or into one, shares its arc.
    pub(crate) fn compact(region: &Region) -> Self {
        let cfg = &region.cfg;
        let sharer = |edge: usize| {
            let (from, to) = (cfg.edges[edge].from, cfg.edges[edge].to);
            let only_way_out = cfg.outgoing(from).len() == 1 && !region.is_exit[from];
            let only_way_in = cfg.incoming(to).len() == 1;
            (only_way_in.then_some(to)).or(only_way_out.then_some(from))
        };
        let mut joined = UnionFind::<usize>::new(2 * cfg.blocks());
        for (index, edge) in cfg.edges.iter().enumerate() {
            if sharer(index).is_some() {
                joined.union(bottom(edge.from), top(edge.to));
            }
        }
        for exit in cfg.dead_ends().filter(|&block| region.is_exit[block]) {
            joined.union(bottom(exit), top(ENTRY));
        }

        let mut network = Self::empty(region, 0);
        let mut numbers = vec![None; 2 * cfg.blocks()];
        let mut add = |network: &mut Self, ends: [usize; 2]| {
            let [tail, head] = ends.map(|end| {
                *numbers[joined.find_mut(end)].get_or_insert_with(|| {
                    network.nodes += 1;
                    network.nodes - 1
                })
            });
            network.add(tail, head)
        };
        for block in region.blocks() {
            network.block_arcs[block] = Some(add(&mut network, [top(block), bottom(block)]));
            if region.is_exit[block] && !cfg.outgoing(block).is_empty() {
                add(&mut network, [bottom(block), top(ENTRY)]);
            }
        }
        for (index, edge) in cfg.edges.iter().enumerate() {
            let shared = sharer(index).and_then(|block| network.block_arcs[block]);
            let arc =
                shared.unwrap_or_else(|| add(&mut network, [bottom(edge.from), top(edge.to)]));
            network.edge_arcs.push(arc);
        }
        network
    }

    fn empty(region: &Region, nodes: usize) -> Self {
        let (blocks, edges) = (region.cfg.blocks(), region.cfg.edges.len());
        Self {
            nodes,
            ends: Vec::with_capacity(blocks + edges + 4),
            block_arcs: vec![None; blocks],
            edge_arcs: Vec::with_capacity(edges),
        }
    }

    fn add(&mut self, tail: usize, head: usize) -> usize {
        self.ends.push((tail, head));
        self.ends.len() - 1
    }

    /// Reads the flow on the arcs back as flow on blocks and edges.
    pub(crate) fn flow(&self, arcs: &[i64]) -> Flow {
        let on = |arc: usize| arcs[arc].unsigned_abs();
        Flow {
            blocks: self.block_arcs.iter().map(|a| a.map_or(0, on)).collect(),
            edges: self.edge_arcs.iter().copied().map(on).collect(),
        }
    }
}
