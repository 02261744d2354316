//! Finding the threads that are using the CPU, in a tree of processes, without touching them.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use reheat_trace::write::Thread;
use rustc_hash::{FxHashMap, FxHashSet};

/// A thread that has not run for this long is looked at only in turn with the other idle ones.
const IDLE_AFTER: Duration = Duration::from_millis(400);
const IDLE_PER_ROUND: usize = 16;
/// With this few active threads, we can afford to look for their children in every round.
const FEW: usize = 8;
/// The kernel updates a running thread's CPU time only at its ticks, up to this far apart.
const CLOCK_LAG: Duration = Duration::from_millis(10);

/// A thread's files under /proc. Reading an open one again is several times cheaper than opening.
pub struct Watched {
    pub thread: Thread,
    stat: File,
    schedstat: Option<File>,
    children: Option<File>,
    cpu_time: Option<Duration>,
    caught_up: Instant,
    last_ran: Instant,
    /// Its CPU time that no stop has stood for yet, in seconds. A thread that is runnable but
    /// waiting for a CPU earns none.
    credit: f64,
}

/// From `proc_pid_stat(5)`.
pub struct Stat {
    pub name: Vec<u8>,
    pub is_runnable: bool,
    threads: usize,
    /// Where the main executable's code starts and ends, which changes with `execve`.
    pub text: [u64; 2],
    pub cpu: usize,
}

impl Stat {
    fn read(file: &File) -> Option<Self> {
        let mut buffer = [0; 1024];
        let length = file.read_at(&mut buffer, 0).ok()?;
        let line = &buffer[..length];
        let open = line.iter().position(|&byte| byte == b'(')?;
        let close = line.iter().rposition(|&byte| byte == b')')?;
        let mut fields = str::from_utf8(&line[close + 1..])
            .ok()?
            .split_ascii_whitespace();
        Some(Self {
            name: line[open + 1..close].to_vec(),
            is_runnable: fields.next()? == "R",
            threads: fields.nth(16)?.parse().ok()?,
            text: [fields.nth(5)?.parse().ok()?, fields.next()?.parse().ok()?],
            cpu: fields.nth(11)?.parse().ok()?,
        })
    }
}

/// The numbers in a file.
fn numbers(file: &File) -> Option<Vec<u64>> {
    let mut text = Vec::new();
    let mut buffer = [0; 1024];
    loop {
        let length = file.read_at(&mut buffer, text.len() as u64).ok()?;
        text.extend_from_slice(&buffer[..length]);
        if length < buffer.len() {
            let words = str::from_utf8(&text).ok()?.split_ascii_whitespace();
            return words.map(|word| word.parse().ok()).collect();
        }
    }
}

impl Watched {
    fn open(thread: Thread, is_newborn: bool) -> Option<Self> {
        let open =
            |name| File::open(format!("/proc/{}/task/{}/{name}", thread.pid, thread.tid)).ok();
        Some(Self {
            thread,
            stat: open("stat")?,
            schedstat: open("schedstat"),
            children: open("children"),
            cpu_time: is_newborn.then_some(Duration::ZERO),
            caught_up: Instant::now(),
            last_ran: Instant::now(),
            credit: 0.0,
        })
    }

    fn is_idle(&self) -> bool {
        self.last_ran.elapsed() > IDLE_AFTER
    }

    /// The CPU time that it has used since the last call, if the kernel keeps count.
    fn progress(&mut self) -> Option<Duration> {
        let now = Duration::from_nanos(*numbers(self.schedstat.as_ref()?)?.first()?);
        let before = self.cpu_time.replace(now).unwrap_or(now);
        Some(now.saturating_sub(before))
    }

    fn children(&self) -> impl Iterator<Item = u32> + use<> {
        let ids = self.children.as_ref().and_then(numbers).unwrap_or_default();
        ids.into_iter().map(|id| id as u32)
    }
}

