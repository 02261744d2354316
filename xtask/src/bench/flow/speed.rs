//! The time that each method takes on synthetic functions.

use std::hint::black_box;
use std::time::Instant;

use reheat_flow::{Costs, Counts, Graph, MAX_SWEEPS, estimate, infer, propagate};

use super::shapes::SHAPES;
use crate::table::Table;

const SIZES: [usize; 3] = [10, 100, 100_000];
/// Small functions are timed in batches of about this many blocks.
const BATCH: usize = 10_000;
const ROUNDS: usize = 3;
const METHODS: [fn(&Graph) -> Counts; 3] = [
    |graph| propagate(graph, 100, MAX_SWEEPS),
    |graph| infer(graph, &Costs::LLVM),
    |graph| estimate(graph, 0),
];

pub fn table() -> Table {
    if cfg!(debug_assertions) {
        eprintln!("For true times: cargo run --release --package xtask -- bench flow");
    }
    let mut table = Table::new([
        "shape",
        "blocks",
        "propagate, ms",
        "infer, ms",
        "estimate, ms",
    ]);
    for size in SIZES {
        for shape in &SHAPES {
            let seeds = 0..BATCH.div_ceil(size) as u64;
            let graphs: Vec<Graph> = seeds.map(|seed| shape.graph(size, seed)).collect();
            let rounds = [(); ROUNDS].map(|()| METHODS.map(|method| time(&graphs, method)));
            let medians = (0..METHODS.len()).map(|method| {
                let mut times = rounds.map(|round| round[method]);
                times.sort_by(f64::total_cmp);
                format!("{:.3}", times[ROUNDS / 2])
            });
            table.row(
                [shape.name.into(), size.to_string()]
                    .into_iter()
                    .chain(medians),
            );
        }
    }
    table
}

/// Milliseconds for one function.
fn time(graphs: &[Graph], method: fn(&Graph) -> Counts) -> f64 {
    let start = Instant::now();
    for graph in graphs {
        black_box(method(graph));
    }
    start.elapsed().as_secs_f64() * 1e3 / graphs.len() as f64
}
