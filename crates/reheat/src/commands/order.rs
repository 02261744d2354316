//! `reheat order`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use reheat_loader::Policy;
use reheat_loader::order::ProfiledCalls;

use crate::{demangle, input, output};

const EXAMPLES: &str = "\
Examples:
  reheat order app.prof --demangle
  diff <(reheat order app.prof) <(reheat order app.prof --policy llvm)";

/// Print the functions of a profile in the order the loader takes them: callers first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A sample profile in any format, or - for standard input
    profile: PathBuf,
    /// Inside a cycle, `tuned` leaves the least weight on backward calls and `llvm` follows the
    /// maximum spanning tree
    #[arg(long, default_value_t)]
    policy: Policy,
    /// Print C++ and Rust names as they are in the source
    #[arg(long)]
    demangle: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let profile = input::read_profile(&args.profile)?;
    let names = profile.names();
    let order = ProfiledCalls::of(&profile).callers_first(names, args.policy.into());
    output::print_with(Path::new("-"), |out| {
        for name in order {
            if args.demangle {
                writeln!(out, "{}", demangle::readable(names, name))?;
            } else {
                writeln!(out, "{}", names.spelling(name))?;
            }
        }
        Ok(())
    })?;
    Ok(ExitCode::SUCCESS)
}
