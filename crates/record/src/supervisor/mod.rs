//! Standing between a shell and a program without either of them noticing.

mod signals;

use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::{Pid, getpgid, getpgrp};
pub use signals::suspend;
use signals::{Signals, Witness};

use crate::procfs::Status;
use crate::{Error, Method, Recording, Statistics, Target};

/// We hear nothing of an attached process, and another thread may take a child's `SIGCHLD`.
const CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// What the recorder should do next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Continue,
    /// Let go of the program, and call [`suspend`].
    Suspend(Signal),
    Finish,
}

struct Launched {
    child: Child,
    witness: Witness,
    /// Whether the job was asked to stop. Programs that tidy the terminal first use `SIGSTOP`.
    stop_requested: bool,
}

pub struct Supervisor {
    pid: u32,
    launched: Option<Launched>,
    signals: Signals,
    deadline: Option<Instant>,
    next_check: Instant,
    interrupted: bool,
    ended: bool,
}

impl Supervisor {
    pub fn start(target: Target, duration: Option<Duration>) -> Result<Self, Error> {
        // A child inherits blocked signals, so it must come first.
        let (pid, child) = match target {
            Target::Launch(mut command) => {
                let child = command.spawn().map_err(|source| Error::Launch {
                    program: command.get_program().to_owned(),
                    source,
                })?;
                (child.id(), Some(child))
            }
            Target::Attach(pid) => (process_of(pid)?, None),
        };
        let signals = Signals::block()?;
        let now = Instant::now();
        Ok(Self {
            pid,
            launched: child.map(|child| Launched {
                child,
                witness: Witness::new(),
                stop_requested: false,
            }),
            signals,
            deadline: duration.and_then(|duration| now.checked_add(duration)),
            next_check: now,
            interrupted: false,
            ended: false,
        })
    }

    #[cfg(target_arch = "x86_64")]
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Sleeps until something happens to a child or a traced thread, or for at most `timeout`.
    pub fn sleep(&mut self, timeout: Duration) -> Next {
        let until = self
            .deadline
            .into_iter()
            .fold(self.next_check, Instant::min);
        let signal =
            (self.signals).wait(timeout.min(until.saturating_duration_since(Instant::now())));
        let mut next = signal.map_or(Next::Continue, |signal| self.handle(signal));

        let now = Instant::now();
        if now >= self.next_check || self.launched.is_some() && signal == Some(Signal::SIGCHLD) {
            self.next_check = now + CHECK_INTERVAL;
            if let Some(signal) = self.check() {
                next = Next::Suspend(signal);
            }
        }
        if self.ended || self.deadline.take_if(|deadline| now >= *deadline).is_some() {
            next = Next::Finish;
        }
        next
    }

    /// Sleeps until the recording should end.
    pub fn idle(&mut self) {
        loop {
            match self.sleep(CHECK_INTERVAL) {
                Next::Continue => {}
                Next::Suspend(signal) => suspend(signal),
                Next::Finish => return,
            }
        }
    }

    /// Waits for a launched command, whatever became of the recording.
    pub fn finish(
        mut self,
        outcome: Result<(Method, Statistics), Error>,
    ) -> Result<Recording, Error> {
        let status = self.wait()?;
        outcome.map(|(method, statistics)| Recording {
            status,
            interrupted: self.interrupted,
            method,
            statistics,
        })
    }

    fn wait(&mut self) -> std::io::Result<Option<ExitStatus>> {
        while self.launched.is_some() && !self.ended {
            self.idle();
        }
        let wait = |launched: &mut Launched| launched.child.wait();
        self.launched.as_mut().map(wait).transpose()
    }

    fn handle(&mut self, signal: Signal) -> Next {
        use Signal::*;
        if matches!(signal, SIGCHLD | SIGXFSZ) {
            return Next::Continue;
        }
        let is_stop = matches!(signal, SIGTSTP | SIGTTIN | SIGTTOU);
        if let Some(launched) = &mut self.launched {
            launched.stop_requested = is_stop;
            let pid = Pid::from_raw(self.pid as i32);
            if !(launched.witness.saw(signal) && getpgid(Some(pid)) == Ok(getpgrp())) {
                let _ = kill(pid, signal);
            }
            if !matches!(signal, SIGINT | SIGTERM) {
                return Next::Continue;
            }
        } else if is_stop {
            return Next::Suspend(signal);
        } else if matches!(signal, SIGCONT | SIGWINCH) {
            return Next::Continue;
        }
        self.interrupted = true;
        Next::Finish
    }

    /// Notes whether the program has ended, and returns the signal if job control has stopped it.
    fn check(&mut self) -> Option<Signal> {
        let Some(launched) = &self.launched else {
            self.ended = Status::of(self.pid).has_ended();
            return None;
        };
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WSTOPPED;
        let flags = flags | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        match waitid(Id::Pid(Pid::from_raw(self.pid as i32)), flags) {
            // Whoever stops the program alone will continue it alone, and would leave us behind.
            Ok(WaitStatus::Stopped(_, Signal::SIGSTOP)) => {
                launched.stop_requested.then_some(Signal::SIGTSTP)
            }
            Ok(WaitStatus::Stopped(_, signal)) => Some(signal),
            Ok(WaitStatus::Exited(..) | WaitStatus::Signaled(..)) => {
                self.ended = true;
                None
            }
            Ok(_) => None,
            // nix has no name for real-time signals, and `SIGCHLD` may be ignored.
            Err(_) => {
                self.ended = Status::of(self.pid).has_ended();
                None
            }
        }
    }
}

/// The live process that has the id, or a thread with it.
pub fn process_of(id: u32) -> Result<u32, Error> {
    let status = Status::of(id);
    let pid = status.number("Tgid").filter(|_| !status.has_ended());
    pid.ok_or(Error::NoProcess(id))
}
