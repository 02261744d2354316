//! The command line of reheat, shared by its two executables.

mod cargo;
mod commands;
mod compiler;
mod demangle;
mod driver;
mod input;
mod output;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use commands::{
    apply, diff, doctor, explain, flags, generate, merge, optimize, order, record, report, show,
};

const EXAMPLES: &str = "\
Examples:
  reheat optimize --build make --run './app input'    all in one, for C and C++
  cargo reheat optimize -- input                      all in one, for Rust

  clang-22 -O2 $(reheat flags) app.c -o app           or step by step
  reheat record -o app.data -- ./app input
  reheat generate --binary app --perfdata app.data --output app.prof
  clang-22 -O2 $(reheat flags --profile app.prof) app.c -o app-fast";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  reheat completions bash > ~/.local/share/bash-completion/completions/reheat
  reheat completions fish > ~/.config/fish/completions/reheat.fish";

/// Sample-based profile-guided optimisation for C, C++ and Rust
#[derive(Parser)]
#[command(name = "reheat", version, after_help = EXAMPLES)]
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
    Report(report::Args),
    Explain(explain::Args),
    Apply(apply::Args),
    Doctor(doctor::Args),
    /// Print a shell's completion script
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// Runs `reheat` on the arguments of this process.
pub fn reheat() -> ExitCode {
    let words = input::respell(&Command::command(), std::env::args_os());
    finish(match Command::parse_from(words) {
        Command::Optimize(args) => optimize::run(args),
        Command::Flags(args) => flags::run(args),
        Command::Record(args) => record::run(args),
        Command::Generate(args) => generate::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Show(args) => show::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Order(args) => order::run(args),
        Command::Report(args) => report::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Apply(args) => apply::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Completions { shell } => completions(shell),
    })
}

/// Runs `cargo reheat` on the arguments of this process.
pub fn cargo_reheat() -> ExitCode {
    finish(cargo::run())
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "reheat", &mut script);
    output::print_with("-".as_ref(), |out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}

fn finish(outcome: anyhow::Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
