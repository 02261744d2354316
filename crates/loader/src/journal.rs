//! An account of what the loader decided, for remarks and for logs.

use std::fmt;

use reheat_profile::{Frame, Name, Names};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::compiler::{CallId, Compiler, Remark};

/// One line of a log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// What follows, up to the next of these, is about one run over one module.
    Module {
        /// Usually the name of its source or object file.
        name: String,
        /// Whether the loader saw the same code before, when it was compiled for LTO.
        is_post_link: bool,
    },
    /// A decision on a call. Those of a function come before its own event.
    Call {
        /// The way from the function being compiled to the call.
        context: Vec<Site>,
        /// The function called.
        callee: String,
        /// How often.
        count: u64,
        /// What was decided.
        verdict: Verdict,
    },
    /// A function was processed. These come in the order of processing.
    Function {
        /// Its symbol.
        name: String,
        /// What became of it.
        outcome: Outcome,
    },
    /// The functions whose samples were applied, to their own copy or to an inlined one.
    Applied {
        /// The GUIDs of their names in the profile.
        guids: Vec<u64>,
    },
    /// A function takes the samples of another name. Other events use the new one.
    Renamed {
        /// Its name in the profile.
        from: String,
        /// Its name now.
        to: String,
    },
    /// A function was split.
    Split {
        /// Its symbol.
        name: String,
        /// How many blocks it has.
        blocks: usize,
        /// How many of them moved.
        cold_blocks: usize,
    },
}

/// A place in a function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// The function's name in the profile.
    pub function: String,
    /// Lines from its start, or the index of a probe.
    pub line: u32,
    /// Tells apart the calls of one line.
    pub discriminator: u32,
}

/// What became of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It got counts.
    Annotated {
        /// How often it is taken to have run.
        entry_count: u64,
    },
    /// It has no samples, and may be new.
    Unsampled,
    /// It has no samples though the profiled program had it.
    Cold,
    /// It has samples but no debug info to place them by.
    NoDebugInfo,
    /// It has samples, but they are for other code.
    Changed,
}

/// What became of a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It was inlined.
    Inlined,
    /// It was made direct. Another verdict on it follows.
    Promoted,
    /// The loader left it. The compiler's own inliner may still take it.
    Refused(Refusal),
}

/// Why a call was left.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each message says it")]
pub enum Refusal {
    #[error("it is not hot")]
    Cold,
    #[error("it costs {cost}, and the threshold is {threshold}")]
    TooCostly { cost: i32, threshold: i32 },
    #[error("the caller has reached its limit of {limit} instructions")]
    CallerTooLarge { limit: u64 },
    #[error("it is the caller itself")]
    Recursive,
    #[error("this module has no body for it with debug info; link-time optimisation would help")]
    NoBody,
    #[error("it is in another module, and waits for the link")]
    Deferred,
    #[error("it has too small a share of the indirect call")]
    MinorTarget,
    #[error("it, or enough other targets, were promoted there already")]
    PromotedEnough,
    #[error("the compiler forbids it: {0}")]
    Forbidden(String),
    #[error("inlining is switched off")]
    Disabled,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Annotated { entry_count } => write!(f, "has counts, {entry_count} at its entry"),
            Self::Unsampled => f.write_str("has no samples, and is compiled as usual"),
            Self::Cold => f.write_str("has no samples, and is cold"),
            Self::NoDebugInfo => f.write_str("has samples but no debug info"),
            Self::Changed => f.write_str("has changed too much for its samples"),
        }
    }
}

/// Collects events and passes on remarks, as far as anyone wants either.
pub(crate) struct Journal {
    events: Option<Vec<Event>>,
    wants_remarks: bool,
    applied: FxHashSet<Name>,
}

impl Journal {
    pub fn new(wants_events: bool, wants_remarks: bool) -> Self {
        Self {
            events: wants_events.then(Vec::new),
            wants_remarks,
            applied: FxHashSet::default(),
        }
    }

    pub fn is_kept(&self) -> bool {
        self.events.is_some() || self.wants_remarks
    }

    /// Notes a decision on the call that `path` leads to.
    pub fn call(
        &mut self,
        compiler: &mut dyn Compiler,
        call: CallId,
        (names, path): (&Names, &[Frame]),
        count: u64,
        verdict: Verdict,
    ) {
        let spell = |frame: &Frame| names.spelling(frame.name).to_string();
        let [caller, .., callee] = path else {
            return;
        };
        if self.wants_remarks {
            let (caller, callee) = (spell(caller), spell(callee));
            let (kind, message) = match &verdict {
                Verdict::Inlined => (Remark::Applied, format!("inlined {callee} into {caller}")),
                Verdict::Promoted => (
                    Remark::Applied,
                    format!("promoted an indirect call in {caller} to {callee}"),
                ),
                Verdict::Refused(refusal) => (
                    Remark::Missed,
                    format!("did not inline {callee} into {caller}: {refusal}"),
                ),
            };
            compiler.remark(kind, Some(call), &format_args!("{message} (count {count})"));
        }
        if let Some(events) = &mut self.events {
            let site = |frame: &Frame| Site {
                function: spell(frame),
                line: frame.location.line,
                discriminator: frame.location.discriminator,
            };
            events.push(Event::Call {
                context: path[..path.len() - 1].iter().map(site).collect(),
                callee: spell(callee),
                count,
                verdict,
            });
        }
    }

    pub fn function(&mut self, compiler: &mut dyn Compiler, name: &str, outcome: Outcome) {
        let kind = match outcome {
            Outcome::Annotated { .. } => Some(Remark::Applied),
            Outcome::NoDebugInfo | Outcome::Changed => Some(Remark::Missed),
            Outcome::Unsampled | Outcome::Cold => None,
        };
        if let Some(kind) = kind.filter(|_| self.wants_remarks) {
            compiler.remark(kind, None, &format_args!("{name} {outcome}"));
        }
        if let Some(events) = &mut self.events {
            let name = name.to_owned();
            events.push(Event::Function { name, outcome });
        }
    }

    pub fn renamed(&mut self, names: &Names, (from, to): (Name, Name)) {
        if let Some(events) = &mut self.events {
            let [from, to] = [from, to].map(|name| names.spelling(name).to_string());
            events.push(Event::Renamed { from, to });
        }
    }

    pub fn applied(&mut self, name: Name) {
        if self.events.is_some() {
            self.applied.insert(name);
        }
    }

    pub fn finish(self, names: &Names) -> Vec<Event> {
        let Some(mut events) = self.events else {
            return Vec::new();
        };
        let mut guids: Vec<u64> = self.applied.iter().map(|&name| names.guid(name)).collect();
        guids.sort_unstable();
        events.push(Event::Applied { guids });
        events
    }
}

impl Event {
    /// The event as a line of a log.
    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("an event has no maps to go wrong") + "\n"
    }

    /// The events of a log.
    pub fn parse_log(log: &str) -> impl Iterator<Item = serde_json::Result<Self>> {
        serde_json::Deserializer::from_str(log).into_iter()
    }
}
