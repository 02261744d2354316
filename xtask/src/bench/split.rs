//! `cargo xtask bench split`: what splitting does to hot text and to run time.

use std::fs;
use std::path::Path;
use std::process::{ExitCode, Stdio};

use anyhow::Result;
use reheat_corpus::Workload;
use reheat_measure::Metric;
use reheat_profile::Profile;
use rustc_hash::FxHashSet;

use super::programs::build::Builder;
use super::programs::row::Row;
use crate::compare::loader::modules::{Programs, builder};
use crate::compare::split::code_sizes;
use crate::table::Table;
use crate::tools;

/// Hot text size and run time, with and without splitting
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    programs: Programs,
    /// How often to run each build; 0 only fills the cache and reports sizes
    #[arg(long, default_value_t = 30)]
    rounds: usize,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let reheat = tools::reheat()?;
    let split_row = Row::from_text("reheat")?;
    let whole_row = Row::from_text("whole --flags=--split-machine-functions=false")?;
    let mut table = Table::new([
        "program",
        "hot text whole",
        "split",
        "ratio",
        "time split [95%]",
        "control [95%]",
    ]);
    for program in args.programs.chosen {
        let builder = Builder {
            keep_profiles: false,
            ..builder(&reheat, program)
        };
        let (whole, split) = (builder.build(&whole_row)?, builder.build(&split_row)?);
        let profile = Profile::read(&fs::read(builder.profile(&split_row)?)?)?;
        let sizes = [hot_text(&whole, &profile)?, hot_text(&split, &profile)?];

        let builds = [&whole, &split, &whole];
        let series = reheat_measure::interleave_with(builds.len(), args.rounds, |index| {
            let mut command = program.command(builds[index], Workload::Test, 10)?;
            anyhow::Ok(reheat_measure::run(command.stdout(Stdio::null()))?)
        })?;
        let time = |index: usize| series[index].ratio_to(&series[0], Metric::Wall).to_string();
        table.row([
            program.name.to_owned(),
            format!("{} KiB", sizes[0] / 1024),
            format!("{} KiB", sizes[1] / 1024),
            format!("{:.2}", sizes[1] as f64 / sizes[0] as f64),
            time(1),
            time(2),
        ]);
    }
    println!("{table}");
    Ok(ExitCode::SUCCESS)
}

/// The bytes of the functions that have samples, without their cold parts.
fn hot_text(executable: &Path, profile: &Profile) -> Result<u64> {
    let instances = profile
        .functions()
        .flat_map(|function| function.descendants());
    let sampled: FxHashSet<_> = instances
        .filter(|it| it.total() > 0)
        .map(|it| it.name())
        .collect();
    let is_sampled = |symbol: &str| {
        profile
            .names()
            .find(symbol)
            .is_some_and(|it| sampled.contains(&it))
    };
    let sizes = code_sizes(executable)?;
    Ok(sizes
        .iter()
        .filter(|(symbol, _)| is_sampled(symbol))
        .map(|(_, size)| size)
        .sum())
}
