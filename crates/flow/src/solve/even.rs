//! Successive shortest paths, with flow shared evenly among equally short ones.
//!
//! Every arc starts at its knee, which leaves a surplus at its head and a shortfall at its tail.
//! A source feeds the surpluses, a sink drains the shortfalls, and the cheapest maximum flow between
//! them is the correction. Links are searched in the order LLVM searches them, so that both arrive
//! at the same one of several equally cheap flows.

use std::collections::VecDeque;
use std::ops::Range;

use super::Price;
use super::augment::Spreader;
use crate::network::Network;

const UNLIMITED: i64 = 1 << 61;
const UNREACHED: i64 = 1 << 62;

/// A cheapest circulation. No price may have a positive slope below its knee.
pub(crate) fn evenly(network: &Network, prices: &[Price]) -> Vec<i64> {
    let (mut residual, arc_links) = Residual::new(network, prices);
    let mut spreader = Spreader::new(&residual);
    let (mut path, mut queue) = (Vec::new(), VecDeque::new());
    while residual.find_shortest_path(&mut path, &mut queue) {
        loop {
            let room = residual.room_along(&path);
            // Narrow links are left out, or they would make every step tiny.
            if room == 0 || !spreader.fill_a_link(&mut residual, (room / 2).max(1)) {
                break;
            }
        }
        let room = residual.room_along(&path);
        path.iter().for_each(|&link| residual.send(link, room));
    }
    let sent = |link: usize| residual.links[residual.links[link].twin as usize].room;
    let flow = |(price, (raise, lower)): (&Price, (usize, Option<usize>))| {
        price.knee + sent(raise) - lower.map_or(0, sent)
    };
    prices.iter().zip(arc_links).map(flow).collect()
}

/// A way to change the flow. Its twin undoes it.
#[derive(Clone, Copy, Default)]
pub(super) struct Link {
    pub(super) to: u32,
    pub(super) twin: u32,
    pub(super) cost: i64,
    pub(super) room: i64,
}

impl Link {
    pub(super) fn is_limited(&self) -> bool {
        self.room < UNLIMITED / 2
    }
}

pub(super) struct Residual {
    pub(super) source: usize,
    pub(super) sink: usize,
    /// Grouped by the node they leave.
    pub(super) links: Vec<Link>,
    starts: Vec<u32>,
    /// From the source, as of the last search; exact up to the sink's.
    pub(super) distance: Vec<i64>,
    reached_by: Vec<u32>,
    queued: Vec<bool>,
}

impl Residual {
    /// Also returns, for each arc, the links that raise and lower it.
    fn new(network: &Network, prices: &[Price]) -> (Self, Vec<(usize, Option<usize>)>) {
        let (source, sink, nodes) = (network.nodes, network.nodes + 1, network.nodes + 2);
        let links_of = |(&(tail, head), price): (&(usize, usize), &Price)| {
            let links = [
                (tail, head, price.above, UNLIMITED),
                (head, tail, -price.below, price.knee),
                (source, head, 0, price.knee),
                (tail, sink, 0, price.knee),
            ];
            links.into_iter().filter(|&(.., room)| room > 0)
        };
        let arcs = network.ends.iter().zip(prices).map(links_of);
        let mut starts = vec![0; nodes + 1];
        for (from, to, ..) in arcs.clone().flatten() {
            starts[from + 1] += 1;
            starts[to + 1] += 1;
        }
        for node in 0..nodes {
            starts[node + 1] += starts[node];
        }
        let mut links = vec![Link::default(); starts[nodes] as usize];
        let mut next = starts.clone();
        let mut add = |(from, to, cost, room): (usize, usize, i64, i64)| {
            let (own, twin) = (next[from], next[to]);
            next[from] += 1;
            next[to] += 1;
            let link = |to: usize, twin, cost, room| Link {
                to: to as u32,
                twin,
                cost,
                room,
            };
            links[own as usize] = link(to, twin, cost, room);
            links[twin as usize] = link(from, own, -cost, 0);
            own as usize
        };
        let arc_links = arcs
            .map(|links| {
                let mut added = [None; 4];
                added
                    .iter_mut()
                    .zip(links)
                    .for_each(|(id, link)| *id = Some(add(link)));
                (added[0].unwrap_or_default(), added[1])
            })
            .collect();
        let residual = Self {
            source,
            sink,
            links,
            starts,
            distance: vec![UNREACHED; nodes],
            reached_by: vec![0; nodes],
            queued: vec![false; nodes],
        };
        (residual, arc_links)
    }

    pub(super) fn links_from(&self, node: usize) -> Range<usize> {
        self.starts[node] as usize..self.starts[node + 1] as usize
    }

    pub(super) fn send(&mut self, link: usize, amount: i64) {
        self.links[link].room -= amount;
        let twin = self.links[link].twin as usize;
        self.links[twin].room += amount;
    }

    fn room_along(&self, path: &[usize]) -> i64 {
        let rooms = path.iter().map(|&link| self.links[link].room);
        rooms.min().unwrap_or(0)
    }

    /// The Bellman-Ford algorithm with a queue. No way to the sink has a negative cost, so nodes
    /// further away than the sink lead nowhere useful.
    fn find_shortest_path(&mut self, path: &mut Vec<usize>, queue: &mut VecDeque<usize>) -> bool {
        self.distance.fill(UNREACHED);
        self.distance[self.source] = 0;
        queue.push_back(self.source);
        while let Some(node) = queue.pop_front() {
            self.queued[node] = false;
            let so_far = self.distance[node];
            if so_far > self.distance[self.sink] {
                continue;
            }
            for link in &self.links[self.links_from(node)] {
                let to = link.to as usize;
                if (link.room > 0) & (so_far + link.cost < self.distance[to]) {
                    self.distance[to] = so_far + link.cost;
                    self.reached_by[to] = link.twin;
                    if !std::mem::replace(&mut self.queued[to], true) {
                        queue.push_back(to);
                    }
                }
            }
        }
        if self.distance[self.sink] == UNREACHED {
            return false;
        }
        path.clear();
        let mut node = self.sink;
        while node != self.source {
            let back = self.links[self.reached_by[node] as usize];
            path.push(back.twin as usize);
            node = back.to as usize;
        }
        true
    }
}
