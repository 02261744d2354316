//! `cargo xtask compare generate`.

mod cases;
pub mod inputs;
mod programs;
mod verdict;

use std::path::PathBuf;
use std::process::ExitCode;

use crate::tools;
use verdict::Verdict;

/// Checks that `reheat generate` writes the profiles that llvm-profgen writes
#[derive(clap::Args)]
pub struct Args {
    /// LLVM's `llvm/test/tools/llvm-profgen`, to run its cases and not the corpus
    folder: Option<PathBuf>,
    /// The programs of the corpus to record
    #[arg(long, value_delimiter = ',', default_value = "lua,sqlite,luau,syn")]
    programs: Vec<String>,
    /// Keeps both tools' outputs in this directory
    #[arg(long, value_name = "DIRECTORY")]
    keep: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let reheat = tools::reheat()?;
    let temporary = tempfile::tempdir()?;
    let scratch = std::path::absolute(args.keep.as_deref().unwrap_or(temporary.path()))?;
    std::fs::create_dir_all(&scratch)?;
    let verdicts = match &args.folder {
        Some(folder) => cases::compare(&folder.canonicalize()?, &reheat, &scratch)?,
        None => programs::compare(&args.programs, &reheat, &scratch)?,
    };
    anyhow::ensure!(!verdicts.is_empty(), "there was nothing to compare");

    let count =
        |wanted: fn(&Verdict) -> bool| verdicts.iter().filter(|verdict| wanted(verdict)).count();
    let unexplained = count(|verdict| matches!(verdict, Verdict::Different(_)));
    println!(
        "{} runs: {} the same, {} different for a known reason, {unexplained} different",
        verdicts.len(),
        count(|verdict| matches!(verdict, Verdict::Same)),
        count(|verdict| matches!(verdict, Verdict::Explained(_))),
    );
    Ok(if unexplained == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
