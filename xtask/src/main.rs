//! Tests, benchmarks and other chores of the project.

mod bench;
mod compare;
mod demo;
mod dist;
mod setup;
mod table;
mod test;
mod tools;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Run the lints and the tests, after installing what they need
    Test,
    /// Optimise SQLite, and show the gain
    Demo,
    /// Build the release archive
    Dist(dist::Args),
    /// Time the programs that reheat optimises, or one part of reheat, beside its peers
    Bench(bench::Args),
    /// Compare reheat's results with LLVM's
    #[command(subcommand)]
    Compare(compare::Subject),
}

fn main() -> anyhow::Result<ExitCode> {
    match Task::parse() {
        Task::Test => test::run(),
        Task::Demo => demo::run(),
        Task::Dist(args) => dist::run(args),
        Task::Bench(args) => bench::run(args),
        Task::Compare(subject) => compare::run(subject),
    }
}
