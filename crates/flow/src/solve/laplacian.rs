//! Balancing a network of resistors, by sparse Gaussian elimination.
//!
//! Removing a node joins each pair of its neighbours. Control-flow graphs are nearly
//! series-parallel, so taking the node with the fewest neighbours first adds few pairs and the work
//! is linear. The plan is made once and serves every Newton step.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::network::Network;

/// A graph so tangled that it needs more updates than this, for each arc and in all, is refused.
const UPDATES_PER_ARC: usize = 20;
const UPDATES_FOR_FREE: usize = 500_000;

pub(crate) struct Laplacian {
    /// For each arc, the pair of nodes that it joins.
    arc_pairs: Vec<u32>,
    /// Nodes in the order of their removal, each with how many neighbours it had then.
    removals: Vec<(u32, u32)>,
    /// Those neighbours, each with its pair.
    neighbours: Vec<(u32, u32)>,
    /// For every two neighbours of each removal, the pair that they form.
    updates: Vec<u32>,
    conductances: Vec<f64>,
    /// For each removal, the resistance from the node to all its neighbours.
    resistances: Vec<f64>,
}

/// The pairs of nodes that are joined, while a plan is being made.
struct Pairs {
    ids: FxHashMap<(u32, u32), u32>,
    degrees: Vec<u32>,
    /// Each node's neighbours, as lists linked through `entries`.
    heads: Vec<Option<u32>>,
    /// For pair `p`, entries `2p` and `2p + 1`: the node at the other end, and the next entry.
    entries: Vec<(u32, Option<u32>)>,
}

impl Pairs {
    fn join(&mut self, a: u32, b: u32) -> u32 {
        let fresh = self.ids.len() as u32;
        *self.ids.entry((a.min(b), a.max(b))).or_insert_with(|| {
            for (node, other) in [(a, b), (b, a)] {
                let next = self.heads[node as usize].replace(self.entries.len() as u32);
                self.entries.push((other, next));
                self.degrees[node as usize] += u32::from(a != b);
            }
            fresh
        })
    }

    fn of(&self, node: u32) -> impl Iterator<Item = (u32, u32)> {
        std::iter::successors(self.heads[node as usize], |&e| self.entries[e as usize].1)
            .map(|entry| (self.entries[entry as usize].0, entry / 2))
    }
}

impl Laplacian {
    pub(crate) fn plan(network: &Network) -> Option<Self> {
        let arcs = network.ends.len();
        let mut pairs = Pairs {
            ids: FxHashMap::with_capacity_and_hasher(2 * arcs, Default::default()),
            degrees: vec![0; network.nodes],
            heads: vec![None; network.nodes],
            entries: Vec::with_capacity(4 * arcs),
        };
        let ends = network.ends.iter();
        let arc_pairs = ends.map(|&(a, b)| pairs.join(a as u32, b as u32)).collect();
        let mut removals = Vec::with_capacity(network.nodes);
        let mut neighbours: Vec<(u32, u32)> = Vec::with_capacity(2 * arcs);
        let mut updates = Vec::with_capacity(2 * arcs);
        let mut removed = vec![false; network.nodes];
        let degrees = pairs.degrees.iter().copied();
        let mut queue: BinaryHeap<_> = degrees.zip(0u32..).map(Reverse).collect();
        while let Some(Reverse((degree, node))) = queue.pop() {
            if removed[node as usize] || degree != pairs.degrees[node as usize] {
                continue;
            }
            let needed = updates.len() + (degree as usize).pow(2) / 2;
            if needed > UPDATES_FOR_FREE + UPDATES_PER_ARC * arcs {
                return None;
            }
            removed[node as usize] = true;
            removals.push((node, degree));
            let first = neighbours.len();
            neighbours.extend(pairs.of(node).filter(|&(n, _)| !removed[n as usize]));
            let around = &neighbours[first..];
            for (index, &(a, _)) in around.iter().enumerate() {
                updates.extend(around[index + 1..].iter().map(|&(b, _)| pairs.join(a, b)));
                pairs.degrees[a as usize] -= 1;
                queue.push(Reverse((pairs.degrees[a as usize], a)));
            }
        }
        Some(Self {
            arc_pairs,
            resistances: vec![0.0; removals.len()],
            removals,
            neighbours,
            updates,
            conductances: vec![0.0; pairs.ids.len()],
        })
    }

    /// Sets the conductance of each arc. Nothing is subtracted here, so conductances of very
    /// different sizes lose no precision.
    pub(crate) fn factor(&mut self, arcs: impl Iterator<Item = f64>) {
        let conductances = &mut self.conductances;
        conductances.fill(0.0);
        for (&pair, conductance) in self.arc_pairs.iter().zip(arcs) {
            conductances[pair as usize] += conductance;
        }
        let (mut neighbours, mut updates) = (&self.neighbours[..], self.updates.iter());
        for (&(_, degree), resistance) in self.removals.iter().zip(&mut self.resistances) {
            let around;
            (around, neighbours) = neighbours.split_at(degree as usize);
            let total: f64 = around.iter().map(|&(_, p)| conductances[p as usize]).sum();
            *resistance = if degree == 0 { 0.0 } else { total.recip() };
            for (index, &(_, a)) in around.iter().enumerate() {
                let share = conductances[a as usize] * *resistance;
                for (&(_, b), &pair) in around[index + 1..].iter().zip(&mut updates) {
                    conductances[pair as usize] += share * conductances[b as usize];
                }
            }
        }
    }

    /// Turns each node's shortfall of flow into its potential, such that adding `conductance *
    /// (potential of head - potential of tail)` to every arc leaves no shortfall.
    pub(crate) fn solve(&self, nodes: &mut [f64]) {
        let removals = self.removals.iter().zip(&self.resistances);
        let mut neighbours = &self.neighbours[..];
        for (&(node, degree), resistance) in removals.clone() {
            let around;
            (around, neighbours) = neighbours.split_at(degree as usize);
            let own = nodes[node as usize] * resistance;
            for &(neighbour, pair) in around {
                nodes[neighbour as usize] += own * self.conductances[pair as usize];
            }
        }
        neighbours = &self.neighbours;
        for (&(node, degree), resistance) in removals.rev() {
            let around;
            (neighbours, around) = neighbours.split_at(neighbours.len() - degree as usize);
            let pull =
                |&(n, pair): &(u32, u32)| nodes[n as usize] * self.conductances[pair as usize];
            let pulled: f64 = around.iter().map(pull).sum();
            nodes[node as usize] = (nodes[node as usize] + pulled) * resistance;
        }
    }
}
