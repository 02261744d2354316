//! `cargo xtask compare loader`.

use std::process::ExitCode;

/// `cargo xtask compare loader`
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("not written yet")
}
