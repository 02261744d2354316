//! `/proc/PID/status`. See `proc_pid_status(5)`.

use std::fs;

/// The facts on one thread. Empty if it is gone.
pub struct Status(String);

impl Status {
    pub fn of(tid: u32) -> Self {
        let bytes = fs::read(format!("/proc/{tid}/status")).unwrap_or_default();
        Self(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The first word of a field.
    pub fn word(&self, name: &str) -> Option<&str> {
        field(&self.0, name)
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.word(name)?.parse().ok()
    }

    /// A set of capabilities, or of signals, in which signal `n` is bit `n - 1`.
    pub fn bits(&self, name: &str) -> u64 {
        let set = self.word(name).map(|hex| u64::from_str_radix(hex, 16));
        set.and_then(Result::ok).unwrap_or(0)
    }

    /// Whether the process has ended, though its parent may not have noticed.
    pub fn has_ended(&self) -> bool {
        // A main thread that has left alone is a zombie too.
        let is_last = self.number("Threads").is_none_or(|threads| threads <= 1);
        is_last && self.word("State").is_none_or(|state| state == "Z")
    }
}

/// The first word after `name:` at the start of a line.
pub fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let value = |line: &'a str| line.strip_prefix(name)?.strip_prefix(':');
    text.lines().find_map(value)?.split_whitespace().next()
}
