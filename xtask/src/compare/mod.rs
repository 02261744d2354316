//! `cargo xtask compare`.

pub mod generate;
pub mod loader;
pub mod split;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Subject {
    Generate(generate::Args),
    Loader(loader::Args),
    Split(split::Args),
}

pub fn run(subject: Subject) -> anyhow::Result<ExitCode> {
    match subject {
        Subject::Generate(args) => generate::run(args),
        Subject::Loader(args) => loader::run(args),
        Subject::Split(args) => split::run(args),
    }
}
