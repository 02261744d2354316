//! Timing the optimised build against the plain one, and saying what came of it.

use std::fmt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use indicatif::{HumanBytes, ProgressBar};
use reheat_measure::{Interval, Metric, Ratio, Run};
use serde::Serialize;

use super::applied::Applied;

/// About how long to spend timing, unless the user chooses the rounds.
const BUDGET_SECONDS: f64 = 30.0;
const MAX_DEFAULT_ROUNDS: usize = 40;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Time this shell command instead of the workload. One that differs gives the more honest figure.
    #[arg(long, value_name = "CMD")]
    pub measure: Option<String>,
    /// How often to time each build [default: from 6 to 40, as fit in 30 seconds]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(Ratio::MIN_PAIRS as i64..=1000))]
    rounds: Option<u16>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Plain,
    Optimised,
}

const VARIANTS: [Variant; 2] = [Variant::Plain, Variant::Optimised];

/// One figure, for each build.
#[derive(Serialize)]
pub struct Pair<T> {
    pub plain: T,
    pub optimised: T,
}

#[derive(Serialize)]
pub struct Timing {
    rounds: usize,
    /// Medians of the wall time.
    seconds: Pair<f64>,
    ratio: Ratio,
    within_noise: bool,
}

/// The result of an `optimize` command.
#[derive(Serialize)]
pub struct Summary {
    pub time: Timing,
    pub text_bytes: Pair<u64>,
    pub applied: Option<Applied>,
    pub binaries: Vec<PathBuf>,
    pub profile: PathBuf,
}

impl Options {
    /// Times the two builds in turns. `prepare` gives the commands of one run.
    pub fn time(&self, mut prepare: impl FnMut(Variant) -> Result<Vec<Command>>) -> Result<Timing> {
        super::announce("Timing", "the plain and the optimised build, in turns");
        let mut run = |variant, errors: fn() -> Stdio| {
            let name = if variant == Variant::Plain {
                "plain"
            } else {
                "optimised"
            };
            run_all(prepare(variant)?, errors)
                .with_context(|| format!("cannot time the {name} build"))
        };
        // The number of rounds is settled first: stopping when the result looks good would bias it.
        let mut round_seconds = 0.0;
        for variant in VARIANTS {
            round_seconds += run(variant, Stdio::inherit)?.wall;
        }
        let fitting = (BUDGET_SECONDS / round_seconds) as usize;
        let rounds = self.rounds.map_or(
            fitting.clamp(Ratio::MIN_PAIRS, MAX_DEFAULT_ROUNDS),
            usize::from,
        );

        let progress = ProgressBar::new((VARIANTS.len() * rounds) as u64);
        let series = reheat_measure::interleave_with(VARIANTS.len(), rounds, |index| {
            run(VARIANTS[index], Stdio::null).inspect(|_| progress.inc(1))
        });
        progress.finish_and_clear();
        let series = series?;
        let (plain, optimised) = (&series[0], &series[1]);
        let ratio = optimised.ratio_to(plain, Metric::Wall);
        Ok(Timing {
            rounds,
            seconds: Pair {
                plain: plain.median(Metric::Wall),
                optimised: optimised.median(Metric::Wall),
            },
            ratio,
            within_noise: ratio.is_within_noise(),
        })
    }

    /// Prints the result, and keeps it beside the profile.
    pub fn finish(&self, summary: &Summary) -> Result<()> {
        super::account::keep_summary(&summary.profile, summary);
        if self.json {
            println!("{}", serde_json::to_string_pretty(summary)?);
        } else {
            print!("\n{summary}");
        }
        Ok(())
    }
}

fn run_all(commands: Vec<Command>, errors: fn() -> Stdio) -> Result<Run> {
    let mut total = Run::default();
    for mut command in commands {
        super::interrupt::check()?;
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(errors());
        total.wall += reheat_measure::run(&mut command)?.wall;
    }
    Ok(total)
}

fn change(ratio: f64) -> String {
    format!("{:+.1}%", (ratio - 1.0) * 100.0)
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let saved = (1.0 - self.ratio.estimate) * 100.0;
        if self.within_noise {
            writeln!(f, "No gain was shown: the difference is within noise.")?;
            writeln!(
                f,
                "More --rounds, a longer workload or a quieter machine may tell."
            )?;
        } else if saved > 0.0 {
            writeln!(f, "The optimised build takes {saved:.1}% less time.")?;
        } else {
            writeln!(
                f,
                "The optimised build takes {:.1}% MORE time: keep the plain one.",
                -saved
            )?;
        }
        let Pair { plain, optimised } = self.seconds;
        write!(
            f,
            "  time     {plain:.3} s -> {optimised:.3} s, {}",
            change(self.ratio.estimate)
        )?;
        if let Some(Interval { low, high }) = self.ratio.interval {
            let (low, high) = (change(low), change(high));
            write!(f, " (95% interval {low} to {high}, {} rounds)", self.rounds)?;
        }
        Ok(())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.time)?;
        let Pair { plain, optimised } = self.text_bytes;
        let growth = change(optimised as f64 / plain as f64);
        writeln!(
            f,
            "  code     {} -> {}, {growth}",
            HumanBytes(plain),
            HumanBytes(optimised)
        )?;
        for binary in &self.binaries {
            writeln!(f, "  binary   {}", super::shown(binary))?;
        }
        let profile = super::shown(&self.profile);
        writeln!(f, "  profile  {profile}")?;
        writeln!(f, "  details  reheat report {profile} -o report.html")
    }
}

/// The size of the code in all of `binaries`.
pub fn text_bytes(binaries: &[PathBuf]) -> Result<u64> {
    let size = |path: &PathBuf| {
        reheat_measure::text_bytes(path).with_context(|| format!("cannot read {}", path.display()))
    };
    binaries.iter().map(size).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(times: [f64; 6]) -> String {
        let ratio = Ratio::of_pairs(times.map(|time| (time, 1.0)));
        let seconds = Pair {
            plain: 1.0,
            optimised: ratio.estimate,
        };
        let within_noise = ratio.is_within_noise();
        Timing {
            rounds: 6,
            seconds,
            ratio,
            within_noise,
        }
        .to_string()
    }

    #[test]
    fn only_a_gain_beyond_noise_is_called_one() {
        assert!(verdict([0.9; 6]).contains("takes 10.0% less time"));
        assert!(verdict([1.1; 6]).contains("takes 10.0% MORE time"));
        assert!(verdict([0.9, 0.9, 0.9, 0.9, 0.9, 1.1]).contains("within noise"));
    }
}
