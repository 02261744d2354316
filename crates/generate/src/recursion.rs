//! Keeping contexts short.

/// How to shorten a chain of calls.
#[derive(Clone, Copy, Debug)]
pub struct Shortening {
    /// The longest cycle of calls whose repetitions are dropped.
    pub longest_cycle: usize,
    /// How many of the innermost calls are kept after that.
    pub depth: usize,
}

impl Shortening {
    pub const NONE: Self = Self {
        longest_cycle: 0,
        depth: usize::MAX,
    };

    /// Shortens `calls`, which are outermost first.
    pub fn apply<T: Copy + PartialEq>(self, calls: &mut Vec<T>) {
        let mut period = 1;
        while period <= self.longest_cycle.min(calls.len() / 2) {
            // A repetition covers one of these places, and looking at only them is much quicker.
            let mut places = (period - 1..calls.len() - period).step_by(period);
            if places.any(|place| calls[place] == calls[place + period]) {
                drop_repetitions(calls, period);
            }
            period += 1;
        }
        calls.drain(..calls.len().saturating_sub(self.depth));
    }
}

/// Drops each run of `period` calls that repeats the `period` calls before it.
fn drop_repetitions<T: Copy + PartialEq>(calls: &mut Vec<T>, period: usize) {
    // `matched` counts how many of the kept calls, up to the last, equal the one a period earlier.
    let (mut kept, mut matched) = (period, 0);
    for next in period..calls.len() {
        calls[kept] = calls[next];
        matched = if calls[kept] == calls[kept - period] {
            matched + 1
        } else {
            0
        };
        kept += 1;
        if matched == period {
            (kept, matched) = (kept - period, 0);
        }
    }
    calls.truncate(kept);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shortened(calls: &str, longest_cycle: usize, depth: usize) -> String {
        let mut calls: Vec<char> = calls.chars().collect();
        Shortening {
            longest_cycle,
            depth,
        }
        .apply(&mut calls);
        calls.into_iter().collect()
    }

    #[test]
    fn cycles_are_kept_once() {
        assert_eq!(shortened("maaabcbcbcd", usize::MAX, usize::MAX), "mabcd");
        assert_eq!(shortened("abbcabccab", usize::MAX, usize::MAX), "abcab");
        assert_eq!(shortened("maaabcbcbcd", 1, usize::MAX), "mabcbcbcd");
        assert_eq!(shortened("maaabcbcbcd", usize::MAX, 2), "cd");
    }
}
