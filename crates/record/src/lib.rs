//! Branch records without branch hardware, by looking ahead in stopped threads.
//!
//! [`record`] stops a running thread now and then, interprets its next few thousand instructions
//! on a private view of its memory, and lets it go on untouched. Each such *burst* becomes one
//! sample of a perf.data file. On other CPUs than x86-64 it drives `perf record` instead.
//!
//! ```no_run
//! use reheat_record::{Options, Target, record};
//!
//! let target = Target::Launch(std::process::Command::new("./app"));
//! let recording = record(target, "app.data".as_ref(), &Options::default())?;
//! println!("{} taken branches", recording.statistics.branches);
//! # Ok::<(), reheat_record::Error>(())
//! ```

mod error;
mod output;
mod perf;
mod procfs;
#[cfg(target_arch = "x86_64")]
mod sampler;
mod statistics;
mod supervisor;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

pub use error::{Error, Refusal};
use output::Output;
pub use perf::perf_reads_compressed;
pub use statistics::{End, Statistics};

/// What to record. Threads and child processes are included.
#[derive(Debug)]
pub enum Target {
    /// A command to start. Nobody reads its output, so that must not go to a pipe of its own.
    Launch(Command),
    /// A running process.
    Attach(u32),
}

/// How to record.
#[derive(Clone, Debug)]
pub struct Options {
    /// The time that recording may take, in percent of the program's CPU time. Above zero.
    pub overhead_percent: f64,
    /// When to stop recording. A launched command is still waited for.
    pub duration: Option<Duration>,
    /// Whether samples carry call stacks.
    pub call_stacks: bool,
    /// Whether to compress the file. See [`perf_reads_compressed`].
    pub compress: bool,
    /// Whether to drive `perf record` even where look-ahead would work.
    pub with_perf: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            overhead_percent: 1.0,
            duration: None,
            call_stacks: true,
            compress: true,
            with_perf: false,
        }
    }
}

/// Where the samples came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Our interpreter.
    LookAhead,
    /// `perf record`, with the CPU's branch records.
    PerfBranches,
    /// `perf record`, with a timer and no branches.
    PerfTimer,
}

/// The outcome of [`record`].
#[derive(Debug)]
pub struct Recording {
    /// How a launched command ended.
    pub status: Option<ExitStatus>,
    /// Whether a signal to this process, such as Ctrl-C, ended the recording.
    pub interrupted: bool,
    /// Where the samples came from.
    pub method: Method,
    /// Figures on look-ahead. All zero for the other methods.
    pub statistics: Statistics,
}

/// Records `target` until it exits, the time is up or this process is interrupted.
///
/// `output` is replaced only by a whole file. Whatever goes wrong with the recording, a launched
/// command runs to its end before this returns. Meanwhile the calling thread blocks the signals of
/// terminals and `kill`, and those meant for the command are passed on.
pub fn record(target: Target, output: &Path, options: &Options) -> Result<Recording, Error> {
    let output = Output::create(output)?;
    #[cfg(target_arch = "x86_64")]
    if !options.with_perf {
        return sampler::record(target, output, options);
    }
    perf::record(target, output, options)
}
