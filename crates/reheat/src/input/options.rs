//! The options that `merge`, `show` and `diff` share.

use std::path::Path;

use anyhow::{Context, anyhow};
use reheat_profile::{Flavour, Mismatch, Profile};

use super::Input;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadOptions {
    /// Threads to use [default: one for each core]
    #[arg(short = 'j', long, value_name = "N")]
    num_threads: Option<usize>,

    /// Take the discriminators of the input to be flow-sensitive; text cannot say so itself
    #[arg(long)]
    profile_isfs: bool,

    /// Keep flow-sensitive discriminators only up to this pass
    #[arg(long, value_enum, ignore_case = true, value_name = "PASS")]
    fs_discriminator_pass: Option<Pass>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Pass {
    Base,
    Pass1,
    Pass2,
    Pass3,
    #[value(alias = "PassLast")]
    Last,
}

impl Pass {
    /// The base discriminator has 8 bits, and each pass adds 6.
    fn mask(self) -> u32 {
        u32::MAX >> (6 * (Self::Last as u32 - self as u32))
    }
}

impl ReadOptions {
    /// Starts the threads. The main thread is one of them, so small jobs never leave it.
    pub fn start_threads(&self) -> anyhow::Result<()> {
        rayon::ThreadPoolBuilder::new()
            .num_threads(self.num_threads.unwrap_or(0))
            .use_current_thread()
            .build_global()
            .context("cannot start threads; try a smaller --num-threads")
    }

    pub fn read(&self, input: &Input) -> anyhow::Result<Profile> {
        let mut profile = input.profile()?;
        let flow_sensitive = profile.flavour().flow_sensitive || self.profile_isfs;
        profile.set_flavour(Flavour {
            flow_sensitive,
            ..profile.flavour()
        });
        if flow_sensitive && let Some(pass) = self.fs_discriminator_pass {
            profile.mask_discriminators(pass.mask());
        }
        Ok(profile)
    }
}

/// The error for two files that one cannot `verb`.
pub fn mismatch(verb: &str, first: &Path, second: &Path, error: Mismatch) -> anyhow::Error {
    let fix = if error.first.probes == error.second.probes {
        "remove the contexts first, with `reheat merge --convert-sample-profile-layout=nest`"
    } else {
        "probes and lines number a function differently; record builds made with the same flags"
    };
    anyhow!(
        "cannot {verb} {} ({}) with {} ({})\nhelp: {fix}",
        first.display(),
        error.first,
        second.display(),
        error.second,
    )
}
