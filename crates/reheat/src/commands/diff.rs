//! `reheat diff`.

use std::process::ExitCode;

/// `reheat diff`
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("not written yet")
}
