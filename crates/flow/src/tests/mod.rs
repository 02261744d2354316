mod checker;
mod estimation;
mod inference;
mod llvm;
mod propagation;

use fastrand::Rng;

use crate::{Graph, Successor};

/// A graph from each block's weight and successors.
fn graph(blocks: &[(Option<u64>, &[u32])]) -> Graph {
    let mut graph = Graph::default();
    for &(weight, successors) in blocks {
        graph.push_block(weight, successors.iter().copied().map(Successor::to));
    }
    graph
}

/// Any graph at all: irreducible, with dead blocks, endless loops, parallel edges and self-loops.
/// The edges to some of the blocks without successors are unlikely.
fn random_graph(seed: u64, most_blocks: u32) -> Graph {
    let mut rng = Rng::with_seed(seed);
    let blocks = rng.u32(2..=most_blocks);
    let largest = [3, 30, 1000, 10_000_000][rng.usize(..4)];
    let (unknown_percent, far_percent) = (rng.u8(..70), rng.u8(..60));
    let degree = |block| match rng.u8(..20) {
        _ if block == blocks - 1 => usize::from(rng.u8(..10) == 0),
        0 => 0,
        1..=7 => 1,
        8..=17 => 2,
        _ => rng.usize(3..7),
    };
    let degrees: Vec<usize> = (0..blocks).map(degree).collect();
    let aborts: Vec<bool> = degrees
        .iter()
        .map(|&d| d == 0 && rng.u8(..4) == 0)
        .collect();
    let mut graph = Graph::default();
    for (block, degree) in (0..blocks).zip(degrees) {
        let weight = match rng.u8(..100) {
            chance if chance < unknown_percent => None,
            90.. => Some(0),
            _ => Some(rng.u64(..=largest)),
        };
        let successors = (0..degree).map(|_| {
            let block = match rng.u8(..100) < far_percent {
                true => rng.u32(1..blocks),
                false => (block + rng.u32(1..4)).min(blocks - 1),
            };
            Successor {
                unlikely: aborts[block as usize],
                ..Successor::to(block)
            }
        });
        graph.push_block(weight, successors);
    }
    graph
}
