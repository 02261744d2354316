//! Splitting flow evenly across parts of the graph that have no samples.
//!
//! All paths through such a part cost the same, so the solver's choice means nothing. A part can
//! be evened out when it has no cycle, starts at one sampled block, and ends at another or at exits.

use crate::Graph;
use crate::cfg::Cfg;
use crate::counts::Flow;

/// Many sampled blocks may lead into the same large part. The searches stop for good after visiting
/// each edge this often on average, which real functions stay far below.
const VISITS_PER_EDGE: usize = 200;

pub(super) fn even_out(graph: &Graph, cfg: &Cfg, flow: &mut Flow) {
    let mut part = Part {
        graph,
        cfg,
        flow,
        start: 0,
        end: None,
        blocks: Vec::new(),
        found_from: vec![None; cfg.blocks()],
        waiting_for: vec![0; cfg.blocks()],
        visits_left: VISITS_PER_EDGE * cfg.edges.len(),
    };
    for start in 0..cfg.blocks() {
        let leads_in = part.is_sampled(start)
            && part.flow.blocks[start] > 0
            && cfg.successors(start).any(|next| !part.is_sampled(next));
        if leads_in && part.visits_left > 0 && part.find(start) && part.sort() {
            part.spread();
        }
    }
}

struct Part<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    flow: &'a mut Flow,
    start: usize,
    end: Option<usize>,
    /// `start`, then the blocks without samples.
    blocks: Vec<usize>,
    /// For each block, the start of the latest search that found it.
    found_from: Vec<Option<usize>>,
    waiting_for: Vec<usize>,
    visits_left: usize,
}

impl Part<'_> {
    fn is_sampled(&self, block: usize) -> bool {
        self.graph.weight(block as u32).is_some()
    }

    /// Whether `edge` takes a share of the part's flow.
    fn takes_share(&self, edge: usize) -> bool {
        let ends = self.cfg.edges[edge];
        if ends.unlikely && self.flow.edges[edge] == 0 {
            return false;
        }
        self.end == Some(ends.to)
            || !self.is_sampled(ends.to)
            || (ends.from != self.start && self.flow.blocks[ends.to] > 0)
    }

    fn shares(&self, block: usize) -> impl Iterator<Item = usize> {
        (self.cfg.outgoing(block)).filter(|&edge| self.takes_share(edge))
    }

    /// Collects the part after `start`, and says whether it has one way out.
    fn find(&mut self, start: usize) -> bool {
        (self.start, self.end) = (start, None);
        self.blocks.clear();
        self.blocks.push(start);
        let (mut end, mut has_exit) = (None, false);
        let mut next = 0;
        while let Some(&block) = self.blocks.get(next) {
            next += 1;
            let edges = self.cfg.outgoing(block);
            self.visits_left = self.visits_left.saturating_sub(edges.len());
            has_exit |= edges.is_empty();
            if !edges.is_empty() && self.shares(block).next().is_none() {
                return false;
            }
            for edge in edges {
                let to = self.cfg.edges[edge].to;
                if !self.takes_share(edge) || self.found_from[to] == Some(start) {
                    continue;
                }
                self.found_from[to] = Some(start);
                self.waiting_for[to] = 0;
                if !self.is_sampled(to) {
                    self.blocks.push(to);
                } else if to == start || end.replace(to).is_some() {
                    return false;
                }
            }
        }
        self.end = end;
        !(has_exit && end.is_some())
    }

    /// Puts each block after its predecessors, and says whether that is possible.
    fn sort(&mut self) -> bool {
        let mut waiting_for = std::mem::take(&mut self.waiting_for);
        for edge in self.blocks.iter().flat_map(|&block| self.shares(block)) {
            waiting_for[self.cfg.edges[edge].to] += 1;
        }
        let mut sorted = vec![self.start];
        let mut next = 0;
        while let Some(&block) = sorted.get(next) {
            next += 1;
            for to in self.shares(block).map(|edge| self.cfg.edges[edge].to) {
                waiting_for[to] -= 1;
                if waiting_for[to] == 0 && self.end != Some(to) {
                    sorted.push(to);
                }
            }
        }
        self.waiting_for = waiting_for;
        let acyclic = sorted.len() == self.blocks.len();
        self.blocks = sorted;
        acyclic
    }

    fn spread(&mut self) {
        for &block in &self.blocks {
            let on = |edge: usize| self.flow.edges[edge];
            let mut left: u64 = self.shares(block).map(on).sum();
            if block != self.start {
                left = self.cfg.incoming(block).map(on).sum();
                self.flow.blocks[block] = left;
            }
            let share = left.div_ceil(self.shares(block).count().max(1) as u64);
            for edge in self.cfg.outgoing(block) {
                if self.takes_share(edge) {
                    self.flow.edges[edge] = share.min(left);
                    left -= self.flow.edges[edge];
                }
            }
        }
    }
}
