//! `cargo xtask bench loader`.

use std::process::ExitCode;

/// `cargo xtask bench loader`
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("not written yet")
}
