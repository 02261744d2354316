//! All that is known of one function.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use reheat_loader::journal::{Outcome, Verdict};
use reheat_profile::{Location, Name};
use serde::Serialize;

use crate::calls::Call;
use crate::log::{Decided, Log};
use crate::source::Placed;
use crate::{Excerpt, Fate, Report, add, sum};

const MAX_CYCLE_MEMBERS: usize = 12;
const MAX_HOSTS: usize = 3;
const MAX_MODULES: usize = 3;

/// The account of a function. `F` is how it refers to others.
#[derive(Debug, Serialize)]
pub struct Account<F> {
    /// Its name in the profile.
    pub symbol: String,
    /// The samples in its own lines, over all its copies.
    pub own: u64,
    /// Those, and the samples of what was inlined into it, or called from it in a context.
    pub total: u64,
    /// How often it was entered.
    pub calls: u64,
    /// What the build did with its samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fate: Option<Fate>,
    /// What else the build did with it, in sentences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub build: Vec<String>,
    /// Its place in the loader's order, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<u32>,
    /// The cycle of calls that it is part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycle: Option<Cycle<F>>,
    /// Who calls it.
    pub callers: Hottest<Neighbour<F>>,
    /// Whom it calls.
    pub callees: Hottest<Neighbour<F>>,
    /// Where it does.
    pub sites: Hottest<Site<F>>,
    /// Its lines.
    pub source: Excerpt,
}

/// The start of a list, hottest first.
#[derive(Debug, Serialize)]
pub struct Hottest<T> {
    /// Those that are shown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<T>,
    /// How many are not.
    #[serde(skip_serializing_if = "is_default")]
    pub more: usize,
}

/// A caller or a callee.
#[derive(Debug, Serialize)]
pub struct Neighbour<F> {
    /// Which.
    pub function: F,
    /// The calls between the two.
    pub count: u64,
    /// Whether the loader takes the callee before the caller, which only a cycle brings about.
    #[serde(skip_serializing_if = "is_default")]
    pub is_backward: bool,
}

/// Functions that all reach each other.
#[derive(Debug, Serialize)]
pub struct Cycle<F> {
    /// How many they are.
    pub size: usize,
    /// How many of them come before `members`.
    pub skipped: usize,
    /// The function and those around it, in the loader's order.
    pub members: Vec<F>,
}

/// The calls from one place to one function.
#[derive(Debug, Serialize)]
pub struct Site<F> {
    /// As the profile gives it: `+3` lines from the function's start, or `probe 3`. A call
    /// that the optimiser merged from several has `no line`.
    pub place: String,
    /// The line in the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// What it calls.
    pub callee: F,
    /// How often.
    pub count: u64,
    /// Whether that is hot by the profile's summary.
    #[serde(skip_serializing_if = "is_default")]
    pub is_hot: bool,
    /// Whether the profile has it inlined.
    #[serde(skip_serializing_if = "is_default")]
    pub was_inlined: bool,
    /// What the loader did. The copies of a call may fare differently.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Decision<F>>,
}

/// What became of some copies of a call.
#[derive(Debug, Serialize)]
pub struct Decision<F> {
    /// `inlined`, `promoted`, `not inlined` or `no decision`.
    pub verdict: &'static str,
    /// Why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The functions that held those copies, if any was not the caller itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Hottest<F>>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl<T> Hottest<T> {
    /// The `limit` heaviest of `all` that `show` has a form for.
    pub(crate) fn of<U>(
        all: impl IntoIterator<Item = (U, u64)>,
        limit: usize,
        mut show: impl FnMut(U, u64) -> Option<T>,
    ) -> Self {
        let mut all: Vec<_> = all.into_iter().collect();
        all.sort_by_key(|&(_, count)| Reverse(count));
        let len = all.len();
        let shown = all.into_iter().filter_map(|(it, count)| show(it, count));
        let items: Vec<T> = shown.take(limit).collect();
        let more = len - items.len();
        Self { items, more }
    }
}

