//! `reheat record`.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::anyhow;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{Signal, raise};
use reheat_record::{End, Error, Method, Options, Recording, Refusal, Target};
use serde_json::json;

const EXAMPLES: &str = "\
Examples:
  reheat record -o app.data -- ./app input.txt        record a command until it ends
  reheat record -o app.data --overhead 30 -- ./app    record a short run densely
  reheat record -o app.data --pid 1234 --duration 60  record a minute of a running server";

pub const SANITISED: &str = "\
a process was not recorded: it has LeakSanitizer, which fails if it is traced
help: record a build without -fsanitize=address or leak, or use `reheat record --with-perf`";

/// Record the branches that a program takes, in a perf.data file
///
/// Threads and child processes are included. A command keeps its terminal, its signals and its
/// exit status. Ctrl-C ends the recording and leaves a whole file.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = "perf.data")]
    output: PathBuf,
    /// Record a running process instead of a command
    #[arg(short, long, conflicts_with = "command")]
    pid: Option<u32>,
    /// Stop recording after this long; the program runs on
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    duration: Option<Duration>,
    /// The share of the program's CPU time that recording may cost
    #[arg(long, value_name = "PERCENT", default_value = "1", value_parser = percent)]
    overhead: f64,
    /// Leave out call stacks, which only context profiles need
    #[arg(long)]
    no_call_stacks: bool,
    /// Do not compress the file, for a `perf` elsewhere that lacks zstd
    #[arg(long)]
    no_compress: bool,
    /// Drive `perf record`: branch records where the CPU has them, timer samples otherwise
    #[arg(long)]
    with_perf: bool,
    /// Print the figures as one line of JSON, after the command's own output
    #[arg(long)]
    json: bool,
    /// Print nothing but warnings and errors
    #[arg(short, long, conflicts_with = "json")]
    quiet: bool,
    /// The command to run, and its arguments
    #[arg(trailing_var_arg = true, required_unless_present = "pid")]
    command: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a number of seconds above 0")
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse().ok();
    percent
        .filter(|&percent| percent > 0.0 && percent <= 100.0)
        .ok_or("expected a number above 0, up to 100")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let target = match args.pid {
        Some(pid) => Target::Attach(pid),
        None => {
            let mut command = Command::new(&args.command[0]);
            command.args(&args.command[1..]);
            Target::Launch(command)
        }
    };
    let options = Options {
        overhead_percent: args.overhead,
        duration: args.duration,
        call_stacks: !args.no_call_stacks,
        compress: !args.no_compress && reheat_record::perf_reads_compressed(),
        with_perf: args.with_perf,
    };
    let recording = reheat_record::record(target, &args.output, &options).map_err(with_fix)?;

    if args.json {
        println!("{}", figures(&recording));
    } else if !args.quiet {
        eprintln!("reheat: {}", summary(&recording, &args.output));
    }
    let is_empty = recording.method == Method::LookAhead && recording.statistics.bursts == 0;
    if recording.statistics.saw_leak_sanitizer || is_empty {
        let message = if recording.statistics.saw_leak_sanitizer {
            SANITISED
        } else {
            "the recording has no samples: the program used too little CPU time\n\
             help: give it more work, record for longer, or raise --overhead"
        };
        anyhow::ensure!(recording.status.is_some() || !is_empty, message);
        eprintln!("warning: {message}");
    }
    Ok(recording.status.map_or(ExitCode::SUCCESS, end_like))
}

/// Adds what the user can do about an error.
pub fn with_fix(error: Error) -> anyhow::Error {
    let fix = match &error {
        Error::Launch { .. } => "check the command's path and permissions",
        Error::NoProcess(_) => "find the program's id with `pgrep` or `ps`",
        Error::Forbidden { refusal, .. } => match refusal {
            Refusal::AlreadyTraced(_) => "detach the debugger or tracer, or use --with-perf",
            Refusal::NotOurs => "run reheat as root or with CAP_SYS_PTRACE",
            Refusal::Yama(1) => {
                "start the program with `reheat record -- COMMAND`, or run reheat as root"
            }
            Refusal::Yama(2) => "run reheat as root, or use --with-perf",
            Refusal::Yama(_) => "this setting lasts until the next boot; use --with-perf",
            Refusal::Sandbox => {
                "allow ptrace (for Docker, --cap-add SYS_PTRACE), or use --with-perf"
            }
        },
        Error::Write { source, .. } => match source.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                "make room or write elsewhere; a lower --overhead or a --duration makes a smaller file"
            }
            _ => "give --output a file in a directory that you can write to",
        },
        Error::NoPerf(_) => "install perf (on Debian, the package linux-perf)",
        Error::Perf(_) => "perf must be 5.12 or later, and kernel.perf_event_paranoid at most 2",
        Error::System(_) => return error.into(),
    };
    anyhow!("{:#}\nhelp: {fix}", anyhow::Error::from(error))
}

fn summary(recording: &Recording, output: &Path) -> String {
    let (statistics, output) = (&recording.statistics, output.display());
    match recording.method {
        Method::LookAhead => format!(
            "wrote {} taken branches in {} bursts, from {:.1} s of CPU time, to {output}",
            statistics.branches,
            statistics.bursts,
            statistics.cpu_time.as_secs_f64(),
        ),
        Method::PerfBranches => format!("perf wrote branch records to {output}"),
        Method::PerfTimer => {
            format!("perf found no branch hardware, and wrote timer samples to {output}")
        }
    }
}

fn figures(recording: &Recording) -> serde_json::Value {
    let statistics = &recording.statistics;
    let ends = End::ALL.map(|end| (end.name().to_owned(), statistics.ends[end as usize].into()));
    match recording.method {
        Method::LookAhead => json!({
            "method": "look_ahead",
            "bursts": statistics.bursts,
            "branches": statistics.branches,
            "instructions": statistics.instructions,
            "ends": serde_json::Map::from_iter(ends),
            "stops": statistics.stops,
            "cpu_seconds": statistics.cpu_time.as_secs_f64(),
            "stopped_seconds": statistics.time_stopped.as_secs_f64(),
            "longest_pause_seconds": statistics.longest_pause.as_secs_f64(),
            "recorder_cpu_seconds": statistics.recorder_time.as_secs_f64(),
        }),
        Method::PerfBranches => json!({ "method": "perf_branches" }),
        Method::PerfTimer => json!({ "method": "perf_timer" }),
    }
}

/// Ends as the command did, so that a shell or a service manager sees what it would have seen.
#[allow(unsafe_code, reason = "Rust handles or ignores some signals by itself")]
fn end_like(status: ExitStatus) -> ExitCode {
    let Some(number) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    // Our core dump could replace the program's.
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    let _ = nix::sys::prctl::set_dumpable(false);
    // SAFETY: the default action involves no code of ours.
    unsafe { libc::signal(number, libc::SIG_DFL) };
    let _ = Signal::try_from(number).and_then(raise);
    ExitCode::from(128 + number as u8)
}
