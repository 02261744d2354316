//! `cargo xtask bench`.

mod flow;
mod generate;
mod loader;
mod profiles;
mod record;
mod split;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Subject {
    Generate(generate::Args),
    Profiles(profiles::Args),
    Record(record::Args),
    Loader(loader::Args),
    Flow(flow::Args),
    Split(split::Args),
}

pub fn run(subject: Subject) -> anyhow::Result<ExitCode> {
    match subject {
        Subject::Generate(args) => generate::run(args),
        Subject::Profiles(args) => profiles::run(args),
        Subject::Record(args) => record::run(args),
        Subject::Loader(args) => loader::run(args),
        Subject::Flow(args) => flow::run(args),
        Subject::Split(args) => split::run(args),
    }
}