/// A call site before it has its decisions.
#[derive(Clone, Copy)]
struct Found {
    call: Call,
    /// Whether only the log has it, at a place in today's code.
    is_moved: bool,
}

impl Report<'_> {
    /// The account of a function, with at most `limit` items in each list. Functions for which
    /// `refer` has no answer are left out.
    pub fn account<F>(
        &self,
        name: Name,
        limit: usize,
        refer: &impl Fn(Name) -> Option<F>,
    ) -> Account<F> {
        let samples = self.instances.samples(name);
        let (source, placed) = self.excerpt(name);
        let neighbours = |counts: BTreeMap<Name, u64>, are_callers: bool| {
            Hottest::of(counts, limit, |other, count| {
                let (caller, callee) = if are_callers {
                    (other, name)
                } else {
                    (name, other)
                };
                Some(Neighbour {
                    function: refer(other)?,
                    count,
                    is_backward: self.order.is_backward(caller, callee),
                })
            })
        };
        let callers = tally(self.calls.to(name).map(|it| (it.caller, it.count)));
        let callees = tally((self.calls.from(name).iter()).map(|it| (it.callee, it.count)));
        let sites = self.sites(name).into_iter().map(|it| (it, it.call.count));
        Account {
            symbol: self.symbol(name).into(),
            own: samples.own,
            total: samples.total,
            calls: self.calls.calls_to(name),
            fate: self.fate(name),
            build: (self.log.as_ref()).map_or(Vec::new(), |log| build_notes(log, name)),
            order: self.order.place(name),
            cycle: self.cycle(name, refer),
            callers: neighbours(callers, true),
            callees: neighbours(callees, false),
            sites: Hottest::of(sites, limit, |found, _| {
                self.site(found, placed.as_ref(), refer)
            }),
            source,
        }
    }

    pub(crate) fn fate(&self, name: Name) -> Option<Fate> {
        let has_samples = self.instances.samples(name).own > 0;
        Some(self.log.as_ref()?.fate(name, has_samples))
    }

    fn cycle<F>(&self, name: Name, refer: &impl Fn(Name) -> Option<F>) -> Option<Cycle<F>> {
        let members = self.order.cycle(name)?;
        let place = members.partition_point(|&it| self.order.place(it) < self.order.place(name));
        let skipped = (place.saturating_sub(MAX_CYCLE_MEMBERS / 2))
            .min(members.len().saturating_sub(MAX_CYCLE_MEMBERS));
        let near = members[skipped..].iter().take(MAX_CYCLE_MEMBERS);
        Some(Cycle {
            size: members.len(),
            skipped,
            members: near.filter_map(|&member| refer(member)).collect(),
        })
    }

    fn sites(&self, caller: Name) -> Vec<Found> {
        let calls = self.calls.from(caller);
        let is_moved = false;
        let mut sites: Vec<Found> = calls.iter().map(|&call| Found { call, is_moved }).collect();
        let logged = self.log.iter().flat_map(|log| log.decisions_in(caller));
        for (&(location, callee), decisions) in logged {
            let key = |call: &Call| (call.location, call.callee);
            if calls
                .binary_search_by_key(&(location, callee), key)
                .is_err()
            {
                let last = (decisions.iter()).filter(|it| *it.verdict != Verdict::Promoted);
                let call = Call {
                    caller,
                    location,
                    callee,
                    count: sum(last.map(|it| it.count)),
                    was_inlined: false,
                };
                sites.push(Found {
                    call,
                    is_moved: true,
                });
            }
        }
        sites
    }

    fn site<F>(
        &self,
        Found { call, is_moved }: Found,
        placed: Option<&Placed>,
        refer: &impl Fn(Name) -> Option<F>,
    ) -> Option<Site<F>> {
        let placed = placed.filter(|_| !is_moved);
        let line = placed.and_then(|placed| placed.lines(call.location.line).next());
        let place = match self.place_text(call.location) {
            place if is_moved => format!("now {place}"),
            _ if placed.is_some() && line.is_none() => "no line".into(),
            place => place,
        };
        Some(Site {
            place,
            line,
            callee: refer(call.callee)?,
            count: call.count,
            is_hot: call.count >= self.profile.summary().hot_threshold().max(1),
            was_inlined: call.was_inlined,
            decisions: (self.log.as_ref()).map_or(Vec::new(), |log| decisions(log, call, refer)),
        })
    }

    fn place_text(&self, location: Location) -> String {
        if self.profile.flavour().probes {
            format!("probe {location}")
        } else {
            format!("+{location}")
        }
    }
}

