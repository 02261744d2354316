//! `cargo xtask bench flow`.

mod accuracy;
mod shapes;
mod speed;

use std::process::ExitCode;

use reheat_corpus::{LUA, LUAU, Program, SQLITE};

/// The speed of the three ways to derive counts, or their accuracy
#[derive(clap::Args)]
pub struct Args {
    /// Compare the branch probabilities of real programs with exact counts
    #[arg(long)]
    accuracy: bool,
    /// The C and C++ programs for that [default: lua,sqlite,luau]
    #[arg(long, value_delimiter = ',', value_parser = Program::named, requires = "accuracy")]
    programs: Vec<&'static Program>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let table = match (args.accuracy, args.programs.as_slice()) {
        (false, _) => speed::table(),
        (true, []) => accuracy::table(&[&LUA, &SQLITE, &LUAU])?,
        (true, chosen) => accuracy::table(chosen)?,
    };
    println!("{table}");
    Ok(ExitCode::SUCCESS)
}
