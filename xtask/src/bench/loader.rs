//! `cargo xtask bench loader`: the time that our loader takes, beside LLVM's.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use reheat_corpus::{Key, LUA, SQLITE, output};
use reheat_loader::{Policy, Settings};
use reheat_measure::{Metric, Run};
use reheat_profile::{Format, Profile};

use crate::compare::loader::modules::{KINDS, Kind, Plugin, Programs, llvm_loader, split_option};
use crate::table::Table;
use crate::tools;

/// The size of the profile that measures opening.
const LARGE_TEXT_BYTES: usize = 28 << 20;
/// How many of a program's modules are timed, largest first.
const MODULES: usize = 3;

/// The time inside the loader's pass, ours and LLVM's
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    programs: Programs,
    /// How often to run each loader; 0 only fills the cache
    #[arg(long, default_value_t = 7)]
    rounds: usize,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let reheat = tools::reheat()?;
    let mut bench = Bench {
        plugin: Plugin::of(&reheat)?,
        rounds: args.rounds,
        table: Table::new(["input", "LLVM", "control", "--policy llvm", "tuned"]),
    };
    for program in args.programs.chosen {
        for kind in KINDS {
            let modules = kind.modules(program)?;
            let largest = &modules[..MODULES.min(modules.len())];
            let title = format!("{}, {}", program.name, kind.name);
            bench.time(&title, largest, &kind.profile(&reheat, program)?, kind)?;
        }
    }

    // A small module takes little from a large profile, so nearly all its time is opening.
    let kind = &KINDS[0];
    let mut modules = kind.modules(&LUA)?;
    let smallest = modules.split_off(modules.len() - 1);
    let profiles = large_profiles(&kind.profile(&reheat, &SQLITE)?)?;
    for (title, file) in [
        ("opening 28 MB of text", "text"),
        ("opening it as extensible binary", "binary"),
        ("opening a tenth of that", "small"),
    ] {
        bench.time(title, &smallest, &profiles.join(file), kind)?;
    }
    println!("{}", bench.table);
    Ok(ExitCode::SUCCESS)
}

struct Bench {
    plugin: Plugin,
    rounds: usize,
    table: Table,
}

impl Bench {
    fn time(
        &mut self,
        title: &str,
        modules: &[PathBuf],
        profile: &Path,
        kind: &Kind,
    ) -> Result<()> {
        eprintln!("Timing {title}");
        let loaders = [None, None, Some(Policy::Llvm), Some(Policy::Tuned)];
        let series = reheat_measure::interleave_with(loaders.len(), self.rounds, |index| {
            let mut wall = 0.0;
            for module in modules {
                wall += match loaders[index] {
                    None => pass_seconds(
                        llvm_loader(profile, kind),
                        "SampleProfileLoaderPass",
                        module,
                    ),
                    Some(policy) => pass_seconds(
                        self.ours(policy, profile, kind)?,
                        "ReheatLoaderPass",
                        module,
                    ),
                }?;
            }
            anyhow::Ok(Run {
                wall,
                cpu: wall,
                peak_memory: 0,
            })
        })?;
        let cell = |index: usize| {
            let speed = series[0].median(Metric::Wall) / series[index].median(Metric::Wall);
            format!(
                "{:.1} ms ({speed:.2}x)",
                series[index].median(Metric::Wall) * 1e3
            )
        };
        self.table
            .row([title.to_owned(), cell(0), cell(1), cell(2), cell(3)]);
        Ok(())
    }

    fn ours(&self, policy: Policy, profile: &Path, kind: &Kind) -> Result<Command> {
        let options = kind.options.iter().filter(|_| policy == Policy::Llvm);
        let mut opt = self.plugin.opt(&Settings {
            profile: Some(profile.into()),
            policy,
            knobs: options.map(|option| split_option(option)).collect(),
            ..Settings::default()
        })?;
        opt.arg("-passes=reheat");
        Ok(opt)
    }
}

/// How long `opt` spends in one pass, by its own trace: reading the module is no part of it.
fn pass_seconds(mut opt: Command, pass: &str, module: &Path) -> Result<f64> {
    let trace = tempfile::NamedTempFile::new()?;
    opt.args([
        "-disable-output",
        "-disable-verify",
        "-time-trace",
        "-time-trace-file",
    ]);
    output(opt.arg(trace.path()).arg(module))?;
    let trace: serde_json::Value = serde_json::from_slice(&fs::read(trace.path())?)?;
    let mut events = trace["traceEvents"].as_array().into_iter().flatten();
    let total = events.find(|event| event["name"] == format!("Total {pass}"));
    let microseconds = total.and_then(|event| event["dur"].as_f64());
    Ok(microseconds.with_context(|| format!("opt did not run {pass}"))? / 1e6)
}

/// A directory of profiles made from renamed copies of a real one.
fn large_profiles(seed: &Path) -> Result<PathBuf> {
    Key::new("large-profile")
        .content(seed)?
        .directory(|directory| {
            let seed = Profile::read(&fs::read(seed)?)?.to_bytes(&Format::Text.into())?;
            let (seed, name) = (
                String::from_utf8(seed)?,
                regex::Regex::new(r"[A-Za-z_]\w*")?,
            );
            let mut text = String::new();
            let binary = |text: &str| {
                anyhow::Ok(Profile::read(text.as_bytes())?.to_bytes(&Format::ExtBinary.into())?)
            };
            let mut copy = 0;
            for (file, bytes) in [
                ("small", LARGE_TEXT_BYTES / 10),
                ("binary", LARGE_TEXT_BYTES),
            ] {
                while text.len() < bytes {
                    copy += 1;
                    write!(
                        text,
                        "{}",
                        name.replace_all(&seed, format!("${{0}}_{copy}"))
                    )?;
                }
                fs::write(directory.join(file), binary(&text)?)?;
            }
            Ok(fs::write(directory.join("text"), text)?)
        })
}
