//! An exact primal-dual method, which is quick when it starts close to the answer.
//!
//! Nodes have potentials, and every arc keeps a flow that is cheapest for the difference across it.
//! What remains is to conserve flow: each round finds shortest paths and sweeps all surpluses along
//! them at once. When none is left, the potentials prove the flow optimal.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Price;
use crate::groups::Groups;
use crate::network::Network;

/// Where to start. Any values lead to a cheapest flow.
pub(super) struct Guess {
    pub(super) flows: Vec<i64>,
    pub(super) potentials: Vec<i64>,
}

impl Guess {
    pub(super) fn at_knees(network: &Network, prices: &[Price]) -> Self {
        Self {
            flows: prices.iter().map(|price| price.knee).collect(),
            potentials: vec![0; network.nodes],
        }
    }
}

pub(super) fn finish(network: &Network, prices: &[Price], guess: Guess) -> Vec<i64> {
    // Move `2a` raises arc `a` and leaves its tail; move `2a + 1` lowers it and leaves its head.
    let origins = network.ends.iter().flat_map(|&(t, h)| [t as u32, h as u32]);
    let mut solver = Solver {
        network,
        prices,
        moves: Groups::new(network.nodes, origins.zip(0..)),
        flows: guess.flows,
        potentials: guess.potentials,
        surplus: vec![0; network.nodes],
    };
    solver.limit_potentials();
    solver.fit_flows();
    // Sweeping one way gathers everything at one node, from where the other way spreads it best.
    // Only rounds in one direction are sure to make progress, so it turns only after some.
    let mut sign = 1;
    let mut left = solver.imbalance();
    while left > 0 {
        let order = solver.level_paths(sign);
        solver.sweep(sign, &order);
        let before = std::mem::replace(&mut left, solver.imbalance());
        if left < before {
            sign = -sign;
        }
    }
    solver.flows
}

struct Solver<'a> {
    network: &'a Network,
    prices: &'a [Price],
    moves: Groups,
    flows: Vec<i64>,
    potentials: Vec<i64>,
    surplus: Vec<i64>,
}

impl Solver<'_> {
    fn destination(&self, mv: u32) -> usize {
        let (tail, head) = self.network.ends[mv as usize / 2];
        if mv.is_multiple_of(2) { head } else { tail }
    }

    /// What a move costs beyond the potential it gains, and how much can go at that cost.
    fn offer(&self, mv: u32) -> Option<(i64, i64)> {
        let arc = mv as usize / 2;
        let (Price { knee, below, above }, flow) = (self.prices[arc], self.flows[arc]);
        let (tail, head) = self.network.ends[arc];
        let tension = self.potentials[head] - self.potentials[tail];
        match mv.is_multiple_of(2) {
            true if flow < knee => Some((below - tension, knee - flow)),
            true => Some((above - tension, i64::MAX)),
            false if flow > knee => Some((tension - above, flow - knee)),
            false => (flow > 0).then_some((tension - below, flow)),
        }
    }

    /// Lowers potentials until no arc would gain from endless flow.
    fn limit_potentials(&mut self) {
        let mut pending: Vec<usize> = (0..self.network.nodes).collect();
        while let Some(tail) = pending.pop() {
            for &mv in self.moves.of(tail).iter().filter(|mv| mv.is_multiple_of(2)) {
                let head = self.destination(mv);
                let limit = self.potentials[tail] + self.prices[mv as usize / 2].above;
                if self.potentials[head] > limit {
                    self.potentials[head] = limit;
                    pending.push(head);
                }
            }
        }
    }

    /// Moves each flow to the nearest that is cheapest under the potentials.
    fn fit_flows(&mut self) {
        let arcs = self.network.ends.iter().zip(self.prices);
        for ((&(tail, head), price), flow) in arcs.zip(&mut self.flows) {
            let tension = self.potentials[head] - self.potentials[tail];
            let least = if tension > price.below { price.knee } else { 0 };
            let most = match tension {
                _ if tension == price.above => i64::MAX,
                _ if tension >= price.below => price.knee,
                _ => 0,
            };
            *flow = (*flow).clamp(least, most);
            self.surplus[head] += *flow;
            self.surplus[tail] -= *flow;
        }
    }

    fn imbalance(&self) -> i64 {
        self.surplus.iter().filter(|&&surplus| surplus > 0).sum()
    }

    /// The move that carries an imbalance of the given sign along `mv`: a shortfall moves against
    /// the flow that fills it.
    fn carrier(mv: u32, sign: i64) -> u32 {
        mv ^ u32::from(sign < 0)
    }

    /// Shifts the potentials so that every imbalance of the given sign has a path of no cost to an
    /// opposite one. Returns the nodes on the way, nearest to the opposite ones first.
    fn level_paths(&mut self, sign: i64) -> Vec<usize> {
        let nodes = self.network.nodes;
        // Among equally cheap paths the one with the fewest steps wins.
        let mut distance = vec![(i64::MAX, 0u32); nodes];
        let mut queue = BinaryHeap::new();
        for node in (0..nodes).filter(|&node| self.surplus[node] * sign < 0) {
            distance[node] = (0, 0);
            queue.push(Reverse(((0, 0), node)));
        }
        let mut unserved = self.surplus.iter().filter(|&s| s * sign > 0).count();
        let mut order = Vec::new();
        while unserved > 0
            && let Some(Reverse((so_far, node))) = queue.pop()
        {
            if so_far > distance[node] {
                continue;
            }
            order.push(node);
            unserved -= usize::from(self.surplus[node] * sign > 0);
            for &mv in self.moves.of(node) {
                let Some((cost, _)) = self.offer(Self::carrier(mv ^ 1, sign)) else {
                    continue;
                };
                let (further, next) = ((so_far.0 + cost, so_far.1 + 1), self.destination(mv));
                if further < distance[next] {
                    distance[next] = further;
                    queue.push(Reverse((further, next)));
                }
            }
        }
        let furthest = order.last().map_or(0, |&node| distance[node].0);
        for (potential, (distance, _)) in self.potentials.iter_mut().zip(distance) {
            *potential += sign * (furthest - distance.min(furthest));
        }
        order
    }

    /// Passes imbalances of the given sign towards the start of `order`, over moves of no cost.
    fn sweep(&mut self, sign: i64, order: &[usize]) {
        let mut ahead = vec![false; self.network.nodes];
        order.iter().for_each(|&node| ahead[node] = true);
        for &node in order.iter().rev() {
            ahead[node] = false;
            for &mv in self.moves.of(node) {
                let (held, next) = (self.surplus[node] * sign, self.destination(mv));
                if held <= 0 {
                    break;
                }
                let mv = Self::carrier(mv, sign);
                if ahead[next]
                    && let Some((0, room)) = self.offer(mv)
                {
                    let amount = held.min(room);
                    self.flows[mv as usize / 2] += if mv.is_multiple_of(2) {
                        amount
                    } else {
                        -amount
                    };
                    self.surplus[node] -= sign * amount;
                    self.surplus[next] += sign * amount;
                }
            }
        }
    }
}
