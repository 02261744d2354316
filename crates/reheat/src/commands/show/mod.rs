//! `reheat show`.

mod folded;
mod json;
mod llvm;
mod overview;
mod readable;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use rayon::prelude::*;
use reheat_profile::{Format, Function, Name, Profile, Summary};

use crate::demangle::{readable, readable_label};
use crate::input::{Input, ReadOptions};
use crate::output::{self, Output};
pub(super) use json::write as write_json;
pub(super) use llvm::columns;
use overview::Overview;
pub(super) use readable::Grouped;

const DEFAULT_TOP: usize = 20;

const EXAMPLES: &str = "\
Examples:
  reheat show app.prof                        a summary and the hottest functions
  reheat show app.prof --function parse       one function, line by line
  reheat show app.prof --contexts --top 50
  reheat show app.prof --folded | flamegraph.pl > app.svg
  reheat show --sample app.prof               as llvm-profdata prints it";

/// Print what is in a profile
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Args {
    /// The profile, or `-` for standard input
    #[arg(default_value = "-", hide_default_value = true)]
    profile: PathBuf,

    /// How many of the hottest functions to list; 0 lists all [default: 20]
    #[arg(long, alias = "topn", value_name = "N")]
    top: Option<usize>,

    /// List calling contexts rather than functions
    #[arg(long)]
    contexts: bool,

    /// Print a function line by line: the one with this symbol, or else all whose name contains it
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    /// Print every function line by line
    #[arg(long)]
    all_functions: bool,

    /// Add how many lines it takes to cover each share of the samples
    #[arg(long)]
    detailed_summary: bool,

    /// The shares for that, in parts per million
    #[arg(long, value_delimiter = ',', value_name = "PPM,...")]
    #[arg(value_parser = clap::value_parser!(u32).range(..i64::from(Summary::SCALE)))]
    detailed_summary_cutoffs: Vec<u32>,

    /// List the sections of an extensible binary profile
    #[arg(long, alias = "show-sec-info-only")]
    sections: bool,

    /// List the symbols of the profiled program
    #[arg(long, alias = "show-prof-sym-list")]
    symbols: bool,

    /// Print folded stacks for a flame graph
    #[arg(long, conflicts_with_all = ["json", "sample", "sections", "symbols", "function"])]
    folded: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Print exactly what `llvm-profdata show --sample` does
    #[arg(long)]
    sample: bool,

    /// The file to write
    #[arg(short, long, default_value = "-", value_name = "FILE")]
    output: PathBuf,

    #[arg(long, hide = true, value_parser = ["text", "json"])]
    show_format: Option<String>,

    #[arg(long, hide = true)]
    hot_func_list: bool,

    /// llvm-profdata ignores this for sample profiles too.
    #[arg(long, hide = true)]
    counts: bool,

    #[command(flatten)]
    reading: ReadOptions,
}

pub fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    args.json |= args.show_format.as_deref() == Some("json");
    args.detailed_summary |= !args.detailed_summary_cutoffs.is_empty();
    args.detailed_summary_cutoffs.sort_unstable();
    let input = Input::open(&args.profile)?;
    let format = Format::of(&input).map_err(|error| input.explain(error))?;
    if args.sections {
        show_sections(&args, &input, format)?;
        return Ok(ExitCode::SUCCESS);
    }

    args.reading.start_threads()?;
    let profile = args.reading.read(&input)?;
    let chosen = match &args.function {
        Some(name) if !args.all_functions => Some(choose(&profile, name, args.sample)?),
        _ => None,
    };
    output::print_with(&args.output, |out| {
        show(&args, &profile, format, chosen.as_deref(), out)
    })?;
    // The process is about to end, which frees it faster.
    std::mem::forget(profile);
    Ok(ExitCode::SUCCESS)
}

