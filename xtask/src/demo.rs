//! `cargo xtask demo`.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Result;
use reheat_corpus::{SQLITE, Workload};

use crate::{setup, tools};

pub fn run() -> Result<ExitCode> {
    setup::install(setup::LLVM)?;
    let reheat = tools::reheat()?;
    let directory = tools::target_directory()?.join("demo");
    fs::create_dir_all(&directory)?;

    let sources = SQLITE.sources()?;
    let mut build = Command::new(sources.compiler);
    build.args(&sources.compile_flags).args(&sources.files);
    build.args(&sources.link_flags).args(["-o", "sqlite"]);
    let workload = |workload, scale| SQLITE.command(Path::new("./sqlite"), workload, scale);

    eprintln!("Optimising SQLite in {}.", directory.display());
    eprintln!("It is trained on one set of queries, and timed on another.\n");
    let mut optimize = Command::new(reheat);
    optimize.arg("optimize").current_dir(directory);
    optimize.args(["--build", &shell_line(&build)?]);
    optimize.args(["--run", &shell_line(&workload(Workload::Train, 60)?)?]);
    optimize.args(["--measure", &shell_line(&workload(Workload::Test, 20)?)?]);
    tools::run(&mut optimize)?;
    Ok(ExitCode::SUCCESS)
}

fn shell_line(command: &Command) -> Result<String> {
    let words: Vec<_> = tools::words(command)
        .map(|word| word.to_string_lossy())
        .collect();
    Ok(shlex::try_join(words.iter().map(AsRef::as_ref))?)
}
