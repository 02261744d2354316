//! `cargo reheat`: the whole loop for a Rust project, on a stable toolchain.

mod flags;
mod project;
pub mod rustc;
mod workload;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use clap::Parser;

use crate::compiler::{self, tuning::Tuning};
use crate::driver::applied::{self, Applied};
use crate::driver::compare::{self, Pair, Summary, Variant, text_bytes};
use crate::driver::{DEFAULT_PROFILE, account, announce, shown, train};
use flags::CargoFlags;
use project::{Build, Project};
use workload::Workload;

const EXAMPLES: &str = "\
Examples:
  cargo reheat optimize -- input.txt                    all in one, with the measured gain
  cargo reheat optimize --run 'app a.txt' --measure 'app b.txt'
  cargo reheat record --bench parse                     write reheat.prof from a benchmark
  cargo reheat record --bin server --run ./load-test.sh
  cargo reheat build                                    build with reheat.prof
  cargo reheat build --profile-file production.prof";

#[derive(Parser)]
#[command(name = "cargo-reheat", bin_name = "cargo")]
enum Cargo {
    /// Sample-based profile-guided optimisation for Rust
    #[command(subcommand, version, after_help = EXAMPLES)]
    Reheat(Action),
}

#[derive(clap::Subcommand)]
enum Action {
    /// Build for recording, run a workload, and write the profile
    #[command(after_help = EXAMPLES)]
    Record {
        #[command(flatten)]
        workload: Workload,
        #[command(flatten)]
        common: Common,
    },
    /// Build with the profile, in target/reheat/
    #[command(after_help = EXAMPLES)]
    Build {
        #[command(flatten)]
        common: Common,
    },
    /// Record, build, and measure the gain over a plain release build
    #[command(after_help = EXAMPLES)]
    Optimize {
        #[command(flatten)]
        workload: Workload,
        #[command(flatten)]
        compare: compare::Options,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
struct Common {
    /// The sample profile [default: reheat.prof at the root of the workspace]
    #[arg(long, value_name = "FILE")]
    profile_file: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    cargo: CargoFlags,
}

/// Runs as a subcommand of cargo, or as the wrapper that such a run gave to cargo.
pub fn run() -> Result<ExitCode> {
    let words: Vec<OsString> = env::args_os().skip(1).collect();
    if let Ok(plan) = env::var(rustc::PLAN_VARIABLE)
        && words.first().is_some_and(|word| word != "reheat")
    {
        return rustc::wrap(&plan, &words);
    }
    let Cargo::Reheat(action) = Cargo::parse();
    match action {
        Action::Record { workload, common } => {
            Session::open(common)?.record(&workload, |command| command)?;
        }
        Action::Build { common } => {
            Session::open(common)?.build()?;
        }
        Action::Optimize {
            workload,
            compare,
            common,
        } => {
            compare.finish(&Session::open(common)?.optimize(&workload, &compare)?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

struct Session {
    project: Project,
    tuning: Tuning,
    profile: PathBuf,
}

impl Session {
    fn open(common: Common) -> Result<Session> {
        let project = Project::open(common.cargo)?;
        let profile = common
            .profile_file
            .unwrap_or_else(|| project.root().join(DEFAULT_PROFILE));
        Ok(Session {
            project,
            tuning: common.tuning,
            profile: std::path::absolute(profile)?,
        })
    }

    fn record(&self, workload: &Workload, adapt: fn(Command) -> Command) -> Result<()> {
        let orders = compiler::Build::new(&self.tuning, None, self.project.toolchain.llvm_version)?;
        announce("Building", "for recording");
        let build = self.project.build_for(&orders)?;
        let commands = workload
            .commands(&self.project, &build)?
            .into_iter()
            .map(adapt);
        train::train(
            commands.collect(),
            &build.binaries(),
            orders.locations,
            &self.profile,
        )
        .map(drop)
    }

    fn build(&self) -> Result<(Build, Option<Applied>)> {
        let profile = shown(&self.profile);
        ensure!(
            self.profile.exists(),
            "there is no {profile}\nhelp: make it with `cargo reheat record`"
        );
        let llvm_version = self.project.toolchain.llvm_version;
        let orders = compiler::Build::new(&self.tuning, Some(&self.profile), llvm_version)?;
        announce("Building", format_args!("with {profile}"));
        let build = self.project.build_for(&orders)?;
        let (binaries, logs) = (build.binaries(), build.logs());
        for binary in &binaries {
            announce("Built", shown(binary));
        }
        account::keep_logs(&self.profile, &logs, &binaries);
        let applied = applied::report(&orders, &logs)?;
        Ok((build, applied))
    }

    fn optimize(&self, workload: &Workload, options: &compare::Options) -> Result<Summary> {
        self.record(workload, train::detached)?;
        announce("Building", "as it is");
        let plain = self.project.build_plain()?;
        let (optimised, applied) = self.build()?;
        let time = options.time(|variant| {
            let build = if variant == Variant::Plain {
                &plain
            } else {
                &optimised
            };
            match &options.measure {
                Some(script) => Ok(vec![workload::shell(script, build)?]),
                None => workload.commands(&self.project, build),
            }
        })?;
        let binaries = optimised.binaries();
        let text_bytes = Pair {
            plain: text_bytes(&plain.binaries())?,
            optimised: text_bytes(&binaries)?,
        };
        Ok(Summary {
            time,
            text_bytes,
            applied,
            binaries,
            profile: self.profile.clone(),
        })
    }
}
