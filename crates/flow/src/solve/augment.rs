//! Sending flow along all shortest paths at once, split evenly at each node.

use std::ops::Range;

use super::even::Residual;

/// Links of no cost form cycles, so a search that failed at a node may succeed there later, once
/// the node it was blocked by has found a way. LLVM allows this many attempts.
const ATTEMPTS: u8 = 10;

#[derive(Clone, Default)]
struct Node {
    /// The round in which a shortest path to the sink was last known to start here. The other
    /// fields are from that round.
    round: u32,
    attempts: u8,
    state: State,
    /// The links by which it passes flow on, as places in `Spreader::shares`.
    shares: Range<usize>,
    fraction: f64,
    held: i64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Open,
    OnPath,
    ReachesSink,
}

struct Share {
    link: usize,
    to: usize,
    amount: i64,
}

pub(super) struct Spreader {
    round: u32,
    nodes: Vec<Node>,
    /// The round in which each link was last on a shortest path to the sink.
    link_rounds: Vec<u32>,
    /// The nodes that carry flow, each after all that it feeds: the sink first, the source last.
    order: Vec<usize>,
    shares: Vec<Share>,
    /// The search's path: a node, its next link, and whether it has found a way.
    path: Vec<(usize, usize, bool)>,
}

impl Spreader {
    pub(super) fn new(residual: &Residual) -> Self {
        let nodes = residual.distance.len();
        Self {
            round: 0,
            nodes: vec![Node::default(); nodes],
            link_rounds: vec![0; residual.links.len()],
            order: Vec::with_capacity(nodes),
            shares: Vec::with_capacity(nodes),
            path: Vec::with_capacity(nodes),
        }
    }

    /// Sends as much as an even split allows over the shortest links with `least_room`, and says
    /// whether that filled one.
    pub(super) fn fill_a_link(&mut self, residual: &mut Residual, least_room: i64) -> bool {
        self.mark_shortest_links(residual, least_room);
        self.break_cycles(residual);
        let amount = self.largest_even_amount(residual);
        self.deal_out(residual, amount);
        let mut filled = false;
        for share in self.shares.iter().filter(|share| share.amount > 0) {
            residual.send(share.link, share.amount);
            filled |= residual.links[share.link].room == 0;
        }
        filled
    }

    /// Works back from the sink, so that later steps see only links that can lead there.
    fn mark_shortest_links(&mut self, residual: &Residual, least_room: i64) {
        self.round += 1;
        let fresh = Node {
            round: self.round,
            ..Node::default()
        };
        let distance = &residual.distance;
        self.nodes[residual.sink] = fresh.clone();
        let pending = &mut self.order;
        pending.clear();
        pending.push(residual.sink);
        while let Some(node) = pending.pop() {
            for back in &residual.links[residual.links_from(node)] {
                let from = back.to as usize;
                if distance[from] - back.cost == distance[node]
                    && distance[from] <= distance[residual.sink]
                    && from != residual.sink
                    && residual.links[back.twin as usize].room >= least_room
                {
                    self.link_rounds[back.twin as usize] = self.round;
                    if self.nodes[from].round != self.round {
                        self.nodes[from] = fresh.clone();
                        pending.extend(Some(from).filter(|&from| from != residual.source));
                    }
                }
            }
        }
    }

    /// A depth-first search from the source. A node shares its flow among the neighbours that were
    /// finished before it, which leaves no cycle.
    fn break_cycles(&mut self, residual: &Residual) {
        self.shares.clear();
        let enter = |node| (node, residual.links_from(node).start, node == residual.sink);
        self.path.push(enter(residual.source));
        while let Some((node, next, found)) = self.path.last_mut() {
            let links = residual.links_from(*node);
            let is_marked = |&link: &usize| self.link_rounds[link] == self.round;
            if let Some(link) = (*next..links.end).find(is_marked) {
                *next = link + 1;
                let to = residual.links[link].to as usize;
                let neighbour = &mut self.nodes[to];
                *found |= neighbour.state == State::ReachesSink;
                if neighbour.state == State::Open && neighbour.attempts < ATTEMPTS {
                    neighbour.attempts += 1;
                    neighbour.state = State::OnPath;
                    self.path.push(enter(to));
                }
                continue;
            }
            let (node, found) = (*node, *found);
            self.path.pop();
            if !found {
                self.nodes[node].state = State::Open;
                continue;
            }
            let first_share = self.shares.len();
            for link in links.filter(is_marked) {
                let to = residual.links[link].to as usize;
                if self.nodes[to].state == State::ReachesSink {
                    self.shares.push(Share {
                        link,
                        to,
                        amount: 0,
                    });
                }
            }
            self.nodes[node].shares = first_share..self.shares.len();
            self.nodes[node].state = State::ReachesSink;
            self.order.push(node);
            if let Some((.., parent_found)) = self.path.last_mut() {
                *parent_found = true;
            }
        }
    }

    fn largest_even_amount(&mut self, residual: &Residual) -> i64 {
        let mut amount = i64::MAX;
        self.nodes[residual.source].fraction = 1.0;
        for &node in self.order.iter().rev() {
            let shares = &self.shares[self.nodes[node].shares.clone()];
            let fraction = self.nodes[node].fraction / shares.len() as f64;
            for share in shares {
                self.nodes[share.to].fraction += fraction;
                let link = &residual.links[share.link];
                if link.is_limited() {
                    amount = amount.min((link.room as f64 / fraction) as i64);
                }
            }
        }
        amount
    }

    /// Splits `amount` in whole units, and takes back what rounding has stranded on the way.
    fn deal_out(&mut self, residual: &Residual, amount: i64) {
        self.nodes[residual.source].held = amount;
        for &node in self.order[1..].iter().rev() {
            let shares = &mut self.shares[self.nodes[node].shares.clone()];
            let mut held = self.nodes[node].held;
            let even = held.unsigned_abs().div_ceil(shares.len() as u64) as i64;
            for share in shares {
                share.amount = even.min(held).min(residual.links[share.link].room);
                held -= share.amount;
                self.nodes[share.to].held += share.amount;
            }
            self.nodes[node].held = held;
        }
        self.nodes[residual.sink].held = 0;
        for &node in &self.order[1..] {
            for share in &mut self.shares[self.nodes[node].shares.clone()] {
                let stranded = self.nodes[share.to].held.min(share.amount);
                share.amount -= stranded;
                self.nodes[share.to].held -= stranded;
                self.nodes[node].held += stranded;
            }
        }
    }
}
