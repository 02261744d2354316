//! Walking a sample's branches back in time, to learn the call stack under which each ran.
//!
//! Undoing a call pops a frame, and undoing a return pushes one. A sample without a stack is
//! walked like one whose stack has proved wrong, so both kinds of profile share this code.
//!
//! Programs repeat themselves: what a step does is worked out once, and then only counted.

use std::hash::{Hash, Hasher};

use reheat_binary::{Address, Code, Kind};
use rustc_hash::FxHashMap;

use crate::counts::OUTSIDE;

/// A call stack: an index into [`Unwinder::frames`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stack(u32);

impl Stack {
    pub const EMPTY: Self = Self(0);
    /// Unknown, and not to be rebuilt from later branches.
    pub const LOST: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A taken branch, and the straight run from its target to the next taken branch at `end`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Step {
    /// The callers of the run.
    pub stack: Stack,
    pub from: Address,
    pub to: Address,
    pub end: Address,
}

/// The `end` of a sample's newest branch, after which nothing is known to have run.
const UNFINISHED: Address = Address(OUTSIDE.0 - 1);

impl Hash for Step {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.stack.0) << 32 | u64::from(self.from.0));
        state.write_u64(u64::from(self.to.0) << 32 | u64::from(self.end.0));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Run {
    Possible,
    /// Control cannot have gone that way: the branch records have a gap or a fault.
    Impossible,
    Unseen,
}

#[derive(Clone, Copy)]
pub struct Outcome {
    pub count: u64,
    /// The callers of the branch.
    pub stack: Stack,
    pub run: Run,
}

pub struct Unwinder<'b, 'a> {
    code: &'b Code<'a>,
    frames: Frames,
    steps: FxHashMap<Step, Outcome>,
}

impl<'b, 'a> Unwinder<'b, 'a> {
    pub fn new(code: &'b Code<'a>) -> Self {
        Self {
            code,
            frames: Frames::default(),
            steps: FxHashMap::default(),
        }
    }

    /// The stack of `calls`, given from the inside out.
    pub fn stack(&mut self, calls: &[Address]) -> Stack {
        calls
            .iter()
            .rfold(Stack::EMPTY, |stack, &call| self.frames.push(stack, call))
    }

    /// Counts `branches`, newest first, of which the newest went to code running under `stack`.
    pub fn walk(&mut self, mut stack: Stack, branches: &[(Address, Address)], count: u64) {
        let mut end = UNFINISHED;
        for &(from, to) in branches {
            let step = Step {
                stack,
                from,
                to,
                end,
            };
            let outcome = match self.steps.get_mut(&step) {
                Some(known) => known,
                None => self
                    .steps
                    .entry(step)
                    .or_insert(undo(step, self.code, &mut self.frames)),
            };
            outcome.count = outcome.count.saturating_add(count);
            (stack, end) = (outcome.stack, from);
        }
    }

    /// A measure of the memory in use.
    pub fn size(&self) -> usize {
        self.steps.len() + self.frames.list.len()
    }

    pub fn stacks(&self) -> usize {
        self.frames.list.len()
    }

    pub fn steps(&self) -> impl Iterator<Item = (&Step, &Outcome)> {
        self.steps.iter()
    }

    /// The calls of `stack`, outermost first. No compiler sees a context that passes through
    /// another binary, so it starts after the last such frame.
    pub fn calls(&self, stack: Stack) -> Vec<Address> {
        let frames =
            std::iter::successors(Some(self.frames.list[stack.index()]), |&(caller, _)| {
                Some(self.frames.list[caller.index()])
            });
        let mut calls: Vec<_> = frames
            .map(|(_, call)| call)
            .take_while(|&call| call != OUTSIDE)
            .collect();
        calls.reverse();
        calls
    }

    pub fn clear(&mut self) {
        self.frames = Frames::default();
        self.steps.clear();
    }
}

#[cold]
fn undo(
    Step {
        stack,
        from,
        to,
        end,
    }: Step,
    code: &Code,
    frames: &mut Frames,
) -> Outcome {
    let run = match (to, end) {
        (_, UNFINISHED) | (OUTSIDE, OUTSIDE) => Run::Unseen,
        (OUTSIDE, _) | (_, OUTSIDE) => Run::Impossible,
        _ if code.falls_through(to, end) => Run::Possible,
        _ => Run::Impossible,
    };
    if run == Run::Impossible || stack == Stack::LOST {
        return Outcome {
            count: 0,
            stack: Stack::LOST,
            run,
        };
    }
    let kind = match code.at(from) {
        Some(instruction) => instruction.kind,
        None if code.call_before(to).is_some() => Kind::Return,
        None => Kind::Call,
    };
    let stack = match (kind, frames.list[stack.index()]) {
        // A stack taken in a prologue or after a tail call lacks the frame, and then stays as it is.
        (Kind::Call, (caller, call)) if call == from => caller,
        (Kind::Return, _) => frames.push(stack, code.call_before(to).unwrap_or(OUTSIDE)),
        _ => stack,
    };
    Outcome {
        count: 0,
        stack,
        run,
    }
}

/// A trie of call stacks.
struct Frames {
    /// The rest of each stack, and its innermost call.
    list: Vec<(Stack, Address)>,
    ids: FxHashMap<(Stack, Address), Stack>,
}

impl Default for Frames {
    fn default() -> Self {
        Self {
            list: vec![(Stack::EMPTY, OUTSIDE), (Stack::LOST, OUTSIDE)],
            ids: FxHashMap::default(),
        }
    }
}

impl Frames {
    fn push(&mut self, stack: Stack, call: Address) -> Stack {
        *self.ids.entry((stack, call)).or_insert_with(|| {
            self.list.push((stack, call));
            Stack(self.list.len() as u32 - 1)
        })
    }
}
