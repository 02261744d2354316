//! Why a profile cannot be read or written.

use std::ops::Range;

use crate::{Flavour, Format, MAX_CONTEXT_FRAMES, MAX_INLINE_DEPTH, MAX_NAME_BYTES};

/// Why bytes are not a usable profile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// There is nothing but blank lines and comments.
    #[error("the file is empty")]
    Empty,
    /// It comes from an instrumented build: a `.profdata`, `.profraw` or their text form.
    #[error("this is an instrumentation profile, not a sample profile")]
    Instrumented,
    /// It is a recording.
    #[error("this is a perf.data recording, not a profile")]
    Recording,
    /// It is a known kind of file that holds no profile we can read.
    #[error("this is {0}, not a sample profile that can be read")]
    Foreign(&'static str),
    /// A line of a text profile is wrong.
    #[error("line {line}: {problem}")]
    Text {
        /// The number of the line, from 1.
        line: usize,
        /// The bytes at fault, counted from the start of the file.
        span: Range<usize>,
        /// What is wrong there.
        problem: Problem,
    },
    /// A binary profile is cut short or damaged.
    #[error("at byte {offset}: {problem}")]
    Binary {
        /// Where, or where the compressed section that holds the fault starts.
        offset: usize,
        /// What is wrong there.
        problem: Problem,
    },
}

/// What is wrong at one place in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says it")]
pub enum Problem {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("the data ends too soon")]
    Truncated,
    #[error("the number is too large")]
    LargeNumber,
    #[error("a line offset is at most 65535")]
    LargeLine,
    #[error("a name is longer than the limit of {MAX_NAME_BYTES} bytes")]
    LongName,
    #[error("calls are inlined deeper than the limit of {MAX_INLINE_DEPTH}")]
    DeepInlining,
    #[error("a context has more than the limit of {MAX_CONTEXT_FRAMES} frames")]
    LongContext,
    #[error("a name is not UTF-8")]
    NotUtf8,
    #[error("lines are indented with spaces, not tabs")]
    Tab,
    #[error("lines must end in LF or CRLF, not in CR alone")]
    CarriageReturn,
    #[error("functions with and without a calling context cannot be mixed")]
    MixedContexts,
    #[error("an index lies outside its table")]
    BadIndex,
    #[error("version {0} of the format is not supported")]
    Version(u64),
    #[error("a compressed section is damaged")]
    Compression,
}

/// Why a profile was not written.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The format has no place for something in the profile. Nothing has been written.
    #[error("the {format} format cannot hold {what}")]
    Unsupported {
        /// The format that was asked for.
        format: Format,
        /// What it lacks.
        what: String,
    },
    /// The destination failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Two profiles that cannot be merged or compared: only one has probes, or only one has contexts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("one profile is {first} and the other is {second}")]
pub struct Mismatch {
    /// The flavour of the earlier or base profile.
    pub first: Flavour,
    /// The flavour of the other.
    pub second: Flavour,
}
