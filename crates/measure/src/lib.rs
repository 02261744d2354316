//! Times commands against each other on a noisy machine.
//!
//! The speed of a shared machine drifts by more than the differences worth finding. So commands
//! take turns, and each run is compared only with the other commands' runs of the same round.
//!
//! ```no_run
//! use reheat_measure::{Metric, interleave};
//! use std::process::Command;
//!
//! let series = interleave(&mut [Command::new("./old"), Command::new("./new")], 15)?;
//! println!("{}", series[1].ratio_to(&series[0], Metric::Wall));
//! # Ok::<(), reheat_measure::Error>(())
//! ```

mod process;
mod ratio;
mod size;

use std::process::{Command, ExitStatus};

use serde::Serialize;

pub use process::run;
pub use ratio::{Interval, Ratio};
pub use size::text_bytes;

/// Why a command could not be timed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The command did not start, or could not be waited for.
    #[error("cannot run {command}")]
    Start {
        /// The command line.
        command: String,
        /// What the system said.
        source: std::io::Error,
    },
    /// The command ran and failed.
    #[error("{command} failed ({status})")]
    Failed {
        /// The command line.
        command: String,
        /// How it ended.
        status: ExitStatus,
    },
}

/// What one run cost, with all the descendants that it waited for.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Run {
    /// Elapsed seconds.
    pub wall: f64,
    /// Seconds of user and system time.
    pub cpu: f64,
    /// The largest resident set, in bytes. Linux starts a child's count at its parent's peak, so
    /// measure from a small process.
    pub peak_memory: u64,
}

/// One of the figures of a [`Run`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// Elapsed seconds.
    Wall,
    /// Seconds of user and system time.
    Cpu,
    /// Peak resident bytes.
    PeakMemory,
}

/// The runs of one command, one for each round.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Series {
    /// In order of rounds.
    pub runs: Vec<Run>,
}

impl Series {
    /// The median over all rounds, or NaN if there was none.
    pub fn median(&self, metric: Metric) -> f64 {
        let mut values: Vec<f64> = self.values(metric).collect();
        values.sort_by(f64::total_cmp);
        ratio::median_of_sorted(&values)
    }

    /// This command's cost as a multiple of `base`'s, paired by round.
    pub fn ratio_to(&self, base: &Series, metric: Metric) -> Ratio {
        Ratio::of_pairs(self.values(metric).zip(base.values(metric)))
    }

    fn values(&self, metric: Metric) -> impl Iterator<Item = f64> {
        self.runs.iter().map(move |run| match metric {
            Metric::Wall => run.wall,
            Metric::Cpu => run.cpu,
            Metric::PeakMemory => run.peak_memory as f64,
        })
    }
}

/// Runs each command once a round, and returns their series in the order of `commands`.
///
/// Standard streams are as the caller set them. There is no warm-up round.
pub fn interleave(commands: &mut [Command], rounds: usize) -> Result<Vec<Series>, Error> {
    interleave_with(commands.len(), rounds, |index| run(&mut commands[index]))
}

/// Like [`interleave`], for `count` subjects that need work around each run, or that are not
/// processes. `run` gets the index of the subject whose turn it is.
pub fn interleave_with<E>(
    count: usize,
    rounds: usize,
    mut run: impl FnMut(usize) -> Result<Run, E>,
) -> Result<Vec<Series>, E> {
    let mut series = vec![Series::default(); count];
    for round in 0..rounds {
        // Each round starts with another subject, so that none always has the same place.
        for index in (0..count).map(|turn| (round + turn) % count) {
            series[index].runs.push(run(index)?);
        }
    }
    Ok(series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subjects_take_turns_and_keep_their_own_runs() {
        let mut order = Vec::new();
        let series = interleave_with(3, 2, |index| {
            order.push(index);
            let wall = index as f64 + 1.0;
            Ok::<_, Error>(Run {
                wall,
                cpu: 0.0,
                peak_memory: 0,
            })
        })
        .unwrap();
        assert_eq!(order, [0, 1, 2, 1, 2, 0]);
        assert_eq!(series[2].median(Metric::Wall), 3.0);
        let ratio = series[0].ratio_to(&series[1], Metric::Wall);
        assert!((ratio.estimate - 0.5).abs() < 1e-12);
    }
}
