//! `reheat report`.

mod evidence;
mod origins;
mod sources;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use reheat_report::Report;

use crate::output::Output;
pub use evidence::Options;
pub use sources::keep_sources;

const EXAMPLES: &str = "\
Examples:
  reheat report reheat.prof -o report.html          after `reheat optimize` or `cargo reheat`
  reheat report app.prof -o report.html --binary app

  clang-22 -O2 $(reheat flags --profile app.prof --log log) app.c -o app-fast
  reheat report app.prof -o report.html --binary app --log log";

/// Write an HTML page on what a profile says and what the compiler did with it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A sample profile in any format, or - for standard input
    profile: PathBuf,
    /// The page, or - for standard output. It holds the sampled lines of your source.
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    evidence: Options,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let page = args.output.canonicalize().ok();
    let mut inputs = args.evidence.binaries.iter().chain([&args.profile]);
    ensure!(
        page.is_none() || !inputs.any(|input| input.canonicalize().ok() == page),
        "the page would replace {}\nhelp: give -o another name, such as report.html",
        args.output.display()
    );
    let mut output = Output::create(&args.output)?;
    let (mut profile, evidence) = args.evidence.gather(&args.profile)?;
    let title = args.profile.file_name().unwrap_or_default();
    Report::for_page(&mut profile, &evidence)
        .write_page(&title.to_string_lossy(), &mut output)
        .with_context(|| format!("cannot write {}", args.output.display()))?;
    output.commit()?;
    Ok(ExitCode::SUCCESS)
}
