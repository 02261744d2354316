//! Loops, and classes of blocks that always run equally often.

use super::dominators::Dominators;
use crate::cfg::{Cfg, ENTRY};
use crate::groups::Groups;

pub(super) struct Structure {
    /// For each block, the header of the innermost natural loop around it.
    pub(super) loop_header: Vec<Option<usize>>,
    /// For each block, the first block that dominates it, is post-dominated by it and is in the
    /// same loop. That may be the block itself.
    pub(super) class: Vec<usize>,
}

impl Structure {
    pub(super) fn of(cfg: &Cfg) -> Self {
        // One more node, which every exit leads to, is the root of the post-dominator tree.
        let outside = cfg.blocks();
        let exits = cfg.exits();
        let edges = (cfg.edges.iter().map(|edge| (edge.from, edge.to)))
            .chain(exits.iter().map(|&exit| (exit, outside)))
            .map(|(from, to)| (from as u32, to as u32));
        let predecessors = Groups::new(outside + 1, edges.clone().map(|(from, to)| (to, from)));
        let successors = Groups::new(outside + 1, edges);
        let dominators = Dominators::new(ENTRY, &successors, &predecessors);
        let post_dominators = Dominators::new(outside, &predecessors, &successors);

        let loop_header = loop_headers(cfg, &dominators);
        // A block's equals are on one chain, whose every link is both the immediate post-dominator
        // of the one before and immediately dominated by it.
        let follower = |block| {
            let next = post_dominators.parent(block)?;
            (next != outside && dominators.parent(next) == Some(block)).then_some(next)
        };
        let mut class: Vec<usize> = (0..outside).collect();
        let mut seen = vec![false; outside];
        // For each loop, and last for no loop: the latest chain to enter it, and at which block.
        let mut entered = vec![(outside, outside); outside + 1];
        for start in dominators.preorder().filter(|&block| block != outside) {
            let mut next = Some(start).filter(|&start| !seen[start]);
            while let Some(block) = next {
                seen[block] = true;
                let (chain, first) = &mut entered[loop_header[block].unwrap_or(outside)];
                if *chain != start {
                    (*chain, *first) = (start, block);
                }
                class[block] = *first;
                next = follower(block);
            }
        }
        Self { loop_header, class }
    }
}

/// Finds loops innermost first, each by walking back from the edges that return to its header.
fn loop_headers(cfg: &Cfg, dominators: &Dominators) -> Vec<Option<usize>> {
    let mut innermost = vec![None; cfg.blocks()];
    // Leads towards the header of the outermost loop found so far around each block.
    let mut enclosing: Vec<usize> = (0..cfg.blocks()).collect();
    let mut pending = Vec::new();
    for header in dominators.preorder().rev().filter(|&b| b < cfg.blocks()) {
        pending.extend((cfg.predecessors(header)).filter(|&b| dominators.dominates(header, b)));
        if !pending.is_empty() {
            innermost[header] = Some(header);
        }
        while let Some(mut block) = pending.pop() {
            while enclosing[block] != block {
                enclosing[block] = enclosing[enclosing[block]];
                block = enclosing[block];
            }
            if block != header {
                enclosing[block] = header;
                innermost[block].get_or_insert(header);
                pending.extend((cfg.predecessors(block)).filter(|&b| dominators.is_reached(b)));
            }
        }
    }
    innermost
}