fn show(
    args: &Args,
    profile: &Profile,
    format: Format,
    chosen: Option<&[Function]>,
    out: &mut Output,
) -> io::Result<()> {
    let summary = || match &args.detailed_summary_cutoffs[..] {
        [] => profile.summary().clone(),
        cutoffs => Summary::with_cutoffs(profile, cutoffs),
    };
    if args.folded {
        return folded::write(profile, out);
    }
    let line_by_line = chosen.is_some() || args.all_functions || args.sample;
    if line_by_line {
        let render = match (args.json, args.sample) {
            (true, _) => return json::functions(profile, chosen, out),
            (false, true) => llvm::function,
            (false, false) => readable::function,
        };
        match chosen {
            Some([]) => out.write_all(llvm::NO_FUNCTION.as_bytes())?,
            _ => write_functions(profile, chosen, out, |function, buffer| {
                render(profile, function, buffer)
            })?,
        }
    }
    if args.sample {
        return llvm::extras(args, profile, summary, out);
    }
    if args.symbols {
        let mut symbols = profile.symbols().iter();
        return if args.json {
            json::write(&symbols.collect::<Vec<_>>(), out)
        } else {
            symbols.try_for_each(|symbol| writeln!(out, "{symbol}"))
        };
    }
    if !line_by_line {
        let overview = Overview::new(
            profile,
            format,
            args.contexts,
            args.top.unwrap_or(DEFAULT_TOP),
        );
        if args.json {
            return json::overview(&overview, &summary(), out);
        }
        readable::overview(&args.profile, &overview, out)?;
    }
    if args.detailed_summary {
        readable::cutoffs(&summary(), out)?;
    }
    Ok(())
}

/// Writes the chosen functions, or else all of them.
fn write_functions(
    profile: &Profile,
    chosen: Option<&[Function]>,
    out: &mut dyn Write,
    render: impl Fn(Function, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let Some(chosen) = chosen else {
        return profile.write_each(out, render);
    };
    let mut buffer = Vec::new();
    chosen
        .iter()
        .for_each(|&function| render(function, &mut buffer));
    out.write_all(&buffer)
}

fn show_sections(args: &Args, input: &Input, format: Format) -> anyhow::Result<()> {
    ensure!(
        format == Format::ExtBinary,
        "{} is in the {format} format; only the extensible binary format has sections",
        args.profile.display()
    );
    let sections = reheat_profile::sections(input).map_err(|error| input.explain(error))?;
    let write = if args.json {
        json::sections
    } else {
        llvm::sections
    };
    output::print_with(&args.output, |out| write(&sections, out))
}

/// The records that `--function` asks for. Like llvm-profdata, `exactly` allows there to be none.
fn choose<'a>(
    profile: &'a Profile,
    wanted: &str,
    exactly: bool,
) -> anyhow::Result<Vec<Function<'a>>> {
    let names = profile.names();
    let is_context = wanted.contains(" @ ");
    let label = wanted.trim_start_matches('[').trim_end_matches(']');
    let name = names.find(wanted);
    let is_wanted = |function: &Function| {
        Some(function.name()) == name || is_context && profile.label(*function).to_string() == label
    };
    let exact: Vec<_> = profile.functions().filter(is_wanted).collect();
    if exactly || !exact.is_empty() {
        return Ok(exact);
    }

    let all: Vec<Name> = names.iter().collect();
    let resembles = |&other: &Name| {
        name.map_or_else(
            || readable(names, other).contains(wanted),
            |name| name == other,
        )
    };
    let resembles: Vec<bool> = all.par_iter().map(resembles).collect();
    let matches = |function: &Function| resembles[function.name().index()];
    let similar: Vec<_> = profile.functions().filter(matches).collect();
    if !similar.is_empty() {
        return Ok(similar);
    }
    match profile
        .functions()
        .find(|caller| caller.descendants().any(|each| matches(&each)))
    {
        Some(caller) => bail!(
            "{wanted:?} was sampled only where it is inlined, as in {}\nhelp: try --function {}",
            readable_label(names, caller),
            shlex::try_quote(&names.spelling(caller.name()).to_string())?,
        ),
        None => bail!(
            "no function in the profile is named like {wanted:?}\nhelp: --top 0 lists them all"
        ),
    }
}
