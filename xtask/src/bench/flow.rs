//! `cargo xtask bench flow`.

use std::process::ExitCode;

/// `cargo xtask bench flow`
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("not written yet")
}
