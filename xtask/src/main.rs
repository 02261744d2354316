//! Tests, benchmarks and other chores of the project.

mod bench;
mod compare;
#[allow(dead_code)]
mod table;
#[allow(dead_code)]
mod tools;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Time reheat beside its peers
    #[command(subcommand)]
    Bench(bench::Subject),
    /// Compare reheat's results with LLVM's
    #[command(subcommand)]
    Compare(compare::Subject),
}

fn main() -> anyhow::Result<ExitCode> {
    match Task::parse() {
        Task::Bench(subject) => bench::run(subject),
        Task::Compare(subject) => compare::run(subject),
    }
}
