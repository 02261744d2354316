//! `cargo xtask bench split`.

use std::process::ExitCode;

/// `cargo xtask bench split`
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("not written yet")
}
