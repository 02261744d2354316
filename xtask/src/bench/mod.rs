//! `cargo xtask bench`.

mod flow;
mod generate;
mod loader;
mod profiles;
pub mod programs;
mod record;
mod report;
mod split;

use std::process::ExitCode;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    subject: Option<Subject>,
    #[command(flatten)]
    programs: programs::Options,
}

#[derive(clap::Subcommand)]
enum Subject {
    Generate(generate::Args),
    Profiles(profiles::Args),
    Record(record::Args),
    Loader(loader::Args),
    Flow(flow::Args),
    Split(split::Args),
    Report(report::Args),
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Some(subject) = args.subject else {
        return programs::run(args.programs);
    };
    match subject {
        Subject::Generate(args) => generate::run(args),
        Subject::Profiles(args) => profiles::run(args),
        Subject::Record(args) => record::run(args),
        Subject::Loader(args) => loader::run(args),
        Subject::Flow(args) => flow::run(args),
        Subject::Report(args) => report::run(args),
        Subject::Split(args) => split::run(args),
    }
}
