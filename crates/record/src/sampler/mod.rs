//! Recording by look-ahead: in rounds, stop each thread that is using the CPU, for one burst.
//!
//! We are attached to a thread only during its burst. Between bursts the program is not traced, so
//! its signals, forks and execs never pass through us.

mod collector;
mod hold;
mod image;
mod pace;
mod permission;
mod repair;
mod space;
mod threads;
pub(crate) mod tracee;
mod unwind;

use std::io;
use std::time::{Duration, Instant};

use collector::Collector;
use hold::Hold;
use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::time::{ClockId, clock_gettime};
use pace::{Pace, Spending};
use reheat_trace::write::{Layout, Thread};
use threads::{Stat, Threads};

use crate::output::Output;
use crate::procfs::Status;
use crate::supervisor::{self, Next, Supervisor};
use crate::{Error, Method, Options, Recording, Statistics, Target};

/// A thread on another CPU usually stops within this time, which is less than it takes us to wake.
const SPIN: Duration = Duration::from_micros(40);
/// How long a thread that is slow to stop may keep us from leaving.
const PATIENCE: Duration = Duration::from_secs(1);

/// How many bytes of records to write at a time, and how many to hold back at most.
const BATCH: usize = 200 << 10;
const LARGE_BATCH: usize = 8 << 20;

