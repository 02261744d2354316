//! The command line of reheat, shared by its two executables.

mod cargo;
mod commands;
mod compiler;
mod demangle;
mod input;
mod output;

use std::process::ExitCode;

use clap::Parser;

use commands::{apply, diff, doctor, flags, generate, merge, optimize, order, record, show};

/// Sample-based profile-guided optimisation for C, C++ and Rust
#[derive(Parser)]
#[command(name = "reheat", version)]
enum Command {
    Optimize(optimize::Args),
    Flags(flags::Args),
    Record(record::Args),
    Generate(generate::Args),
    Merge(merge::Args),
    Show(show::Args),
    #[command(visible_alias = "overlap")]
    Diff(diff::Args),
    Order(order::Args),
    Apply(apply::Args),
    Doctor(doctor::Args),
}

/// Runs `reheat` on the arguments of this process.
pub fn reheat() -> ExitCode {
    finish(match Command::parse() {
        Command::Optimize(args) => optimize::run(args),
        Command::Flags(args) => flags::run(args),
        Command::Record(args) => record::run(args),
        Command::Generate(args) => generate::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Show(args) => show::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Order(args) => order::run(args),
        Command::Apply(args) => apply::run(args),
        Command::Doctor(args) => doctor::run(args),
    })
}

fn finish(outcome: anyhow::Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
