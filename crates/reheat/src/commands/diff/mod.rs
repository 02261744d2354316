//! `reheat diff`.

mod llvm;
mod report;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use reheat_profile::{Comparison, Function, FunctionChange, Profile};

use crate::input::{self, Input, ReadOptions};
use crate::output;

/// The exit status for profiles that differ too much. 1 is an error and 2 a bad command line.
const TOO_DIFFERENT: u8 = 3;

const EXAMPLES: &str = "\
Examples:
  reheat diff old.prof new.prof
  reheat diff checked-in.prof today.prof --min-similarity 90     exit status 3 if below 90%
  reheat overlap --sample old.prof new.prof                      as llvm-profdata prints it";

/// Say how alike two profiles are, and what got hotter and colder
///
/// Similarity is that of `llvm-profdata overlap`: it compares shares of the samples, so a longer
/// run of the same work is 100% similar.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Args {
    /// The earlier profile
    base: PathBuf,

    /// The profile to compare with it
    test: PathBuf,

    /// Exit with status 3 if the similarity is below this percentage
    #[arg(long, visible_alias = "threshold", value_name = "PERCENT", value_parser = percentage)]
    min_similarity: Option<f64>,

    /// How many hotter and how many colder functions to list; 0 lists all
    #[arg(long, default_value = "10", value_name = "N")]
    top: usize,

    /// Print JSON
    #[arg(long, conflicts_with = "sample")]
    json: bool,

    /// Print exactly what `llvm-profdata overlap --sample` does
    #[arg(long)]
    sample: bool,

    /// The file to write
    #[arg(short, long, default_value = "-", value_name = "FILE")]
    output: PathBuf,

    #[command(flatten)]
    details: Details,

    #[command(flatten)]
    reading: ReadOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Functions to detail")]
struct Details {
    /// Those in both profiles whose mangled name or context contains this
    #[arg(long, value_name = "TEXT")]
    function: Option<String>,

    /// Those in both profiles whose similarity is below this many parts per million
    #[arg(long, default_value = "0", value_name = "PPM")]
    similarity_cutoff: u32,

    /// Those with a line of at least this count in the test profile
    #[arg(long, value_name = "COUNT")]
    value_cutoff: Option<u64>,
}

/// A comparison, with the profiles that its names belong to.
struct Diff<'a> {
    args: &'a Args,
    base: &'a Profile,
    test: &'a Profile,
    comparison: Comparison<'a>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.reading.start_threads()?;
    let read = |path: &Path| {
        let profile = args.reading.read(&Input::open(path)?)?;
        ensure!(
            profile.summary().total_count > 0,
            "{} has no samples to compare",
            path.display()
        );
        // The process ends soon after, which frees it faster.
        Ok(std::mem::ManuallyDrop::new(profile))
    };
    let (base, test) = rayon::join(|| read(&args.base), || read(&args.test));
    let (base, test) = (base?, test?);
    let comparison = Comparison::new(&base, &test)
        .map_err(|error| input::mismatch("compare", &args.base, &args.test, error))?;
    let diff = Diff {
        args: &args,
        base: &base,
        test: &test,
        comparison,
    };
    output::print_with(&args.output, |out| match (args.sample, args.json) {
        (true, _) => llvm::write(&diff, out),
        (_, true) => report::json(&diff, out),
        _ => report::readable(&diff, out),
    })?;

    let similarity = diff.comparison.similarity * 100.0;
    if let Some(least) = args.min_similarity.filter(|&least| similarity < least) {
        eprintln!("the similarity of {similarity:.3}% is below the required {least}%");
        return Ok(ExitCode::from(TOO_DIFFERENT));
    }
    Ok(ExitCode::SUCCESS)
}

impl<'a> Diff<'a> {
    /// A changed function, in a profile that has it and, if possible, the text of its name.
    fn function(&self, change: &FunctionChange<'a>) -> (&'a Profile, Function<'a>) {
        let sides = [(self.test, change.test), (self.base, change.base)];
        let sides = sides
            .into_iter()
            .filter_map(|(profile, function)| Some((profile, function?)));
        sides
            .min_by_key(|(profile, _)| profile.names().has_md5())
            .expect("one side has it")
    }

    fn symbol(&self, change: &FunctionChange<'a>) -> String {
        let (profile, function) = self.function(change);
        profile.label(function).to_string()
    }

    /// The functions that were asked for, by falling share of the base profile.
    fn detailed(&self) -> Vec<&FunctionChange<'a>> {
        let details = &self.args.details;
        let is_asked_for = |change: &&FunctionChange<'a>| {
            let Some(test) = change.test else {
                return false;
            };
            let is_unlike = change.similarity < f64::from(details.similarity_cutoff) / 1e6;
            let is_named = |text: &String| self.symbol(change).contains(text);
            details
                .value_cutoff
                .is_some_and(|cutoff| test.max_count() >= cutoff)
                || change.base.is_some()
                    && (is_unlike || details.function.as_ref().is_some_and(is_named))
        };
        let mut changes: Vec<_> = self
            .comparison
            .changes
            .iter()
            .filter(is_asked_for)
            .collect();
        changes.sort_by_key(|change| std::cmp::Reverse(change.base_samples));
        changes
    }
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    match text.trim_end_matches('%').parse() {
        // Taken as a percentage, 0.9 would make a check that never fails.
        Ok(value) if value > 0.0 && value <= 1.0 && !text.ends_with('%') => {
            Err("this is a percentage: write 90 rather than 0.9, or add % if you mean it")
        }
        Ok(value) if (0.0..=100.0).contains(&value) => Ok(value),
        _ => Err("expected a percentage from 0 to 100"),
    }
}
