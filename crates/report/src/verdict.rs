//! The state of the whole profile, and what is most worth fixing.

use reheat_loader::coverage::Coverage;
use reheat_loader::journal::{self, Refusal};
use reheat_profile::{Name, share};
use serde::Serialize;

use crate::account::tally;
use crate::calls::Call;
use crate::log::Log;
use crate::{Fate, Hottest, Report, sum};

const MAX_FINDINGS: usize = 4;
const MAX_EXAMPLES: usize = 3;
/// What touches less of the profile is not worth anyone's time.
const MIN_SHARE: f64 = 0.02;

/// Whether there are enough samples.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Density {
    /// The mean count of a line, in the least densely sampled of the functions that matter.
    pub found: f64,
    /// The density at which a longer recording stops helping.
    pub enough: f64,
}

/// The optimised build, as a multiple of the plain one.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Gain {
    /// Its run time.
    pub time: f64,
    /// The 95% interval of that.
    pub interval: Option<(f64, f64)>,
    /// Whether the measurements fail to show a difference.
    pub is_within_noise: bool,
    /// Its size of code.
    pub text: Option<f64>,
}

/// The top of a report. `F` is how it refers to functions.
#[derive(Debug, Serialize)]
pub struct Verdict<F> {
    /// The kind of profile.
    pub flavour: String,
    /// What it means in this profile that a callee is nested in its caller.
    pub nesting: &'static str,
    /// The sum of the counts of all lines.
    pub samples: u64,
    /// A count of at least this is hot.
    pub hot_count: u64,
    /// How many functions the loader's order has.
    pub ordered: usize,
    /// The share of the samples that the build applied, from 0 to 1.
    pub applied: Option<f64>,
    /// Whether there are enough samples.
    pub density: Density,
    /// What was measured.
    pub gain: Option<Gain>,
    /// The weightiest first.
    pub findings: Vec<Finding<F>>,
}

/// Something worth fixing.
#[derive(Debug, Serialize)]
pub struct Finding<F> {
    /// What is wrong.
    pub problem: String,
    /// What to do.
    pub fix: String,
    /// The functions that it touches most.
    pub functions: Hottest<F>,
}

/// A finding before it is ranked.
struct Candidate {
    /// Roughly, the share of the possible gain that is at stake.
    weight: f64,
    problem: String,
    fix: String,
    functions: Vec<(Name, u64)>,
}

const LOST_SAMPLES: [(Fate, &str, &str); 4] = [
    (
        Fate::Changed,
        "that have changed too much since the recording",
        "Record again.",
    ),
    (
        Fate::NoDebugInfo,
        "compiled without debug info",
        "Compile them with `reheat flags --profile`, and take `-g0` and `nodebug` away.",
    ),
    (
        Fate::Absent,
        "that the build does not have",
        "Record again if they are gone, or if the profile is of another program. \
         A prebuilt library gains only when it is built from source.",
    ),
    (
        Fate::Unused,
        "whose samples lie under callers that did not take them",
        "Generate the profile without the pre-inliner, or build with link-time optimisation.",
    ),
];

/// Why a hot call stayed a call, where the user can do something about it.
#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    OtherModule,
    Cost,
    CallerSize,
}

const OBSTACLES: [(Obstacle, &str, &str); 3] = [
    (
        Obstacle::OtherModule,
        "go to another module, so they cannot be inlined",
        "Build with `-flto=thin`, or for Rust with `lto = \"thin\"`.",
    ),
    (
        Obstacle::Cost,
        "were too costly to inline",
        "Move the callees' rare paths into functions of their own, \
         or try a higher `--sample-profile-hot-inline-threshold`.",
    ),
    (
        Obstacle::CallerSize,
        "came when their caller had grown to its limit",
        "Try a higher `--sample-profile-inline-growth-limit` or `--sample-profile-inline-limit-max`.",
    ),
];

