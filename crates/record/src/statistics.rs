//! Figures on a recording.

use std::time::Duration;

/// Why a burst ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It was long enough.
    Length,
    /// The thread is about to call the kernel.
    SystemCall,
    /// The thread is waiting in a loop for another one.
    SpinWait,
    /// A branch or the place of a store depends on a value that we cannot compute.
    Unknown,
    /// The thread is about to trap, to touch memory that we cannot read, or to overwrite code.
    Fault,
}

impl End {
    /// Every reason.
    pub const ALL: [Self; 5] = [
        Self::Length,
        Self::SystemCall,
        Self::SpinWait,
        Self::Unknown,
        Self::Fault,
    ];

    /// A name for reports.
    pub fn name(self) -> &'static str {
        ["length", "system_call", "spin_wait", "unknown", "fault"][self as usize]
    }
}

/// Figures on a recording by look-ahead.
#[derive(Clone, Debug, Default)]
pub struct Statistics {
    /// The samples written.
    pub bursts: u64,
    /// The taken branches in them.
    pub branches: u64,
    /// The instructions interpreted.
    pub instructions: u64,
    /// How many bursts ended for each reason, in the order of [`End::ALL`].
    pub ends: [u64; End::ALL.len()],
    /// How often a thread was stopped. One that turns out to be in the kernel may give no burst.
    pub stops: u64,
    /// Whether a process was left alone because it has LeakSanitizer, which fails under ptrace.
    pub saw_leak_sanitizer: bool,
    /// The CPU time of the program, as far as it was seen.
    pub cpu_time: Duration,
    /// The sum of the pauses, each from the request to stop until the thread is let go. On a busy
    /// machine that includes time in which it was waiting for a CPU anyway.
    pub time_stopped: Duration,
    /// The longest of those pauses.
    pub longest_pause: Duration,
    /// The CPU time of the recorder.
    pub recorder_time: Duration,
}
