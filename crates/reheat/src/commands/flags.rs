//! `reheat flags`: what to pass to clang.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, ensure};

use crate::compiler::tuning::Tuning;
use crate::compiler::{Build, LLVM_VERSION, clang};

/// The first clang that takes `--config` and its file as one word.
const JOINED_CONFIG_SINCE: u32 = 16;

const EXAMPLES: &str = "\
Examples:
  clang-22 -O2 $(reheat flags) app.c -o app
  clang-22 -O2 $(reheat flags --profile app.prof) app.c -o app-fast";

/// Print the flag for clang: for the build to record, or with a profile for the optimised build
///
/// Pass it both when compiling and when linking.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The profile to optimise with: sampled, or an instrumented .profdata
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// The clang that will get the flag, if it is not version 22
    #[arg(long, value_name = "PROGRAM")]
    compiler: Option<PathBuf>,
    /// Log each decision of the loader and the splitter to files in this directory
    #[arg(long, value_name = "DIRECTORY", requires = "profile")]
    log: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let version = args.compiler.map_or(Ok(LLVM_VERSION), major_version)?;
    let mut build = Build::new(&args.tuning, args.profile.as_deref(), version)?;
    build.settings.log = args.log.map(std::path::absolute).transpose()?;
    let config = clang::config_file(&build, version)?.display().to_string();
    if config.contains(char::is_whitespace) {
        eprintln!(
            "note: the flag holds a space, so quote it, or set REHEAT_CACHE to a path without"
        );
    }
    let separator = if version < JOINED_CONFIG_SINCE {
        ' '
    } else {
        '='
    };
    println!("--config{separator}{config}");
    Ok(ExitCode::SUCCESS)
}

fn major_version(compiler: PathBuf) -> anyhow::Result<u32> {
    let name = compiler.display();
    let output = Command::new(&compiler)
        .args(["-E", "-dM", "-x", "c", "-"])
        .output();
    let output = output.with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name} is no working C compiler");
    let macros = String::from_utf8_lossy(&output.stdout);
    let mut versions = macros
        .lines()
        .filter_map(|it| it.strip_prefix("#define __clang_major__ "));
    versions
        .find_map(|version| version.parse().ok())
        .with_context(|| format!("{name} is not clang\nhelp: `reheat optimize` also drives GCC"))
}
