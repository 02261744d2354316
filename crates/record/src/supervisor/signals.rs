//! Taking signals one at a time, and telling who else got them.

use std::io;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{SigSet, SigmaskHow, Signal, raise};
use nix::sys::time::TimeSpec;

use crate::procfs::Status;

const TAKEN: [Signal; 14] = {
    use Signal::*;
    [
        SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGTTIN,
        SIGTTOU, SIGCONT, SIGCHLD, SIGXFSZ,
    ]
};

/// While this lives, the thread that made it and those that it starts get signals only by asking.
pub struct Signals {
    taken: SigSet,
    old_mask: SigSet,
}

impl Signals {
    pub fn block() -> io::Result<Self> {
        // What `nohup` or a shell has made us ignore is none of our business.
        let ignored = Status::of(std::process::id()).bits("SigIgn");
        let taken: SigSet = (TAKEN
            .into_iter()
            .filter(|&signal| ignored & bit(signal) == 0))
        .collect();
        let old_mask = taken.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        Ok(Self { taken, old_mask })
    }

    #[allow(unsafe_code, reason = "nix has no sigtimedwait")]
    pub fn wait(&self, timeout: Duration) -> Option<Signal> {
        let timeout = TimeSpec::from_duration(timeout);
        let no_details = std::ptr::null_mut();
        // SAFETY: the set and the timeout outlive the call, and the details are optional.
        let number =
            unsafe { libc::sigtimedwait(self.taken.as_ref(), no_details, timeout.as_ref()) };
        Signal::try_from(number).ok()
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        while self.wait(Duration::ZERO).is_some() {}
        let _ = self.old_mask.thread_set_mask();
    }
}

/// Stops this process as `signal` would have, until it is continued.
pub fn suspend(signal: Signal) {
    let only = SigSet::from(signal);
    let _ = raise(signal);
    let _ = only.thread_unblock();
    let _ = only.thread_block();
}

fn bit(signal: Signal) -> u64 {
    1 << (signal as u32 - 1)
}

/// An idle member of our process group. A signal does not say whether it was sent to us or to the
/// group, but in the second case it is also pending here, blocked as it is in its parent.
pub struct Witness {
    process: Option<Child>,
    seen: u64,
}

impl Witness {
    pub fn new() -> Self {
        // `cat` leaves by itself if we are killed.
        let mut cat = Command::new("cat");
        cat.stdin(Stdio::piped());
        cat.stdout(Stdio::null()).stderr(Stdio::null());
        Self {
            process: cat.spawn().ok(),
            seen: 0,
        }
    }

    pub fn saw(&mut self, signal: Signal) -> bool {
        let pending = |process: &Child| Status::of(process.id()).bits("ShdPnd");
        let seen = self.seen | self.process.as_ref().map_or(0, pending);
        if seen != self.seen {
            *self = Self::new();
        }
        self.seen = seen & !bit(signal);
        seen & bit(signal) != 0
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}
