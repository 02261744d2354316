//! `cargo xtask bench generate`.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::Result;
use reheat_corpus::{LUAU, Program, SQLITE, SYN};
use reheat_measure::{Metric, interleave};

use crate::compare::generate::inputs::{self, Build, PROFGEN, Recorded, generate};
use crate::table::Table;
use crate::tools;

const MEGABYTE: f64 = 1e6;

/// A name, the program, its build, and whether the samples have stacks.
type Subject = (&'static str, &'static Program, Build, bool);

const SUBJECTS: [Subject; 5] = [
    ("sqlite-lines", &SQLITE, Build::Lines, false),
    ("sqlite-contexts", &SQLITE, Build::Probes, true),
    ("rust-lines", &SYN, Build::Lines, false),
    ("large-lines", &LUAU, Build::Large, false),
    ("large-contexts", &LUAU, Build::Large, true),
];

/// Times `reheat generate` beside llvm-profgen, and measures their memory
#[derive(clap::Args)]
pub struct Args {
    /// Only the rows whose names contain one of these
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// How often each command runs
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// The length of the recorded workloads; 20 is about a second
    #[arg(long, default_value_t = 60)]
    scale: u32,
    /// Measures the memory for 100 MB to 5 GB of samples, and not the speed
    #[arg(long)]
    memory: bool,
    /// Builds and records, but measures nothing
    #[arg(long)]
    build_only: bool,
}

struct Prepared {
    name: &'static str,
    executable: PathBuf,
    recorded: Recorded,
    stacks: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let reheat = tools::reheat()?;
    let mut subjects = Vec::new();
    for (name, program, build, stacks) in SUBJECTS {
        if args.only.is_empty() || args.only.iter().any(|part| name.contains(part)) {
            eprintln!("preparing {name}");
            let executable = inputs::build(program, build)?;
            let recorded = inputs::record(&reheat, program, &executable, args.scale, stacks)?;
            subjects.push(Prepared {
                name,
                executable,
                recorded,
                stacks,
            });
        }
    }
    if !args.build_only {
        let scratch = tempfile::tempdir()?;
        let bench = Bench {
            reheat,
            output: scratch.path().join("profile"),
            rounds: args.rounds,
        };
        print!(
            "{}",
            if args.memory {
                bench.memory(&subjects)?
            } else {
                bench.speed(&subjects)?
            }
        );
    }
    Ok(ExitCode::SUCCESS)
}

struct Bench {
    reheat: PathBuf,
    output: PathBuf,
    rounds: usize,
}

impl Bench {
    fn command(&self, mut tool: Command, subject: &Prepared, input: &str, file: &Path) -> Command {
        tool.arg("--binary")
            .arg(&subject.executable)
            .arg(input)
            .arg(file);
        tool.args((!subject.stacks).then_some("--use-dwarf-correlation"));
        tool.arg("--output").arg(&self.output).stderr(Stdio::null());
        tool
    }

    fn speed(&self, subjects: &[Prepared]) -> Result<Table> {
        let mut table = Table::new([
            "profile",
            "input",
            "MB",
            "llvm s",
            "reheat s",
            "speed",
            "llvm MB",
            "reheat MB",
            "memory",
            "control",
        ]);
        for subject in subjects {
            for (input, file) in [
                ("--perfscript", &subject.recorded.script),
                ("--perfdata", &subject.recorded.data),
            ] {
                let tools = [
                    Command::new(PROFGEN),
                    generate(&self.reheat),
                    generate(&self.reheat),
                ];
                let series = interleave(
                    &mut tools.map(|tool| self.command(tool, subject, input, file)),
                    self.rounds,
                )?;
                let [theirs, ours, control] =
                    [0, 1, 2].map(|index| series[index].median(Metric::Wall));
                let [their_peak, our_peak] =
                    [0, 1].map(|index| series[index].median(Metric::PeakMemory));
                table.row([
                    subject.name.to_owned(),
                    input[2..].to_owned(),
                    format!("{:.0}", file.metadata()?.len() as f64 / MEGABYTE),
                    format!("{theirs:.2}"),
                    format!("{ours:.3}"),
                    format!("{:.1}x", theirs / ours),
                    format!("{:.0}", their_peak / MEGABYTE),
                    format!("{:.0}", our_peak / MEGABYTE),
                    format!("{:.2}", our_peak / their_peak),
                    format!("{:.2}", control / ours),
                ]);
            }
        }
        Ok(table)
    }

    /// Pipes each script in again and again, until it makes up the size.
    fn memory(&self, subjects: &[Prepared]) -> Result<Table> {
        let mut table = Table::new(["profile", "input MB", "seconds", "peak MB"]);
        for subject in subjects {
            let script = &subject.recorded.script;
            let length = script.metadata()?.len();
            for size in [100_000_000, 1_000_000_000, 5_000_000_000] {
                let copies = u64::div_ceil(size, length);
                let mut command = self.command(
                    generate(&self.reheat),
                    subject,
                    "--perfscript",
                    "-".as_ref(),
                );
                let (reader, mut writer) = io::pipe()?;
                command.stdin(reader);
                let run = std::thread::scope(|scope| {
                    scope.spawn(move || {
                        (0..copies).try_for_each(|_| {
                            io::copy(&mut File::open(script)?, &mut writer).map(drop)
                        })
                    });
                    let run = reheat_measure::run(&mut command);
                    drop(command);
                    run
                })?;
                table.row([
                    subject.name.to_owned(),
                    format!("{:.0}", (copies * length) as f64 / MEGABYTE),
                    format!("{:.2}", run.wall),
                    format!("{:.0}", run.peak_memory as f64 / MEGABYTE),
                ]);
            }
        }
        Ok(table)
    }
}
