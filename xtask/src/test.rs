//! `cargo xtask test`.

use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;

use crate::setup;
use crate::tools::{self, cargo};

pub fn run() -> Result<ExitCode> {
    setup::install(setup::LLVM.iter().chain(setup::TEST_TOOLS))?;
    step("fmt --all --check", &[])?;
    // Clippy would run the build script again, and has no use for the plugin that it builds.
    step(
        "clippy --workspace --all-targets -- --deny warnings",
        &[("REHEAT_PLUGIN", "off")],
    )?;
    step(
        "test --workspace --no-fail-fast",
        &[("REHEAT_BRIDGE_WERROR", "1")],
    )?;
    Ok(ExitCode::SUCCESS)
}

fn step(args: &str, env: &[(&str, &str)]) -> Result<()> {
    eprintln!("cargo {args}");
    let start = Instant::now();
    tools::run(cargo().args(args.split(' ')).envs(env.iter().copied()))?;
    eprintln!("passed in {:.0?}\n", start.elapsed());
    Ok(())
}