#[derive(Default)]
pub struct Threads {
    active: VecDeque<Watched>,
    idle: VecDeque<Watched>,
    /// The threads of each process.
    processes: FxHashMap<u32, FxHashSet<u32>>,
    /// The processes that have ended since this was last emptied.
    pub ended: Vec<u32>,
    pub cpu_time: Duration,
}

impl Threads {
    /// Finds a process and all that descend from it.
    pub fn new(pid: u32) -> Self {
        let mut threads = Self::default();
        threads.add_threads(pid, false);
        threads
    }

    fn add_threads(&mut self, pid: u32, are_newborn: bool) {
        let Ok(entries) = fs::read_dir(format!("/proc/{pid}/task")) else {
            return;
        };
        for tid in entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()) {
            let is_known = self
                .processes
                .get(&pid)
                .is_some_and(|tids| tids.contains(&tid));
            if !is_known && let Some(mut watched) = Watched::open(Thread { pid, tid }, are_newborn)
            {
                self.processes.entry(pid).or_default().insert(tid);
                self.add_children(&watched, are_newborn);
                if !are_newborn {
                    watched.progress();
                }
                self.active.push_back(watched);
            }
        }
    }

    fn add_children(&mut self, parent: &Watched, are_newborn: bool) {
        for child in parent.children() {
            if !self.processes.contains_key(&child) && child != std::process::id() {
                self.add_threads(child, are_newborn);
            }
        }
    }

    fn remove(&mut self, thread: Thread) {
        let tids = self.processes.entry(thread.pid).or_default();
        tids.remove(&thread.tid);
        if tids.is_empty() {
            self.processes.remove(&thread.pid);
            self.ended.push(thread.pid);
        }
    }

    /// Starts a round, and returns how many times to call [`Self::next_due`] in it.
    pub fn start_round(&mut self) -> usize {
        let count = self.idle.len().min(IDLE_PER_ROUND);
        self.active.extend(self.idle.drain(..count));
        self.active.len()
    }

    /// Looks at one more thread, and returns it if it should be stopped right now. A stop stands
    /// for `period` of its CPU time.
    pub fn next_due(&mut self, period: Duration) -> Option<(Thread, Stat)> {
        let mut watched = self.active.pop_front()?;
        let thread = watched.thread;
        if watched.is_idle() && !self.catch_up(&mut watched, period) {
            self.idle.push_back(watched);
            return None;
        }
        if self.active.len() < FEW || watched.caught_up.elapsed() > IDLE_AFTER / 2 {
            self.catch_up(&mut watched, period);
        }
        let Some(stat) = Stat::read(&watched.stat) else {
            self.remove(thread);
            return None;
        };
        if self.processes[&thread.pid].len() < stat.threads {
            self.add_threads(thread.pid, true);
        }

        let mut is_due = false;
        if stat.is_runnable {
            watched.last_ran = Instant::now();
            if self.active.len() >= FEW {
                self.catch_up(&mut watched, period);
            }
            self.add_children(&watched, true);
            is_due = watched.credit > -leeway(period);
            watched.credit -= f64::from(is_due) * period.as_secs_f64();
        }
        self.active.push_back(watched);
        is_due.then_some((thread, stat))
    }

    /// Takes note of a thread's CPU time and children. Returns false if it is known not to have run.
    fn catch_up(&mut self, watched: &mut Watched, period: Duration) -> bool {
        watched.caught_up = Instant::now();
        let progress = watched.progress();
        if progress == Some(Duration::ZERO) {
            return false;
        }
        watched.last_ran = watched.caught_up;
        self.cpu_time += progress.unwrap_or_default();
        watched.credit =
            (watched.credit + progress.unwrap_or(period).as_secs_f64()).min(leeway(period));
        self.add_children(watched, true);
        true
    }
}

/// How far a thread's stops may run ahead of its CPU time, or behind it.
fn leeway(period: Duration) -> f64 {
    (CLOCK_LAG + period).as_secs_f64()
}
