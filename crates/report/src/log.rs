//! The loader's log, by function and by call site.

use std::collections::BTreeMap;

use reheat_loader::journal::{Event, Outcome, Site, Verdict};
use reheat_profile::{Location, Name, Names, Profile, SuffixPolicy, canonical_name};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::calls::Call;

/// What a build did with the samples of a source function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "`describe` says it")]
pub enum Fate {
    Applied,
    Changed,
    NoDebugInfo,
    Absent,
    Unused,
    Cold,
    Unsampled,
}

impl Fate {
    pub(crate) const ALL: [Self; 7] = [
        Self::Applied,
        Self::Changed,
        Self::NoDebugInfo,
        Self::Absent,
        Self::Unused,
        Self::Cold,
        Self::Unsampled,
    ];

    /// A label for a table, and a sentence.
    pub fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Applied => ("applied", "Its samples were applied."),
            Self::Changed => ("changed", "It has changed too much for its samples."),
            Self::NoDebugInfo => (
                "no debug info",
                "It was compiled without the debug info to place its samples by.",
            ),
            Self::Absent => (
                "not in build",
                "The loader never met it: it is gone, renamed, or in a prebuilt library.",
            ),
            Self::Unused => (
                "unused",
                "It was compiled without its samples: they lie under callers that did not take them.",
            ),
            Self::Cold => ("cold", "It has no samples, and was compiled as cold."),
            Self::Unsampled => (
                "no samples",
                "It has no samples, and was compiled as usual.",
            ),
        }
    }
}

/// What the log says of a function that some module compiled.
pub struct Compiled<'a> {
    pub symbol: &'a str,
    /// The modules that have it, before any link-time optimisation.
    pub modules: Vec<&'a str>,
    /// The best that any of them had.
    pub outcome: Outcome,
}

/// A decision on a call, in one copy of its caller.
pub struct Decided<'a> {
    /// The function that was being compiled.
    pub host: Name,
    pub count: u64,
    pub verdict: &'a Verdict,
}

/// The decisions on the calls of one function, by location and callee.
type Decisions<'a> = BTreeMap<(Location, Name), Vec<Decided<'a>>>;

#[derive(Default)]
pub struct Log<'a> {
    pub applied: FxHashSet<Name>,
    pub compiled: FxHashMap<Name, Compiled<'a>>,
    decisions: FxHashMap<Name, Decisions<'a>>,
    /// The cold blocks and all blocks of each function that was split.
    pub splits: FxHashMap<Name, (usize, usize)>,
    /// Today's symbol of each function that was renamed.
    pub new_names: FxHashMap<Name, &'a str>,
    /// Whether the loader ran at link time too.
    pub has_lto: bool,
}

/// One decision, with the whole way to its call.
struct Met<'a> {
    path: Vec<(Name, Location)>,
    callee: Name,
    is_post_link: bool,
    count: u64,
    verdict: &'a Verdict,
}

