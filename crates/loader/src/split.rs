//! Which blocks of a machine function move to a cold section.

use reheat_profile::Cutoff;

use crate::Options;
use crate::hotness::{Hotness, count_at};
use crate::options::SplitOptions;

/// Where a module's counts came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ProfileKind {
    /// It has none.
    Absent,
    /// Samples, which miss code that ran rarely.
    Sampled,
    /// Instrumentation, context-sensitive or not, which misses nothing.
    Instrumented,
}

/// A block of machine code.
#[derive(Clone, Copy, Debug)]
pub struct MachineBlock<'a> {
    /// How often it ran, if that is known.
    pub count: Option<u64>,
    /// The places of the blocks it can jump or unwind to.
    pub successors: &'a [u32],
    /// Whether the unwinder enters it.
    pub is_landing_pad: bool,
    /// Whether the target can reach it in another section.
    pub can_move: bool,
}

/// A function whose blocks have been placed.
#[derive(Clone, Copy, Debug)]
pub struct MachineFunction<'a> {
    /// Its blocks, the entry first.
    pub blocks: &'a [MachineBlock<'a>],
    /// How often it ran, if it has a profile.
    pub entry_count: Option<u64>,
    /// The kind of the module's profile.
    pub profile: ProfileKind,
    /// The percentiles of that profile.
    pub cutoffs: &'a [Cutoff],
}

/// For each block, whether it moves to the function's cold part.
pub fn cold_blocks(function: &MachineFunction<'_>, options: &Options) -> Vec<bool> {
    let blocks = function.blocks;
    let splitting = &options.splitting;
    let mut is_cold = if splitting.exception_code {
        exception_only(blocks)
    } else {
        vec![false; blocks.len()]
    };

    // LLVM's rule for exception code takes the place of the profile; ours adds to it.
    let uses_counts = !splitting.exception_code || splitting.min_samples.is_some();
    if uses_counts && is_well_counted(function, options) {
        for (is_cold, block) in is_cold.iter_mut().zip(blocks).skip(1) {
            *is_cold |= is_cold_count(block.count, function, splitting);
        }
    }
    for (is_cold, block) in is_cold.iter_mut().zip(blocks) {
        *is_cold &= block.can_move;
    }

    // A function's exception table has one base address for all its landing pads.
    let pads = || (0..blocks.len()).filter(|&place| blocks[place].is_landing_pad);
    if !pads().all(|pad| is_cold[pad]) {
        pads().for_each(|pad| is_cold[pad] = false);
    }
    is_cold
}

/// Whether a low count in this function means that a block is cold, not that it was missed.
fn is_well_counted(function: &MachineFunction<'_>, options: &Options) -> bool {
    let Some(entry_count) = function.entry_count else {
        return false;
    };
    let counts = function.blocks.iter().filter_map(|block| block.count);
    let peak = counts.fold(entry_count, u64::max);
    match function.profile {
        ProfileKind::Absent => false,
        ProfileKind::Instrumented => true,
        ProfileKind::Sampled => {
            Hotness::new(function.cutoffs, &options.hotness).is_hot(peak)
                || (options.splitting.min_samples).is_some_and(|enough| peak >= enough)
        }
    }
}

fn is_cold_count(
    count: Option<u64>,
    function: &MachineFunction<'_>,
    options: &SplitOptions,
) -> bool {
    let is_exact = function.profile == ProfileKind::Instrumented;
    match count {
        None => is_exact,
        Some(count) if is_exact && options.cutoff > 0 => {
            count_at(function.cutoffs, options.cutoff).is_some_and(|limit| count <= limit)
        }
        Some(count) => count < options.count_threshold,
    }
}

/// The landing pads, and the blocks that control reaches only through one.
fn exception_only(blocks: &[MachineBlock<'_>]) -> Vec<bool> {
    let reach = |mut pending: Vec<usize>| {
        let mut is_reached = vec![false; blocks.len()];
        while let Some(place) = pending.pop() {
            if !std::mem::replace(&mut is_reached[place], true) {
                let successors = blocks[place].successors.iter().map(|&next| next as usize);
                pending.extend(successors.filter(|&next| !blocks[next].is_landing_pad));
            }
        }
        is_reached
    };
    let pads = (0..blocks.len()).filter(|&place| blocks[place].is_landing_pad);
    let (normally, by_unwinding) = (reach(vec![0]), reach(pads.collect()));
    std::iter::zip(normally, by_unwinding)
        .map(|(normally, by_unwinding)| by_unwinding && !normally)
        .collect()
}
