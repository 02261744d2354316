//! `cargo xtask bench`: how fast the optimised programs are.

pub mod build;
pub mod row;

use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use reheat_corpus::{Program, Workload, cpu_seconds_to_make, output};
use reheat_measure::{Metric, Ratio, Series, text_bytes};
use serde::Serialize;

use crate::table::Table;
use crate::{setup, tools};
use build::Builder;
use row::Row;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo xtask bench --programs lua,sqlite --rounds 30
  cargo xtask bench --rows plain,reheat --row 'strict --flags \"--policy llvm\"'")]
pub struct Options {
    /// The programs to time [default: all]
    #[arg(long, value_delimiter = ',', value_parser = Program::named)]
    programs: Vec<&'static Program>,
    /// The builds to compare. Ratios are to the first.
    #[arg(long, value_delimiter = ',', value_parser = Row::from_text)]
    #[arg(default_value = "plain,control,instrumented,instrumented-layout,timer,llvm,reheat")]
    rows: Vec<Row>,
    /// A further build: its name, then options, which `--row 'x --help'` lists
    #[arg(long = "row", value_name = "ROW", value_parser = Row::from_text)]
    extra_rows: Vec<Row>,
    /// How often to run each build
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// The length of a timed run; 20 is about a second
    #[arg(long, default_value_t = 10)]
    scale: u32,
    /// The length of the training run
    #[arg(long, default_value_t = 100)]
    train_scale: u32,
    /// Use cached profiles even if another build of reheat made them
    #[arg(long)]
    keep_profiles: bool,
    /// Fill the cache and check the outputs, but time nothing
    #[arg(long)]
    build_only: bool,
    /// Print the results, with every run, as JSON
    #[arg(long)]
    json: bool,
}

/// How one build of a program did.
#[derive(Serialize)]
struct Outcome<'a> {
    program: &'a str,
    row: &'a str,
    executable: PathBuf,
    text_bytes: u64,
    /// The CPU time of the final build.
    build_seconds: f64,
    /// Wall time, as a multiple of the first row's.
    time: Ratio,
    #[serde(flatten)]
    series: Series,
}

pub fn run(options: Options) -> Result<ExitCode> {
    setup::install(setup::LLVM)?;
    let reheat = tools::reheat()?;
    let rows: Vec<&Row> = options.rows.iter().chain(&options.extra_rows).collect();
    let programs = match options.programs.as_slice() {
        [] => reheat_corpus::ALL.as_slice(),
        chosen => chosen,
    };
    let mut results = Vec::new();
    for program in programs {
        let executables = build_and_check(program, &rows, &reheat, &options)?;
        if !options.build_only {
            results.push(time(program, &rows, executables, &options)?);
        }
    }
    if options.json {
        let outcomes: Vec<&Outcome> = results.iter().flatten().collect();
        println!("{}", serde_json::to_string_pretty(&outcomes)?);
    } else {
        results
            .iter()
            .for_each(|outcomes| println!("{}", program_table(outcomes)));
        if results.len() > 1 {
            println!("{}", suite_table(&results));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn build_and_check(
    program: &Program,
    rows: &[&Row],
    reheat: &Path,
    options: &Options,
) -> Result<Vec<PathBuf>> {
    let builder = Builder {
        program,
        reheat,
        train_scale: options.train_scale,
        keep_profiles: options.keep_profiles,
    };
    let output_of = |executable: &Path| {
        output(&mut program.command(executable, Workload::Test, options.scale)?)
    };
    let expected = output_of(&program.build::<&str>(&[])?)?;
    let build = |row: &&Row| {
        let title = format!("{}, {}", program.name, row.name);
        eprintln!("Building {title}");
        let executable = builder.build(row).context(title.clone())?;
        let found = output_of(&executable)?;
        ensure!(
            found == expected,
            "{title} printed\n{found}\nbut the plain build\n{expected}"
        );
        Ok(executable)
    };
    rows.iter().map(build).collect()
}

fn time<'a>(
    program: &Program,
    rows: &[&'a Row],
    executables: Vec<PathBuf>,
    options: &Options,
) -> Result<Vec<Outcome<'a>>> {
    eprintln!("Timing {}", program.name);
    let series = reheat_measure::interleave_with(rows.len(), options.rounds.into(), |index| {
        let mut command = program.command(&executables[index], Workload::Test, options.scale)?;
        anyhow::Ok(reheat_measure::run(command.stdout(Stdio::null()))?)
    })?;
    let outcome = |(index, executable): (usize, PathBuf)| {
        Ok(Outcome {
            program: program.name,
            row: &rows[index].name,
            text_bytes: text_bytes(&executable)?,
            build_seconds: cpu_seconds_to_make(&executable)?,
            executable,
            time: series[index].ratio_to(&series[0], Metric::Wall),
            series: series[index].clone(),
        })
    };
    executables.into_iter().enumerate().map(outcome).collect()
}

fn text_ratio(outcomes: &[Outcome], row: usize) -> f64 {
    outcomes[row].text_bytes as f64 / outcomes[0].text_bytes as f64
}

fn program_table(outcomes: &[Outcome]) -> Table {
    let mut table = Table::new([
        outcomes[0].program,
        "median",
        "time [95%]",
        "text",
        "ratio",
        "build",
    ]);
    for (row, outcome) in outcomes.iter().enumerate() {
        table.row([
            outcome.row.to_owned(),
            format!("{:.0} ms", outcome.series.median(Metric::Wall) * 1e3),
            outcome.time.to_string(),
            format!("{} KiB", outcome.text_bytes / 1024),
            format!("{:.3}", text_ratio(outcomes, row)),
            format!("{:.1} s", outcome.build_seconds),
        ]);
    }
    table
}

fn suite_table(results: &[Vec<Outcome>]) -> Table {
    let mean = |value: &dyn Fn(&[Outcome]) -> f64| {
        let logs = results.iter().map(|outcomes| value(outcomes).ln());
        (logs.sum::<f64>() / results.len() as f64).exp()
    };
    let wall = |row: usize, round: usize| mean(&|outcomes| outcomes[row].series.runs[round].wall);
    let mut table = Table::new(["geometric mean", "time [95%]", "text", "build"]);
    for (row, outcome) in results[0].iter().enumerate() {
        let rounds = 0..outcome.series.runs.len();
        table.row([
            outcome.row.to_owned(),
            Ratio::of_pairs(rounds.map(|round| (wall(row, round), wall(0, round)))).to_string(),
            format!("{:.3}", mean(&|outcomes| text_ratio(outcomes, row))),
            format!("{:.1} s", mean(&|outcomes| outcomes[row].build_seconds)),
        ]);
    }
    table
}