impl<'a> Log<'a> {
    /// Adds the names that the profile lacks to its table.
    pub fn read(events: &'a [Event], profile: &mut Profile) -> Self {
        let mut log = Self::default();
        let mut ids = FxHashMap::default();
        for event in events {
            if let Event::Renamed { from, to } = event
                && let Some(name) = find(profile.names(), from)
            {
                ids.insert(to.as_str(), name);
                log.new_names.insert(name, to);
            }
        }
        let mut id = |symbol: &'a str| {
            let symbol = stem(symbol, true);
            *ids.entry(symbol).or_insert_with(|| {
                find(profile.names(), symbol).unwrap_or_else(|| profile.intern(symbol))
            })
        };
        let (mut module, mut is_post_link) = ("", false);
        let mut met = Vec::new();
        let mut guids = Vec::<u64>::new();
        for event in events {
            match event {
                Event::Module {
                    name,
                    is_post_link: is_late,
                } => {
                    (module, is_post_link) = (name, *is_late);
                    log.has_lto |= is_post_link;
                }
                Event::Function { name, outcome } => {
                    let module = Some(module).filter(|_| !is_post_link);
                    log.add_function(id(name), name, *outcome, module);
                }
                Event::Call {
                    context,
                    callee,
                    count,
                    verdict,
                } => {
                    let step = |site: &'a Site| {
                        let location = Location::new(site.line, site.discriminator);
                        (id(&site.function), location)
                    };
                    met.push(Met {
                        path: context.iter().map(step).collect(),
                        callee: id(callee),
                        is_post_link,
                        count: *count,
                        verdict,
                    });
                }
                Event::Renamed { .. } => {}
                Event::Applied { guids: more } => guids.extend(more),
                &Event::Split {
                    ref name,
                    blocks,
                    cold_blocks,
                } => _ = log.splits.insert(id(name), (cold_blocks, blocks)),
            }
        }
        let names = profile.names();
        (log.applied).extend(guids.into_iter().filter_map(|guid| names.find_guid(guid)));
        for compiled in log.compiled.values_mut() {
            compiled.modules.sort_unstable();
            compiled.modules.dedup();
        }
        log.add_decisions(met);
        log
    }

    pub fn symbols(&self) -> impl Iterator<Item = (Name, &'a str)> {
        (self.compiled.iter()).map(|(&name, compiled)| (name, stem(compiled.symbol, true)))
    }

    pub fn decisions_in(
        &self,
        caller: Name,
    ) -> impl Iterator<Item = (&(Location, Name), &Vec<Decided<'a>>)> {
        self.decisions.get(&caller).into_iter().flatten()
    }

    pub fn decisions_on(&self, call: &Call) -> Option<&[Decided<'a>]> {
        let decisions = self.decisions.get(&call.caller)?;
        Some(decisions.get(&(call.location, call.callee))?)
    }

    pub fn fate(&self, name: Name, has_samples: bool) -> Fate {
        match self.compiled.get(&name).map(|compiled| compiled.outcome) {
            _ if self.applied.contains(&name) => Fate::Applied,
            Some(Outcome::Changed) => Fate::Changed,
            Some(Outcome::NoDebugInfo) => Fate::NoDebugInfo,
            Some(_) if has_samples => Fate::Unused,
            Some(Outcome::Cold) => Fate::Cold,
            Some(_) => Fate::Unsampled,
            None => Fate::Absent,
        }
    }

    /// Whether no run of the compiler had both functions, so that neither can be inlined.
    pub fn are_apart(&self, caller: Name, callee: Name) -> bool {
        let (Some(caller), Some(callee)) = (self.compiled.get(&caller), self.compiled.get(&callee))
        else {
            return false;
        };
        let is_shared = |module| callee.modules.binary_search(module).is_ok();
        !self.has_lto && !caller.modules.iter().any(is_shared)
    }

    fn add_function(&mut self, name: Name, symbol: &'a str, new: Outcome, module: Option<&'a str>) {
        let compiled = self.compiled.entry(name).or_insert(Compiled {
            symbol,
            modules: Vec::new(),
            outcome: new,
        });
        compiled.modules.extend(module);
        // Modules come in any order, and the result must not depend on it.
        let rank = |outcome| match outcome {
            Outcome::Annotated { entry_count } => (4, entry_count),
            Outcome::Changed => (3, 0),
            Outcome::NoDebugInfo => (2, 0),
            Outcome::Cold => (1, 0),
            Outcome::Unsampled => (0, 0),
        };
        compiled.outcome = std::cmp::max_by_key(compiled.outcome, new, |&it| rank(it));
    }

    /// Keeps each decision once, though every module with a copy of an inline function makes it,
    /// and drops a refusal that the link took up again.
    fn add_decisions(&mut self, mut met: Vec<Met<'a>>) {
        met.sort_by(|a, b| (&a.path, a.callee, b.count).cmp(&(&b.path, b.callee, a.count)));
        for same_call in met.chunk_by(|a, b| a.path == b.path && a.callee == b.callee) {
            let Met { path, callee, .. } = &same_call[0];
            let (Some(&(host, _)), Some(&(caller, location))) = (path.first(), path.last()) else {
                continue;
            };
            let is_retried = same_call.iter().any(|it| it.is_post_link);
            let decisions = self.decisions.entry(caller).or_default();
            let decisions = decisions.entry((location, *callee)).or_default();
            let first = decisions.len();
            for it in same_call {
                let is_overruled =
                    is_retried && !it.is_post_link && matches!(it.verdict, Verdict::Refused(_));
                let is_repeat = (decisions[first..].iter()).any(|kept| kept.verdict == it.verdict);
                if !is_overruled && !is_repeat {
                    decisions.push(Decided {
                        host,
                        count: it.count,
                        verdict: it.verdict,
                    });
                }
            }
        }
    }
}

pub fn stem(symbol: &str, keeps_unique_suffix: bool) -> &str {
    canonical_name(symbol, SuffixPolicy::Selected, keeps_unique_suffix)
}

/// The profile's name for a symbol, or for an MD5 in decimal.
pub fn find(names: &Names, symbol: &str) -> Option<Name> {
    let mut spellings = [symbol, stem(symbol, true), stem(symbol, false)].into_iter();
    (spellings.find_map(|spelling| names.find(spelling)))
        .or_else(|| names.find_guid(symbol.parse().ok()?))
}
