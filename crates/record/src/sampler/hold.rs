//! One visit to a thread, from seizing it to letting it go as if nothing had happened.

use std::time::{Duration, Instant};

use libc::user_regs_struct;
use reheat_trace::write::Thread;

use super::repair::{self, Transfer};
use super::tracee::{State, Tracee};
use crate::procfs::Status;

enum Phase {
    Stopping,
    /// The thread is doing the rest of a system call that our stop cut short.
    Completing(Box<Transfer>),
    /// It was killed while stopped.
    Dying,
}

pub struct Hold {
    pub thread: Thread,
    tracee: Tracee,
    phase: Phase,
    since: Instant,
    /// How long it was held, once it runs again.
    pub pause: Option<Duration>,
}

impl Hold {
    /// Asks a thread to stop.
    pub fn new(thread: Thread) -> nix::Result<Self> {
        let tracee = Tracee(thread.tid);
        tracee.seize()?;
        let since = Instant::now();
        tracee.interrupt();
        Ok(Self {
            thread,
            tracee,
            phase: Phase::Stopping,
            since,
            pause: None,
        })
    }

    /// Whether it may stop at any moment, and then wait for us.
    pub fn is_stopping(&self) -> bool {
        matches!(self.phase, Phase::Stopping)
    }

    pub fn age(&self) -> Duration {
        self.since.elapsed()
    }

    /// Gives up on completing a system call.
    pub fn hurry(&mut self) {
        if let Phase::Completing(transfer) = &mut self.phase {
            transfer.abandon();
            self.tracee.interrupt();
        }
    }

    /// Moves on without waiting, and returns whether the visit is over. Calls `inspect` once, if
    /// the thread stops as it was asked to and will go on from there.
    pub fn advance(&mut self, inspect: impl FnOnce(&user_regs_struct)) -> bool {
        match self.tracee.state() {
            State::Running => false,
            State::Dead => {
                // Reaping hands it to its parent. If we are the parent, that would eat its status.
                let parent = Status::of(self.tracee.0).number("PPid");
                if self.tracee.0 != self.thread.pid || parent != Some(std::process::id()) {
                    self.tracee.reap();
                }
                true
            }
            // A thread that calls `execve` takes over the id of the main thread.
            State::Gone => {
                std::mem::replace(&mut self.tracee.0, self.thread.pid) == self.thread.pid
            }
            state => self.handle_stop(state, inspect).unwrap_or_else(|_| {
                self.phase = Phase::Dying;
                false
            }),
        }
    }

    fn handle_stop(
        &mut self,
        state: State,
        inspect: impl FnOnce(&user_regs_struct),
    ) -> nix::Result<bool> {
        let mut is_done = true;
        if let Phase::Stopping = self.phase {
            let registers = self.tracee.user_registers()?;
            if state != State::Suspended {
                repair::restart_if_interrupted(self.tracee, &registers)?;
                if let Some(transfer) = Transfer::cut_short(self.tracee, &registers) {
                    self.phase = Phase::Completing(Box::new(transfer));
                }
            }
            let goes_on =
                matches!(self.phase, Phase::Stopping) && !repair::is_unfinished(&registers);
            if state == State::Interrupted && goes_on {
                inspect(&registers);
            }
        }
        if let Phase::Completing(transfer) = &mut self.phase {
            is_done = transfer.advance(self.tracee, state)?;
        }
        if is_done {
            self.tracee.detach(match state {
                State::Signalled(signal) => signal,
                _ => 0,
            })?;
        }
        self.pause.get_or_insert_with(|| self.since.elapsed());
        Ok(is_done)
    }
}
