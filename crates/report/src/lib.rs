//! What a profile says, and what a build did with it.
//!
//! A [`Report`] joins a profile with whatever else is known: the loader's log, the source, the
//! measured gain. It gives a [`Verdict`] on the whole and an [`Account`] of each function, and
//! writes both as one HTML page. It opens no files and knows no compiler.

mod account;
mod calls;
mod flame;
mod instances;
mod log;
mod order;
mod page;
mod source;
mod verdict;

use std::borrow::Cow;

use reheat_loader::journal::Event;
use reheat_profile::{Name, Profile};
use rustc_hash::FxHashMap;

pub use account::{Account, Cycle, Decision, Hottest, Neighbour, Site};
pub use log::Fate;
pub use source::{Excerpt, Origin, Row, SourceText};
pub use verdict::{Density, Finding, Gain, Verdict};

use calls::Calls;
use instances::Instances;
use log::Log;
use order::Order;
use source::Source;

const MAX_ORDERED_INSTANCES: usize = 1_000_000;

/// Everything beside the profile that a report can draw on.
pub struct Evidence {
    /// Whether the profile has enough samples.
    pub density: Density,
    /// The log of a build with the profile.
    pub log: Option<Vec<Event>>,
    /// What that build gained.
    pub gain: Option<Gain>,
    /// Where functions are in `files`, by the debug info of the recorded binary.
    pub origins: Vec<Origin>,
    /// The source files.
    pub files: Vec<SourceText>,
    /// Makes a symbol readable.
    pub demangle: fn(&str) -> Cow<'_, str>,
}

/// A profile, indexed by function and joined with the [`Evidence`].
pub struct Report<'a> {
    profile: &'a Profile,
    instances: Instances<'a>,
    calls: Calls,
    order: Order,
    log: Option<Log<'a>>,
    source: Source<'a>,
    /// The symbols behind MD5 names, where the log or the binary has them.
    recovered: FxHashMap<Name, &'a str>,
    evidence: &'a Evidence,
}

impl<'a> Report<'a> {
    /// Indexes `profile`, after changing it to what the loader sees: a name for each function of
    /// the build, and no flow-sensitive discriminators.
    pub fn new(profile: &'a mut Profile, evidence: &'a Evidence) -> Self {
        Self::index(profile, evidence, Order::of)
    }

    /// Like [`new`](Self::new), but without the order if the profile is huge: that alone would
    /// take longer than all the rest of a page.
    pub fn for_page(profile: &'a mut Profile, evidence: &'a Evidence) -> Self {
        if instances::count(profile) > MAX_ORDERED_INSTANCES {
            return Self::index(profile, evidence, |_| Order::default());
        }
        Self::new(profile, evidence)
    }

    fn index(
        profile: &'a mut Profile,
        evidence: &'a Evidence,
        order: fn(&Profile) -> Order,
    ) -> Self {
        if profile.flavour().flow_sensitive {
            profile.mask_discriminators(Profile::BASE_DISCRIMINATOR_MASK);
        }
        let log = (evidence.log.as_deref()).map(|events| Log::read(events, profile));
        let profile = &*profile;
        let (order, (instances, calls)) = rayon::join(
            || order(profile),
            || {
                let instances = Instances::of(profile);
                let calls = Calls::of(&instances);
                (instances, calls)
            },
        );
        let source = Source::new(profile.names(), evidence);
        let mut recovered = FxHashMap::default();
        if profile.names().has_md5() {
            recovered.extend(log.iter().flat_map(Log::symbols).chain(source.symbols()));
        }
        Self {
            profile,
            instances,
            calls,
            order,
            log,
            source,
            recovered,
            evidence,
        }
    }

    /// Every function that the profile or the log mentions, hottest first.
    pub fn functions(&self) -> Vec<Name> {
        let mut names: Vec<Name> = self.profile.names().iter().collect();
        names.sort_by_cached_key(|&name| {
            let samples = self.instances.samples(name);
            std::cmp::Reverse((samples.total, samples.own, self.calls.calls_to(name)))
        });
        names
    }

    /// The symbol of a function, or its MD5 in decimal if nothing gives the symbol.
    pub fn symbol(&self, name: Name) -> Cow<'a, str> {
        let names = self.profile.names();
        match names.text(name).or(self.recovered.get(&name).copied()) {
            Some(text) => text.into(),
            None => names.spelling(name).to_string().into(),
        }
    }

    /// The name of a function as people read it.
    pub fn readable(&self, name: Name) -> String {
        // This drops the 40 digits that make the name of a static function unique.
        (self.evidence.demangle)(log::stem(&self.symbol(name), false)).into_owned()
    }

    /// The function with this symbol, also if the profile has only its MD5 or an older name.
    pub fn find(&self, symbol: &str) -> Option<Name> {
        let mut renamed = self.log.iter().flat_map(|log| &log.new_names);
        let old_name = renamed.find_map(|(&name, &new)| (new == symbol).then_some(name));
        old_name.or_else(|| log::find(self.profile.names(), symbol))
    }
}

/// Adds counts, stopping at the largest.
fn sum(counts: impl IntoIterator<Item = u64>) -> u64 {
    counts.into_iter().fold(0, u64::saturating_add)
}

fn add(sum: &mut u64, count: u64) {
    *sum = sum.saturating_add(count);
}