impl Report<'_> {
    /// The verdict. Functions for which `refer` has no answer are left out.
    pub fn verdict<F>(&self, refer: &impl Fn(Name) -> Option<F>) -> Verdict<F> {
        let mut candidates: Vec<Candidate> = self.slowdown().into_iter().collect();
        candidates.extend(self.too_few_samples());
        if let Some(log) = &self.log {
            candidates.extend(self.lost_samples().chain(self.left_calls(log)));
        }
        candidates.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let finding = |it: Candidate| Finding {
            problem: it.problem,
            fix: it.fix,
            functions: Hottest::of(it.functions, MAX_EXAMPLES, |name, _| refer(name)),
        };
        let findings = candidates.into_iter().take(MAX_FINDINGS);
        let events = self.evidence.log.as_ref();
        let coverage = events.map(|events| Coverage::of(self.profile, events));
        Verdict {
            flavour: self.profile.flavour().to_string(),
            nesting: if self.profile.flavour().pre_inlined {
                "pre-inlined"
            } else {
                "inlined when recorded"
            },
            samples: self.instances.total,
            hot_count: self.profile.summary().hot_threshold(),
            ordered: self.order.len,
            applied: coverage.map(|coverage| coverage.share(coverage.applied)),
            density: self.evidence.density,
            gain: self.evidence.gain,
            findings: findings.map(finding).collect(),
        }
    }

    fn slowdown(&self) -> Option<Candidate> {
        let gain = self.evidence.gain?;
        (gain.time > 1.0 && !gain.is_within_noise).then(|| Candidate {
            weight: f64::INFINITY,
            problem: "The optimised build is slower than the plain one.".into(),
            fix:
                "Keep the plain one, and check that the recorded workload is like the measured one."
                    .into(),
            functions: Vec::new(),
        })
    }

    fn too_few_samples(&self) -> Option<Candidate> {
        let Density { found, enough } = self.evidence.density;
        (found < enough).then(|| Candidate {
            weight: (1.0 - found / enough) / 2.0,
            problem: "More samples would better tell a rare line from a cold one.".into(),
            fix: match (10.0 * enough / found).ceil() / 10.0 {
                times if times.is_finite() => {
                    format!("Record {times} times as long, or merge several recordings.")
                }
                _ => "Record a workload that keeps the program busy.".into(),
            },
            functions: Vec::new(),
        })
    }

    fn lost_samples(&self) -> impl Iterator<Item = Candidate> {
        LOST_SAMPLES.into_iter().filter_map(|(fate, cause, fix)| {
            let names = self.profile.names().iter();
            let lost = names.map(|name| (name, self.instances.samples(name).own));
            let lost = lost.filter(|&(name, own)| own > 0 && self.fate(name) == Some(fate));
            let functions: Vec<_> = lost.collect();
            let lost = share(sum(functions.iter().map(|it| it.1)), self.instances.total);
            (lost >= MIN_SHARE).then(|| Candidate {
                weight: lost,
                problem: format!(
                    "{:.0}% of the samples are in functions {cause}.",
                    100.0 * lost
                ),
                fix: fix.into(),
                functions,
            })
        })
    }

    fn left_calls(&self, log: &Log) -> impl Iterator<Item = Candidate> {
        let all = self.calls.all();
        let total = sum(all.iter().map(|call| call.count));
        let hot_count = self.profile.summary().hot_threshold();
        let hot = all.iter().filter(|call| call.count >= hot_count);
        let left: Vec<_> = hot.flat_map(|call| obstacles(log, call)).collect();
        OBSTACLES.into_iter().filter_map(move |(kind, cause, fix)| {
            let of_kind = left.iter().filter(|&&(obstacle, ..)| obstacle == kind);
            let functions = tally(of_kind.map(|&(_, callee, count)| (callee, count)));
            let left = share(sum(functions.values().copied()), total).min(1.0);
            (left >= MIN_SHARE).then(|| Candidate {
                // A call that stays a call still has its counts.
                weight: left / 4.0,
                problem: format!("{:.0}% of the calls are hot, and {cause}.", 100.0 * left),
                fix: fix.into(),
                functions: functions.into_iter().collect(),
            })
        })
    }
}

/// What kept the copies of a call from being inlined, with the callee and their count.
fn obstacles(log: &Log, call: &Call) -> Vec<(Obstacle, Name, u64)> {
    if log.are_apart(call.caller, call.callee) {
        return vec![(Obstacle::OtherModule, call.callee, call.count)];
    }
    let decisions = log.decisions_on(call).into_iter().flatten();
    let refused = decisions.filter_map(|decided| {
        let obstacle = match decided.verdict {
            journal::Verdict::Refused(Refusal::TooCostly { .. }) => Obstacle::Cost,
            journal::Verdict::Refused(Refusal::CallerTooLarge { .. }) => Obstacle::CallerSize,
            _ => return None,
        };
        Some((obstacle, call.callee, decided.count))
    });
    refused.collect()
}
