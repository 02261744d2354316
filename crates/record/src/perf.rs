//! Driving `perf record`, for CPUs that we cannot interpret and machines with branch hardware.
//!
//! perf does not launch the command. It attaches to the thread that will, and follows it from
//! there, so that streams, signals and the exit status work as they do with look-ahead.

use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use crate::output::Output;
use crate::supervisor::{Supervisor, process_of};
use crate::{Error, Method, Options, Recording, Statistics, Target};

/// The best first: taken branches on Intel and on AMD, then cycles, then a timer.
const EVENTS: [(&str, Method); 4] = [
    ("br_inst_retired.near_taken:uppp", Method::PerfBranches),
    ("ex_ret_brn_tkn:u", Method::PerfBranches),
    ("cycles:u", Method::PerfBranches),
    ("cpu-clock:u", Method::PerfTimer),
];

/// A sample costs about 10 µs in a virtual machine, and less elsewhere.
const HERTZ_PER_PERCENT: f64 = 900.0;

/// Whether the `perf` on the path, if there is one, reads compressed recordings.
pub fn perf_reads_compressed() -> bool {
    let is_without_zstd = |line: &str| line.contains("zstd:") && line.contains("OFF");
    let mut perf = Command::new("perf");
    let output = perf.args(["version", "--build-options"]).output();
    !output.is_ok_and(|output| {
        String::from_utf8_lossy(&output.stdout)
            .lines()
            .any(is_without_zstd)
    })
}

pub fn record(target: Target, output: Output, options: &Options) -> Result<Recording, Error> {
    let attachment = match target {
        Target::Launch(_) => format!("--tid={}", nix::unistd::gettid()),
        Target::Attach(pid) => format!("--pid={}", process_of(pid)?),
    };
    let [preferred @ .., last] = EVENTS;
    let start = |event| Perf::start(event, &attachment, &output, options);
    let mut perf = (preferred.into_iter().find_map(|event| start(event).ok()))
        .map_or_else(|| start(last), Ok)?;

    let mut supervisor = match Supervisor::start(target, options.duration) {
        Ok(supervisor) => supervisor,
        Err(error) => return perf.stop().and(Err(error)),
    };
    supervisor.idle();
    let outcome = perf.stop().and_then(|()| output.keep());
    supervisor.finish(outcome.map(|()| (perf.method, Statistics::default())))
}

struct Perf {
    process: Child,
    method: Method,
    messages: std::fs::File,
}

impl Perf {
    /// Returns once perf is counting.
    fn start(
        (event, method): (&str, Method),
        attachment: &str,
        output: &Output,
        options: &Options,
    ) -> Result<Self, Error> {
        let hertz = (options.overhead_percent * HERTZ_PER_PERCENT).ceil();
        let messages = tempfile::tempfile()?;
        let mut command = Command::new("perf");
        command
            .args(["record", "--inherit", attachment, "--event", event])
            .args(["--control=fd:0,1", "--delay=-1", "--no-buildid-cache"])
            .args(["--no-bpf-event", &format!("--freq={hertz}")])
            .args((method == Method::PerfBranches).then_some("--branch-filter=any,u"))
            .args(options.call_stacks.then_some("-g"))
            // perf finds no build ids in what it has compressed, unless each mapping carries its own.
            .args(
                options
                    .compress
                    .then_some(["-z", "--buildid-mmap"])
                    .into_iter()
                    .flatten(),
            )
            .arg("--output")
            .arg(output.partial_path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(messages.try_clone()?)
            .process_group(0);
        // perf would keep the last attempt's file under another name.
        output.file().set_len(0)?;
        let mut perf = Self {
            process: command.spawn().map_err(Error::NoPerf)?,
            method,
            messages,
        };
        if perf.tell("enable\n") {
            Ok(perf)
        } else {
            perf.process.wait()?;
            Err(perf.failure())
        }
    }

    /// Sends a command, and returns whether perf acknowledged it.
    fn tell(&mut self, command: &str) -> bool {
        let (Some(control), Some(replies)) = (&mut self.process.stdin, &mut self.process.stdout)
        else {
            return false;
        };
        let mut reply = [0; 16];
        control.write_all(command.as_bytes()).is_ok()
            && replies
                .read(&mut reply)
                .is_ok_and(|_| reply.starts_with(b"ack"))
    }

    fn stop(&mut self) -> Result<(), Error> {
        self.tell("stop\n");
        if self.process.wait()?.success() {
            Ok(())
        } else {
            Err(self.failure())
        }
    }

    fn failure(&mut self) -> Error {
        let mut text = String::new();
        let _ = self.messages.rewind();
        let _ = self.messages.read_to_string(&mut text);
        Error::Perf(text.trim().to_owned())
    }
}
