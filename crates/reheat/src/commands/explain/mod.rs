//! `reheat explain`.

mod text;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use rayon::prelude::*;
use reheat_profile::Name;
use reheat_report::{Account, Report};
use serde::Serialize;

use super::report::Options;
use crate::driver::DEFAULT_PROFILE;
use crate::output;

const EXAMPLES: &str = "\
Examples:
  reheat explain                       the verdict, after `reheat optimize` or `cargo reheat`
  reheat explain Parser::next_token
  reheat explain main --profile app.prof --binary app --log log";

/// How many other functions to name, if several match.
const MAX_ALTERNATIVES: usize = 5;

/// Say what the profile has for a function and what the compiler did with it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A symbol, a name as in the source, or a part of one. Without it, the verdict on the whole.
    function: Option<String>,
    /// A sample profile in any format [default: the nearest reheat.prof, from here upwards]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    #[command(flatten)]
    evidence: Options,
    /// How many callers, callees and call sites to list; 0 for all
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Named {
    name: String,
    #[serde(flatten)]
    account: Account<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let path = args.profile.map_or_else(nearest_profile, Ok)?;
    let (mut profile, evidence) = args.evidence.gather(&path)?;
    let has_probes = profile.flavour().probes;
    let report = Report::new(&mut profile, &evidence);
    let refer = |name| Some(report.readable(name));
    let verdict = report.verdict(&refer);

    let text = match &args.function {
        None if args.json => serde_json::to_string_pretty(&verdict)? + "\n",
        None => text::verdict(&verdict)?,
        Some(wanted) => {
            let function = choose(&report, wanted).with_context(|| {
                format!(
                    "{0} has no function like `{wanted}`\n\
                     help: it may never have been sampled; `reheat show {0}` lists the hottest",
                    path.display()
                )
            })?;
            let limit = if args.top == 0 { usize::MAX } else { args.top };
            let (name, account) = (
                report.readable(function),
                report.account(function, limit, &refer),
            );
            if args.json {
                serde_json::to_string_pretty(&Named { name, account })? + "\n"
            } else {
                text::account(&name, &account, &verdict, has_probes)?
            }
        }
    };
    output::print_with(Path::new("-"), |out| out.write_all(text.as_bytes()))?;
    Ok(ExitCode::SUCCESS)
}

fn nearest_profile() -> Result<PathBuf> {
    let here = std::env::current_dir()?;
    let mut candidates = here.ancestors().map(|it| it.join(DEFAULT_PROFILE));
    candidates.find(|path| path.exists()).with_context(|| {
        format!(
            "there is no {DEFAULT_PROFILE} here or above\nhelp: name the profile with --profile"
        )
    })
}

/// The hottest of the functions that match best.
fn choose(report: &Report, wanted: &str) -> Option<Name> {
    if let Some(name) = report.find(wanted) {
        return Some(name);
    }
    let rate = |name| Some((likeness(&report.readable(name), wanted)?, name));
    let mut matches: Vec<_> = report
        .functions()
        .into_par_iter()
        .filter_map(rate)
        .collect();
    let best = matches.iter().map(|&(likeness, _)| likeness).max()?;
    matches.retain(|&(likeness, _)| likeness == best);
    if let [_, others @ ..] = matches.as_slice()
        && !others.is_empty()
    {
        let count = matches.len();
        eprintln!("note: this is the hottest of {count} matches; the next are, by symbol:");
        for &(_, other) in others.iter().take(MAX_ALTERNATIVES) {
            eprintln!("  {}", text::printable(&report.symbol(other)));
        }
    }
    Some(matches[0].1)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Part,
    /// The last words of the path, with or without the arguments that follow.
    Words,
    Whole,
}

fn likeness(name: &str, wanted: &str) -> Option<Likeness> {
    // Rust's `<Parser>::next` is written without the brackets.
    let path = name.replace(">::", "::");
    let is_words = |(start, _)| {
        let (before, after): (&str, &str) = (&path[..start], &path[start + wanted.len()..]);
        (before.is_empty() || before.ends_with([':', ' ', '<']))
            && (after.is_empty() || after.starts_with(['(', '<', '.']) || after.starts_with("::<"))
    };
    match () {
        () if name == wanted => Some(Likeness::Whole),
        () if path.match_indices(wanted).any(is_words) => Some(Likeness::Words),
        () => name.contains(wanted).then_some(Likeness::Part),
    }
}
