//! `reheat generate`.

use std::process::ExitCode;

/// `reheat generate`
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("not written yet")
}
