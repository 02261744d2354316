//! `cargo xtask compare split`.

use std::process::ExitCode;

/// `cargo xtask compare split`
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("not written yet")
}
