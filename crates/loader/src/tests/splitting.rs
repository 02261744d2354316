//! Which machine blocks are cold.

use reheat_profile::{Cutoff, Flavour};

use super::{Run, llvm, tuned};
use crate::split::{MachineBlock, MachineFunction, ProfileKind, cold_blocks};

/// Splits a function whose blocks are written as counts. `?` is no count; a `p` after it makes a
/// landing pad, and `!` a block that cannot move. The entry leads to the second block and the
/// pads, and each later block to the next. The answer has `c` for each cold block.
fn split(run: Run, profile: ProfileKind, blocks: &str) -> String {
    let words: Vec<&str> = blocks.split(' ').collect();
    let is_pad = |place: &u32| words[*place as usize].contains('p');
    let last = words.len() as u32 - 1;
    let successors: Vec<Vec<u32>> = (0..=last)
        .map(|place| match place {
            0 => (1..=last)
                .filter(|next| *next == 1 || is_pad(next))
                .collect(),
            _ => (place + 1..=last)
                .take(1)
                .filter(|next| !is_pad(next))
                .collect(),
        })
        .collect();
    let blocks = words
        .iter()
        .zip(&successors)
        .map(|(word, successors)| MachineBlock {
            count: word.trim_end_matches(['p', '!']).parse().ok(),
            successors,
            is_landing_pad: word.contains('p'),
            can_move: !word.contains('!'),
        });
    let blocks: Vec<MachineBlock> = blocks.collect();
    let function = MachineFunction {
        entry_count: blocks[0].count,
        blocks: &blocks,
        profile,
        cutoffs: &[Cutoff {
            cutoff: 999_990,
            min_count: 5,
            num_counts: 1,
        }],
    };
    let cold = cold_blocks(
        &function,
        &run.settings.options(Flavour::default()).unwrap(),
    );
    cold.iter()
        .map(|&is_cold| if is_cold { 'c' } else { '-' })
        .collect()
}

#[test]
fn exact_counts_go_by_the_percentile_and_no_count_is_cold() {
    let exact = |run| split(run, ProfileKind::Instrumented, "0 6 5 1 0 ?");
    assert_eq!(exact(llvm()), "--cccc");
    assert_eq!(exact(llvm().with("mfs-psi-cutoff", "0")), "----cc");
    assert_eq!(
        exact(
            llvm()
                .with("mfs-psi-cutoff", "0")
                .with("mfs-count-threshold", "2")
        ),
        "---ccc"
    );
}

#[test]
fn samples_split_only_hot_functions_and_no_count_is_kept() {
    assert_eq!(split(llvm(), ProfileKind::Sampled, "1 100 1 0 ?"), "---c-");
    assert_eq!(split(llvm(), ProfileKind::Sampled, "1 99 1 0 ?"), "-----");
}

#[test]
fn tuned_splits_whatever_was_sampled_densely_enough() {
    let run = || tuned().with("mfs-min-samples", "20");
    assert_eq!(split(run(), ProfileKind::Sampled, "1 20 0"), "--c");
    assert_eq!(split(run(), ProfileKind::Sampled, "1 19 0"), "---");
}

#[test]
fn landing_pads_move_together_or_not_at_all() {
    let sampled = |blocks| split(llvm(), ProfileKind::Sampled, blocks);
    assert_eq!(sampled("100 100 0p 0 0p"), "--ccc");
    assert_eq!(sampled("100 100 0p 0 9p"), "---c-");
    assert_eq!(sampled("100 0! 0p 0 0p!"), "---c-");
}

#[test]
fn exception_code_moves_without_a_profile() {
    assert_eq!(split(llvm(), ProfileKind::Absent, "? ? ? ?p ?"), "-----");
    let run = llvm().with("mfs-split-ehcode", "true");
    assert_eq!(split(run, ProfileKind::Absent, "? ? ? ?p ?"), "---cc");
}
