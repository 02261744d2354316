//! The queue of calls waiting to be inlined, shared with the pre-inliner.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// What ranks a call: the hottest goes first, then the smallest callee.
#[derive(Clone, Copy, Debug)]
pub struct Priority {
    /// How often the call ran.
    pub count: u64,
    /// The size of the callee, in any unit.
    pub size: u64,
    /// The callee's GUID, to settle ties.
    pub guid: u64,
}

/// Calls by [`Priority`]; equal ones leave in the order they came.
#[derive(Debug)]
pub struct InlineQueue<T> {
    ranks: BinaryHeap<(u64, Reverse<u64>, u64, Reverse<usize>)>,
    calls: Vec<Option<T>>,
}

impl<T> Default for InlineQueue<T> {
    fn default() -> Self {
        Self {
            ranks: BinaryHeap::new(),
            calls: Vec::new(),
        }
    }
}

impl<T> InlineQueue<T> {
    /// Adds a call.
    pub fn push(&mut self, priority: Priority, call: T) {
        let Priority { count, size, guid } = priority;
        let arrival = self.calls.len();
        self.ranks
            .push((count, Reverse(size), guid, Reverse(arrival)));
        self.calls.push(Some(call));
    }

    /// Takes the call that should be tried next.
    pub fn pop(&mut self) -> Option<T> {
        let (.., Reverse(arrival)) = self.ranks.pop()?;
        self.calls[arrival].take()
    }
}

/// How large inlining may make a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Growth {
    /// The limit, as a multiple of the size before inlining.
    pub factor: u64,
    /// Any function may reach this size.
    pub min: u64,
    /// No function may grow past this size.
    pub max: u64,
}

impl Growth {
    /// LLVM's limits, in instructions.
    pub const LLVM: Self = Self {
        factor: 12,
        min: 100,
        max: 10_000,
    };

    /// No limit.
    pub const UNLIMITED: Self = Self {
        min: u64::MAX,
        max: u64::MAX,
        ..Self::LLVM
    };

    /// The size at which inlining into a function of `size` stops.
    pub fn limit(self, size: u64) -> u64 {
        size.saturating_mul(self.factor).min(self.max).max(self.min)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hot_then_small_then_first_come() {
        let mut queue = InlineQueue::default();
        for (name, count, size) in [("big", 9, 7), ("a", 9, 2), ("b", 9, 2), ("hot", 10, 99)] {
            let guid = 0;
            queue.push(Priority { count, size, guid }, name);
        }
        let order: Vec<_> = std::iter::from_fn(|| queue.pop()).collect();
        assert_eq!(order, ["hot", "a", "b", "big"]);
    }
}