pub fn tally(counts: impl Iterator<Item = (Name, u64)>) -> BTreeMap<Name, u64> {
    let mut sums = BTreeMap::new();
    for (name, count) in counts {
        add(sums.entry(name).or_default(), count);
    }
    sums
}

fn build_notes(log: &Log, name: Name) -> Vec<String> {
    let new_name = log.new_names.get(&name);
    let mut notes = Vec::from_iter(new_name.map(|symbol| format!("Its symbol is now {symbol}.")));
    if let Some(compiled) = log.compiled.get(&name) {
        match compiled.modules.split_at_checked(MAX_MODULES) {
            _ if compiled.modules.is_empty() => {}
            Some((first, rest @ [_, ..])) => {
                let (first, rest) = (first.join(", "), rest.len());
                notes.push(format!("Compiled in {first} and {rest} more."));
            }
            _ => notes.push(format!("Compiled in {}.", compiled.modules.join(", "))),
        }
        if let Outcome::Annotated { entry_count } = compiled.outcome {
            notes.push(format!("Its own copy got an entry count of {entry_count}."));
        }
    }
    if let Some((cold, all)) = log.splits.get(&name) {
        notes.push(format!(
            "{cold} of its {all} blocks moved to a cold section."
        ));
    }
    notes
}

fn decisions<F>(log: &Log, call: Call, refer: &impl Fn(Name) -> Option<F>) -> Vec<Decision<F>> {
    let Some(decided) = log.decisions_on(&call) else {
        return vec![Decision {
            verdict: "no decision",
            reason: Some(why_undecided(log, call).into()),
            within: None,
        }];
    };
    let mut groups = BTreeMap::<_, Vec<&Decided>>::new();
    for it in decided {
        let key = match it.verdict {
            Verdict::Promoted => (0, "promoted", None),
            Verdict::Inlined => (1, "inlined", None),
            Verdict::Refused(refusal) => (2, "not inlined", Some(refusal.to_string())),
        };
        groups.entry(key).or_default().push(it);
    }
    let decision = |((_, verdict, reason), group): ((u8, _, _), Vec<&Decided>)| {
        let hosts = tally(group.iter().map(|it| (it.host, it.count)));
        let is_elsewhere = hosts.keys().any(|&host| host != call.caller);
        Decision {
            verdict,
            reason,
            within: is_elsewhere.then(|| Hottest::of(hosts, MAX_HOSTS, |host, _| refer(host))),
        }
    };
    groups.into_iter().map(decision).collect()
}

fn why_undecided(log: &Log, call: Call) -> &'static str {
    let is_known = |name| log.applied.contains(&name) || log.compiled.contains_key(&name);
    if !log.applied.contains(&call.caller) {
        "the caller got no counts"
    } else if !is_known(call.callee) {
        "the callee is not in the build"
    } else if log.are_apart(call.caller, call.callee) {
        "the callee is in another module; link-time optimisation would help"
    } else if call.was_inlined {
        "it was inlined before the loader ran, or the loader did not get this far"
    } else {
        "it is left to the compiler's inliner, which has its count"
    }
}