pub fn record(target: Target, output: Output, options: &Options) -> Result<Recording, Error> {
    let is_attached = matches!(target, Target::Attach(_));
    crate::x86::Code::warm_up();
    let mut supervisor = Supervisor::start(target, options.duration)?;
    if is_attached {
        permission::check(supervisor.pid())?;
    }

    // We keep three files open for each thread. The command has the old limit.
    let limit = getrlimit(Resource::RLIMIT_NOFILE);
    let _ = limit.and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
    // On a thread of its own, since the end of a tracer lets go of whatever it still holds.
    let outcome = std::thread::scope(|scope| {
        let sample =
            || Sampler::new(supervisor.pid(), &output, options)?.run(&mut supervisor, is_attached);
        scope
            .spawn(sample)
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    let _ = limit.and_then(|(soft, hard)| setrlimit(Resource::RLIMIT_NOFILE, soft, hard));

    let outcome =
        outcome.and_then(|statistics| output.keep().map(|()| (Method::LookAhead, statistics)));
    supervisor.finish(outcome)
}

struct Sampler<'a> {
    output: &'a Output,
    threads: Threads,
    pace: Pace,
    spending: Spending,
    collector: Collector<'a>,
    /// The threads that we have not let go yet, with their names.
    held: Vec<(Hold, Vec<u8>)>,
    /// The last refusal to let us trace.
    refused: Option<Error>,
    write_error: Option<io::Error>,
}

impl<'a> Sampler<'a> {
    fn new(pid: u32, output: &'a Output, options: &Options) -> Result<Self, Error> {
        let pace = Pace::new(options.overhead_percent);
        let layout = Layout {
            call_stacks: options.call_stacks,
            compressed: options.compress,
            period: pace.period().as_nanos() as u64,
        };
        Ok(Self {
            output,
            threads: Threads::new(pid),
            pace,
            spending: Spending::default(),
            collector: Collector::new(output.file(), layout)
                .map_err(|error| output.error(error))?,
            held: Vec::new(),
            refused: None,
            write_error: None,
        })
    }

    fn run(mut self, supervisor: &mut Supervisor, is_attached: bool) -> Result<Statistics, Error> {
        let _ = nix::sys::prctl::set_timerslack(1000);
        let mut spent = own_cpu_time();
        let mut next_round = Instant::now() + self.pace.period().mul_f64(fastrand::f64());
        // A process that we cannot trace will not get better, but a script's next command may.
        while self.write_error.is_none() && !(is_attached && self.is_shut_out()) {
            match supervisor.sleep(
                self.nap()
                    .min(next_round.saturating_duration_since(Instant::now())),
            ) {
                Next::Continue => self.advance_held(),
                Next::Suspend(signal) => {
                    self.let_go();
                    supervisor::suspend(signal);
                }
                Next::Finish => break,
            }
            self.flush();
            if Instant::now() >= next_round {
                self.round();
                let before = std::mem::replace(&mut spent, own_cpu_time());
                self.spending.total = spent - before;
                self.pace.account(&std::mem::take(&mut self.spending));
                next_round = Instant::now() + self.pace.interval();
            }
        }
        self.let_go();

        if self.is_shut_out()
            && let Some(error) = self.refused
        {
            return Err(error);
        }
        let finished = self
            .write_error
            .map_or_else(|| self.collector.finish(), Err);
        Ok(Statistics {
            cpu_time: self.threads.cpu_time,
            recorder_time: own_cpu_time(),
            ..finished.map_err(|error| self.output.error(error))?
        })
    }

    /// A slow disk should not keep a thread stopped, so write when none is about to stop.
    fn flush(&mut self) {
        let is_awkward = self.held.iter().any(|(hold, _)| hold.is_stopping());
        let outcome = self
            .collector
            .flush(if is_awkward { LARGE_BATCH } else { BATCH });
        self.write_error = self.write_error.take().or(outcome.err());
    }

    fn is_shut_out(&self) -> bool {
        self.refused.is_some() && self.collector.statistics.stops == 0
    }

    fn round(&mut self) {
        for _ in 0..self.threads.start_round() {
            if let Some((thread, stat)) = self.threads.next_due(self.pace.period()) {
                self.stop(thread, stat);
            }
            self.advance_held();
        }
        for pid in self.threads.ended.drain(..) {
            self.collector.forget(pid);
        }
    }

    fn stop(&mut self, thread: Thread, stat: Stat) {
        let is_held = |sampler: &Self| sampler.held.iter().any(|(hold, _)| hold.thread == thread);
        if is_held(self) || !self.collector.prepare(thread, &stat) {
            return;
        }
        match Hold::new(thread) {
            Ok(hold) => self.held.push((hold, stat.name)),
            Err(Errno::ESRCH) => return,
            Err(_) => {
                // A thread that is ending refuses too.
                if self.collector.statistics.stops == 0
                    && Status::of(thread.tid).word("VmSize").is_some()
                {
                    self.refused = Some(permission::forbidden(thread));
                }
                return;
            }
        }
        self.collector.statistics.stops += 1;
        self.spending.stops += 1;
        let start = Instant::now();
        let needs_our_cpu = nix::sched::sched_getcpu() == Ok(stat.cpu);
        while !needs_our_cpu && is_held(self) && start.elapsed() < SPIN {
            self.advance_held();
        }
    }

    fn advance_held(&mut self) {
        self.held.retain_mut(|(hold, name)| {
            let (thread, collector) = (hold.thread, &mut self.collector);
            let mut has_burst = false;
            let is_done = hold.advance(|registers| {
                let start = own_cpu_time();
                has_burst = collector.inspect(thread, registers).is_some();
                self.spending.holding += own_cpu_time() - start;
            });
            if is_done && let Some(pause) = hold.pause {
                let statistics = &mut collector.statistics;
                statistics.time_stopped += pause;
                statistics.longest_pause = statistics.longest_pause.max(pause);
            }
            if has_burst && self.write_error.is_none() {
                self.write_error = collector.write(thread, name).err();
            }
            !is_done
        });
    }

    /// How long to sleep at most. A stop wakes us, unless another thread takes the `SIGCHLD`.
    fn nap(&self) -> Duration {
        let youngest = self.held.iter().map(|(hold, _)| hold.age()).min();
        youngest.map_or(Duration::MAX, |age| age.max(10 * SPIN))
    }

    fn let_go(&mut self) {
        for _ in 0..2 {
            let start = Instant::now();
            while !self.held.is_empty() && start.elapsed() < PATIENCE {
                std::thread::sleep(SPIN);
                self.advance_held();
            }
            for (hold, _) in &mut self.held {
                hold.hurry();
            }
        }
    }
}

fn own_cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).map_or(Duration::ZERO, Duration::from)
}
