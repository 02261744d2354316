//! `reheat merge`.

mod edit;
mod inputs;
mod save;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use rayon::prelude::*;
use reheat_profile::{Merged, Merger, Profile};

use crate::input::{self, Input, ReadOptions};
use crate::output;
use inputs::Source;

/// How many bytes of input each thread reads while the batch before is being added.
const BATCH_BYTES_PER_THREAD: u64 = 1 << 20;
const CLASHES_SHOWN: usize = 10;

const EXAMPLES: &str = "\
Examples:
  reheat merge monday.prof tuesday.prof -o app.prof
  reheat merge --weighted-input=3,server.prof client.prof -o app.prof
  reheat merge fleet/ --failure-mode=all -o app.prof    skip damaged files
  reheat merge app.prof --text                          print as text
  reheat merge app.prof --gcc -o app.afdo               for gcc -fauto-profile";

/// Add up profiles, or convert one to another format or layout
///
/// The format of each input is recognised from its content. The flags are those of
/// `llvm-profdata merge --sample`.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Args {
    #[command(flatten)]
    inputs: inputs::Inputs,

    /// What to do about inputs that cannot be read
    #[arg(long, value_enum, default_value = "any", value_name = "MODE")]
    failure_mode: FailureMode,

    /// Print the weight and path of each input, and stop
    #[arg(long)]
    dump_input_file_list: bool,

    /// These change nothing here; scripts pass them to llvm-profdata.
    #[arg(long, hide = true, aliases = ["sparse", "extbinary-write-vtable-type-prof"])]
    sample: bool,

    #[command(flatten)]
    save: save::Save,

    #[command(flatten)]
    edit: edit::Edit,

    #[command(flatten)]
    reading: ReadOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FailureMode {
    /// Fail if any input is bad
    Any,
    /// Warn, and fail only if all are bad
    #[value(alias = "warn")]
    All,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let sources = args.inputs.list()?;
    if args.dump_input_file_list {
        output::print_with(Path::new("-"), |out| {
            let mut lines = sources.iter();
            lines
                .try_for_each(|source| writeln!(out, "{},{}", source.weight, source.path.display()))
        })?;
        return Ok(ExitCode::SUCCESS);
    }
    args.save.check()?;
    let editor = args.edit.prepare()?;
    args.reading.start_threads()?;

    let read = |source: &Source| {
        let mut profile = args.reading.read(&Input::open(&source.path)?)?;
        editor.before_merging(&mut profile);
        if source.weight != 1 {
            profile.scale(source.weight);
        }
        Ok(profile)
    };
    let Merged {
        mut profile,
        clashes,
    } = add_up(&sources, args.failure_mode, read)?;
    warn_of_clashes(&clashes);
    ensure!(
        !profile.is_empty(),
        "the inputs hold no functions, so nothing was written"
    );
    editor.after_merging(&mut profile)?;
    args.save.write(&mut profile)?;
    // The process is about to end, which frees it faster.
    std::mem::forget(profile);
    Ok(ExitCode::SUCCESS)
}

/// Reads the inputs a batch at a time, each batch while the one before it is added.
fn add_up(
    sources: &[Source],
    failure_mode: FailureMode,
    read: impl Fn(&Source) -> anyhow::Result<Profile> + Sync,
) -> anyhow::Result<Merged> {
    let mut merger = Merger::new();
    let mut first: Option<&Path> = None;
    let mut skipped = 0;
    let mut ready: Vec<(&Source, anyhow::Result<Profile>)> = Vec::new();
    let mut rest = sources;
    while !rest.is_empty() || !ready.is_empty() {
        let batch = take_batch(&mut rest);
        let add = || {
            for (source, profile) in ready {
                match profile {
                    Ok(profile) => {
                        let sampled = (!profile.is_empty()).then_some(&*source.path);
                        first = first.or(sampled);
                        let refuse = |error| {
                            input::mismatch(
                                "merge",
                                first.unwrap_or(&source.path),
                                &source.path,
                                error,
                            )
                        };
                        merger.add(profile).map_err(refuse)?;
                    }
                    Err(error) if failure_mode == FailureMode::Any => return Err(error),
                    Err(error) => {
                        eprintln!("warning: skipped an input: {error:#}");
                        skipped += 1;
                    }
                }
            }
            Ok(())
        };
        let read_batch = || {
            batch
                .par_iter()
                .map(|source| (source, read(source)))
                .collect()
        };
        let (added, next) = rayon::join(add, read_batch);
        added?;
        ready = next;
    }
    if skipped == sources.len() {
        bail!("no input could be read, so nothing was written");
    }
    Ok(merger.finish())
}

fn take_batch<'a>(sources: &mut &'a [Source]) -> &'a [Source] {
    let budget = BATCH_BYTES_PER_THREAD * rayon::current_num_threads() as u64;
    let mut bytes = 0;
    let last = sources.iter().position(|source| {
        bytes += source.bytes.unwrap_or(budget);
        bytes >= budget
    });
    let (batch, rest) = sources.split_at(last.map_or(sources.len(), |last| last + 1));
    *sources = rest;
    batch
}

fn warn_of_clashes(functions: &[String]) {
    if functions.is_empty() {
        return;
    }
    eprintln!("warning: the inputs come from different versions of these functions:");
    for function in functions.iter().take(CLASHES_SHOWN) {
        eprintln!("  {}", crate::demangle::demangle(function).escape_debug());
    }
    if functions.len() > CLASHES_SHOWN {
        eprintln!("  and {} more", functions.len() - CLASHES_SHOWN);
    }
    eprintln!("note: of each, only the samples with the greatest probe checksum were kept");
    eprintln!("help: merge only the profiles of one build");
}
