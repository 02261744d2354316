//! `cargo xtask bench profiles`: `merge`, `show` and `diff` beside llvm-profdata.

pub mod synthetic;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use fastrand::Rng;
use reheat_corpus::Key;
use reheat_measure::Metric;

use crate::table::Table;
use crate::tools;
use synthetic::{BYTES_PER_FUNCTION, Recording};

const PEER: &str = "llvm-profdata-22";
const SMALL_BYTES: u64 = 100_000;
const FLEET_MACHINES: u64 = 1000;
const FLEET_FUNCTIONS: u64 = 10_000;
const FUNCTIONS_PER_MACHINE: usize = 300;

/// Time merge, show and diff beside llvm-profdata, and check that they agree
#[derive(clap::Args)]
pub struct Args {
    /// Only the rows whose label matches, such as `large` or `merge|diff`
    #[arg(long, default_value = "")]
    only: regex::Regex,

    /// Runs of each command
    #[arg(long, default_value_t = 3)]
    rounds: usize,

    /// The size of the large profile as text, in megabytes
    #[arg(long, default_value_t = 300)]
    large: u64,

    /// Add a row that merges these profiles ten times over
    #[arg(long, num_args = 1.., value_name = "PROFILE")]
    also: Vec<PathBuf>,

    /// Make the inputs, and stop
    #[arg(long)]
    build_only: bool,
}

/// One command line, which both tools take.
struct Case {
    label: String,
    flags: &'static str,
    inputs: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let reheat = tools::reheat()?;
    let mut cases = cases(&args, &reheat)?;
    cases.retain(|case| args.only.is_match(&case.label) && !args.build_only);
    let mut table = Table::new([
        "Job",
        "LLVM, s",
        "reheat, s",
        "Times faster",
        "Control",
        "LLVM, MB",
        "reheat, MB",
        "Memory ratio",
    ]);
    for case in cases {
        eprintln!("{}", case.label);
        table.row(measure(&case, &reheat, args.rounds).with_context(|| case.label.clone())?);
    }
    print!("{table}");
    Ok(ExitCode::SUCCESS)
}

fn cases(args: &Args, reheat: &Path) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let mut add = |label: String, flags, inputs| {
        cases.push(Case {
            label,
            flags,
            inputs,
        })
    };
    for (size, bytes) in [("small", SMALL_BYTES), ("large", args.large * 1_000_000)] {
        let directory = two_runs(bytes, reheat)?;
        let jobs: [(&str, &str, &[&str]); 6] = [
            ("merge two", "merge", &["0.prof", "1.prof"]),
            ("text to binary", "merge", &["0.txt"]),
            ("binary to text", "merge --text", &["0.prof"]),
            // Asking for a function that is not there keeps LLVM from printing them all.
            (
                "show hottest",
                "show --function=none --detailed-summary --topn=1",
                &["0.prof"],
            ),
            ("show all", "show", &["0.prof"]),
            ("diff", "overlap", &["0.prof", "1.prof"]),
        ];
        for (job, flags, files) in jobs {
            add(
                format!("{size}: {job}"),
                flags,
                files.iter().map(|file| directory.join(file)).collect(),
            );
        }
    }
    add(
        format!("fleet: merge {FLEET_MACHINES}"),
        "merge",
        vec![fleet(reheat)?],
    );
    if !args.also.is_empty() {
        add(
            "given: merge ten times over".into(),
            "merge",
            [&args.also[..]; 10].concat(),
        );
    }
    Ok(cases)
}

fn measure(case: &Case, reheat: &Path, rounds: usize) -> Result<[String; 8]> {
    let scratch = tempfile::tempdir()?;
    let tools = [Path::new(PEER), reheat, reheat];
    let outputs = ["peer", "ours", "control"].map(|name| scratch.path().join(name));
    let series = reheat_measure::interleave_with(tools.len(), rounds, |index| {
        // Freeing the last output is the file system's work, not the tool's.
        _ = fs::remove_file(&outputs[index]);
        let mut command = Command::new(tools[index]);
        command
            .args(case.flags.split(' '))
            .arg("--sample")
            .args(&case.inputs);
        reheat_measure::run(command.arg("-o").arg(&outputs[index]))
    })?;
    if case.flags == "merge" {
        // The two tools order the sections of a binary profile differently.
        outputs[..2]
            .iter()
            .try_for_each(|output| convert(reheat, output, output))?;
    }
    tools::run(Command::new("cmp").args(&outputs[..2])).context("the two tools disagree")?;

    let [peer, ours, control] = [0, 1, 2].map(|index| &series[index]);
    let seconds = |series: &reheat_measure::Series| format!("{:.4}", series.median(Metric::Wall));
    let megabytes =
        |series: &reheat_measure::Series| format!("{:.0}", series.median(Metric::PeakMemory) / 1e6);
    Ok([
        case.label.clone(),
        seconds(peer),
        seconds(ours),
        format!("{:.1}", peer.ratio_to(ours, Metric::Wall).estimate),
        format!("{:.2}", control.ratio_to(ours, Metric::Wall).estimate),
        megabytes(peer),
        megabytes(ours),
        format!("{:.2}", ours.ratio_to(peer, Metric::PeakMemory).estimate),
    ])
}

/// Two runs of a program whose profile takes about `bytes` as text, each in both formats.
fn two_runs(bytes: u64, reheat: &Path) -> Result<PathBuf> {
    inputs("profiles")
        .text(bytes.to_string())
        .directory(|directory| {
            for run in 0..2 {
                let text = directory.join(format!("{run}.txt"));
                record(&text, run, 0.97, 0..bytes / BYTES_PER_FUNCTION)?;
                convert(reheat, &text, &text.with_extension("prof"))?;
            }
            Ok(())
        })
}

/// Short runs on many machines. Each sees the popular functions, and some of the others.
fn fleet(reheat: &Path) -> Result<PathBuf> {
    let directory = inputs("fleet").directory(|directory| {
        fs::create_dir(directory.join("machines"))?;
        for machine in 0..FLEET_MACHINES {
            let mut rng = Rng::with_seed(machine);
            let pick = |_| (FLEET_FUNCTIONS as f64 * rng.f64().powi(3)) as u64;
            let mut functions: Vec<u64> = (0..FUNCTIONS_PER_MACHINE).map(pick).collect();
            functions.sort_unstable();
            functions.dedup();
            let path = directory.join(format!("machines/{machine}.prof"));
            record(&path, machine, 0.85, functions)?;
            convert(reheat, &path, &path)?;
        }
        Ok(())
    })?;
    Ok(directory.join("machines"))
}

fn inputs(label: &str) -> Key {
    Key::new(label).text(include_str!("synthetic.rs"))
}

fn record(
    path: &Path,
    seed: u64,
    coverage: f64,
    functions: impl IntoIterator<Item = u64>,
) -> Result<()> {
    let mut recording = Recording {
        out: BufWriter::new(File::create(path)?),
        run: Rng::with_seed(seed),
        coverage,
    };
    functions
        .into_iter()
        .try_for_each(|index| recording.function(index))?;
    Ok(recording.out.flush()?)
}

/// Runs in a child, since the peak memory of a command starts at that of its parent.
fn convert(reheat: &Path, from: &Path, to: &Path) -> Result<()> {
    tools::run(
        Command::new(reheat)
            .arg("merge")
            .arg(from)
            .arg("-o")
            .arg(to),
    )
}
