//! An account of what went into a profile.

use std::ops::AddAssign;
use std::path::PathBuf;

use reheat_profile::Profile;
use serde::Serialize;

/// What became of the samples. Each is `used` or dropped for one of the next three causes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Samples {
    /// All that the recordings hold.
    pub total: u64,
    /// Those that were counted.
    pub used: u64,
    /// Dropped: taken in other binaries or in the kernel.
    pub outside: u64,
    /// Dropped: taken where a function's frame is not yet or no longer on the stack.
    pub in_prologue: u64,
    /// Dropped: only an address, while others have branches.
    pub without_branches: u64,
    /// Whether no sample had branches, so that counts were estimated from addresses.
    pub timer_only: bool,
    /// Used samples whose call stack was used too.
    pub with_stack: u64,
    /// Those whose stack ended early, at an address that no call returns to.
    pub with_cut_stack: u64,
    /// Taken branches within the binary.
    pub branches: u64,
    /// Those of them that start at an instruction that cannot branch.
    pub misplaced_branches: u64,
    /// Dropped: branches from or to the kernel.
    pub kernel_branches: u64,
    /// Dropped: newest branches that the hardware recorded twice.
    pub repeated_branches: u64,
    /// Dropped: stretches between two branches that cannot have run straight through.
    pub impossible_runs: u64,
    /// Samples that the kernel lost while recording.
    pub lost: u64,
    /// Lines of a script that made no sense.
    pub unreadable_lines: u64,
}

impl AddAssign for Samples {
    fn add_assign(&mut self, other: Self) {
        macro_rules! add {
            ($($field:ident)*) => { $(self.$field = self.$field.saturating_add(other.$field);)* };
        }
        add!(total used outside in_prologue without_branches with_stack with_cut_stack branches);
        add!(misplaced_branches kernel_branches repeated_branches impossible_runs lost unreadable_lines);
    }
}

/// What a profile was made from, and how well it is founded.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// What became of the samples. All zero if the input was already counted.
    pub samples: Samples,
    /// The sampled functions of the binary.
    pub functions: usize,
    /// The share of executed code, from 0 to 1, that has no debug info or no probes.
    pub undescribed_share: f64,
    /// Files of split DWARF that sampled code needed and that were not found.
    pub missing_split_files: Vec<PathBuf>,
    /// The mean count of a line, in the least densely sampled of the functions that matter.
    pub density: f64,
    /// How many times more samples would give a better profile, if any would.
    pub record_longer: Option<f64>,
}

/// The lowest density among the densest functions that hold `share` parts per million of all counts.
pub fn density(profile: &Profile, share: u32) -> f64 {
    let mut functions: Vec<(f64, f64)> = profile
        .functions()
        .filter_map(|function| {
            let lines = function.descendants().flat_map(|copy| copy.lines());
            let (sum, lines) = lines.fold((0.0, 0.0), |(sum, lines), line| {
                (sum + line.count as f64, lines + 1.0)
            });
            (lines > 0.0).then_some((sum / lines, sum))
        })
        .collect();
    functions.sort_by(|left, right| right.0.total_cmp(&left.0));
    let mut wanted = functions.iter().map(|&(_, sum)| sum).sum::<f64>() * f64::from(share) / 1e6;
    let needed = functions.iter().take_while(|&&(_, sum)| {
        wanted -= sum;
        wanted + sum > 0.0
    });
    needed.last().map_or(0.0, |&(density, _)| density)
}
