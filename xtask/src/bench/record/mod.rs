//! `cargo xtask bench record`: what recording costs, and how right its counts are.

mod accuracy;
mod cost;
mod server;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use reheat_corpus::{Language, Program, output};
use serde::Deserialize;
use tempfile::TempDir;

use crate::{setup, tools};

/// What `reheat record` costs, and how right its counts are
#[derive(clap::Args)]
pub struct Args {
    /// What to measure
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "cost,server,accuracy,ends"
    )]
    parts: Vec<Part>,
    /// The programs for all parts but the server
    #[arg(long, value_delimiter = ',', default_value = "lua,sqlite")]
    programs: Vec<String>,
    /// How often each timed run is repeated
    #[arg(long, default_value_t = 10)]
    rounds: usize,
    /// Build the programs and take their exact counts, but measure nothing
    #[arg(long)]
    build_only: bool,
    /// Be the server of the benchmark
    #[arg(long, hide = true)]
    serve: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// The slowdown and the yield
    Cost,
    /// The same for a threaded server, with its latency
    Server,
    /// The overlap with valgrind's exact counts
    Accuracy,
    /// Why bursts end, in baseline and x86-64-v3 builds
    Ends,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.serve {
        return server::serve().map(|()| ExitCode::SUCCESS);
    }
    if args.parts.contains(&Part::Accuracy) {
        setup::install(setup::VALGRIND)?;
    }
    let programs = args.programs.iter().map(|name| Program::named(name));
    let programs = programs.collect::<Result<Vec<_>>>()?;
    let recorder = Recorder {
        reheat: tools::reheat()?,
        directory: TempDir::new()?,
    };
    for part in args.parts {
        if args.build_only {
            for program in &programs {
                build(program, part == Part::Ends)?;
                if part == Part::Accuracy {
                    accuracy::exact_counts(program)?;
                }
            }
            continue;
        }
        let table = match part {
            Part::Cost => cost::slowdown(&recorder, &programs, args.rounds)?,
            Part::Server => server::latency(&recorder, args.rounds)?,
            Part::Accuracy => accuracy::overlap(&recorder, &programs)?,
            Part::Ends => cost::ends(&recorder, &programs)?,
        };
        println!("{table}");
    }
    Ok(ExitCode::SUCCESS)
}

/// Without debug info, which valgrind cannot read and the recorder does not need.
fn build(program: &Program, for_v3: bool) -> Result<PathBuf> {
    let flag = match program.language() {
        Language::Rust => "-Ctarget-cpu=x86-64-v3",
        Language::C | Language::Cxx => "-march=x86-64-v3",
    };
    program.build(for_v3.then_some(flag).as_slice())
}

/// What `reheat record --json` prints.
#[derive(Deserialize)]
struct Figures {
    bursts: f64,
    branches: f64,
    ends: std::collections::BTreeMap<String, f64>,
    cpu_seconds: f64,
    stopped_seconds: f64,
    longest_pause_seconds: f64,
    recorder_cpu_seconds: f64,
}

impl Figures {
    const HEADER: [&str; 5] = [
        "Stopped",
        "Recorder's CPU",
        "Bursts/CPU-s",
        "Branches/CPU-s",
        "Longest pause",
    ];

    fn parse(printed: &str) -> Result<Self> {
        let line = printed.lines().last().context("reheat printed nothing")?;
        Ok(serde_json::from_str(line)?)
    }

    /// The cells under [`Self::HEADER`], for several recordings together.
    fn cells(all: &[Self]) -> [String; 5] {
        let sum = |figure: fn(&Self) -> f64| all.iter().map(figure).sum::<f64>();
        let rate = |figure| sum(figure) / sum(|one| one.cpu_seconds);
        let longest = all
            .iter()
            .map(|one| one.longest_pause_seconds)
            .fold(0.0, f64::max);
        [
            format!("{:.2}%", 100.0 * rate(|one| one.stopped_seconds)),
            format!("{:.2}%", 100.0 * rate(|one| one.recorder_cpu_seconds)),
            format!("{:.0}", rate(|one| one.bursts)),
            format!("{:.0}", rate(|one| one.branches)),
            format!("{:.1} ms", 1e3 * longest),
        ]
    }
}

struct Recorder {
    reheat: PathBuf,
    directory: TempDir,
}

impl Recorder {
    fn file(&self) -> PathBuf {
        self.directory.path().join("perf.data")
    }

    fn command(&self, overhead: u32) -> Command {
        let mut command = Command::new(&self.reheat);
        command
            .args([
                "record",
                "--json",
                &format!("--overhead={overhead}"),
                "--output",
            ])
            .arg(self.file());
        command
    }

    fn record(&self, overhead: u32, workload: &Command) -> Result<Figures> {
        Figures::parse(&output(
            self.command(overhead)
                .arg("--")
                .args(tools::words(workload)),
        )?)
    }
}

fn training_run(program: &Program, executable: &Path, scale: u32) -> Result<Command> {
    program.command(executable, reheat_corpus::Workload::Train, scale)
}
