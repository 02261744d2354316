//! Execution counts from samples that are only an address.
//!
//! A timer hits a block in proportion to how often it runs times how long it takes. So the hits on
//! a block, divided by its instructions, estimate its count up to a factor. Every instruction of
//! the block gets that count, and so does every direct call in it.

use std::ops::Range;

use rayon::prelude::*;
use reheat_binary::{Address, Binary, Code, Instruction, Kind};
use rustc_hash::FxHashMap;

use crate::counts::{Counted, Counts};

/// The count of a block of one instruction with one hit. It leaves room to divide.
const SCALE: u64 = 64;

pub fn estimate(binary: &Binary, ticks: &FxHashMap<Address, u64>) -> Counts {
    let extent = |address: Address| match binary.symbols().function_at(address) {
        Some(symbol) => (symbol.address, Address(symbol.address.0 + symbol.size)),
        None => (address, Address(address.0 + 1)),
    };
    let mut functions: Vec<_> = ticks.keys().map(|&address| extent(address)).collect();
    functions.sort_unstable();
    functions.dedup();
    let parts = functions
        .into_par_iter()
        .map(|(start, end)| estimate_function(binary.code(), start..end, ticks));
    let mut counts = Counts::default();
    for part in parts.collect::<Vec<_>>() {
        counts.runs.extend(part.runs);
        counts.branches.extend(part.branches);
    }
    counts.normalize();
    counts
}

fn estimate_function(
    code: &Code,
    range: Range<Address>,
    ticks: &FxHashMap<Address, u64>,
) -> Counts {
    let instructions: Vec<Instruction> = code.instructions(range.clone()).collect();
    let jumps = instructions
        .iter()
        .filter(|found| matches!(found.kind, Kind::Jump | Kind::ConditionalJump));
    let mut targets: Vec<Address> = jumps.filter_map(|&jump| code.target(jump)).collect();
    targets.sort_unstable();
    let same_block = |earlier: &Instruction, later: &Instruction| {
        matches!(earlier.kind, Kind::Plain | Kind::Call)
            && targets.binary_search(&later.address).is_err()
    };

    let mut counts = Counts::default();
    for block in instructions.chunk_by(same_block) {
        let hits: u64 = block
            .iter()
            .filter_map(|found| ticks.get(&found.address))
            .sum();
        if hits == 0 {
            continue;
        }
        let count = hits.saturating_mul(SCALE).div_ceil(block.len() as u64);
        counts.runs.push(Counted {
            from: block[0].address,
            to: block[block.len() - 1].address,
            count,
        });
        for &found in block
            .iter()
            .filter(|found| matches!(found.kind, Kind::Call | Kind::Jump))
        {
            let leaves = |target: &Address| found.kind == Kind::Call || !range.contains(target);
            let callee = code
                .target(found)
                .filter(leaves)
                .filter(|&target| code.at(target).is_some());
            counts.branches.extend(callee.map(|to| Counted {
                from: found.address,
                to,
                count,
            }));
        }
    }
    counts
}
