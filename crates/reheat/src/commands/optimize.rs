//! `reheat optimize`: the whole loop for a C or C++ project.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::compiler::tuning::Tuning;
use crate::driver::native::Project;
use crate::driver::{DEFAULT_PROFILE, compare};

const EXAMPLES: &str = "\
Examples:
  reheat optimize --build 'make -j8' --run './app train.txt' --measure './app test.txt'
  reheat optimize --build 'cmake --build build' --run build/benchmark
  reheat optimize --build 'ninja -C ../out' --build-dir ../out --run ./load-test.sh
  reheat optimize --build make --run ./app --profile production.prof";

/// Build a C or C++ project, record it, build it with the profile, and measure the gain
///
/// The project needs no change. The optimised binaries end up where the build always puts them.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell command that makes an optimised build with clang or GCC
    #[arg(long, value_name = "CMD")]
    build: String,
    /// A shell command that gives the program typical work. It runs many times.
    #[arg(long, value_name = "CMD")]
    run: String,
    /// A directory that the build writes to, if that is not under the current one
    #[arg(long, value_name = "DIRECTORY")]
    build_dir: Vec<PathBuf>,
    /// Where to write the profile
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_PROFILE)]
    output: PathBuf,
    /// Use this profile, and record nothing
    #[arg(long, value_name = "FILE", conflicts_with = "output")]
    profile: Option<PathBuf>,
    #[command(flatten)]
    compare: compare::Options,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // Builds are long, so look for mistakes first.
    args.tuning.loader.settings()?;
    match &args.profile {
        Some(profile) => drop(crate::input::Input::open(profile)?),
        None => drop(crate::output::Output::create(&args.output)?),
    }

    let project = Project::build_plain(&args.build, &args.build_dir, &args.tuning)?;
    let (profile, trained) = match &args.profile {
        Some(profile) => (profile, None),
        None => (&args.output, Some(project.train(&args.run, &args.output)?)),
    };
    let optimised = project.build_with(profile)?;
    let summary = project.compare(optimised, trained, &args.run, &args.compare)?;
    args.compare.finish(&summary)?;
    Ok(ExitCode::SUCCESS)
}
