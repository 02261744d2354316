//! Pairing the module's new names, which the profile lacks, with orphans, which the module lacks.
//!
//! The evidence, strongest first: a Rust name that differs only in hashes; being called from the
//! same line of functions that are already paired; being the one best fit by shape and callers.
//! Each name is paired at most once, and not at all when two fit equally well.

use std::cmp::Reverse;
use std::hash::Hash;

use reheat_profile::{Location, Name, Profile};
use rustc_hash::{FxHashMap, FxHashSet};

use super::align::align;
use super::rust_name::{RustName, has_new_hashes};
use super::shape::{Callee, Shapes, Site};

/// With more candidates than this, a name or a callee singles out nobody.
const MOST_CANDIDATES: usize = 64;
/// How many different callees two functions must share if nothing else connects them.
const CALLEES_FOR_SHAPE_ALONE: usize = 3;
/// Each round of pairing by shape gives the next more callers and callees to go by.
const ROUNDS: usize = 8;

/// Two callees with the same kin may be the same function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kin {
    /// By its name in the module, if it has one.
    Function(Name),
    /// Some member of a [`RustName::family`].
    Family(usize),
}

struct Unpaired {
    is_orphan: bool,
    kin: Kin,
    rust: Option<RustName>,
}

impl Unpaired {
    /// Whether the names allow a pairing; `None` if they say nothing.
    fn names_agree(&self, other: &Self) -> Option<bool> {
        let (own, others) = self.rust.as_ref().zip(other.rust.as_ref())?;
        (self.kin == other.kin).then(|| own.may_be(others))
    }
}

pub(super) struct Renames<'a> {
    code: &'a Shapes,
    sampled: &'a Shapes,
    unpaired: FxHashMap<Name, Unpaired>,
    /// The name in the profile and in the module, which may be the same, in order of discovery.
    pairs: Vec<(Name, Name)>,
    new_names: FxHashMap<Name, Name>,
    is_incomplete: bool,
}

impl<'a> Renames<'a> {
    pub(super) fn search(&mut self) {
        self.pair_exact_names();
        let mut followed = 0;
        for round in 0..=ROUNDS {
            while let Some(&(old, new)) = self.pairs.get(followed) {
                self.pair_callees(old, new);
                followed += 1;
            }
            if round == ROUNDS || !self.pair_best_fits() {
                break;
            }
        }
    }

    /// Pairs only the functions that have kept their names.
    pub(super) fn new(code: &'a Shapes, sampled: &'a Shapes, profile: &Profile) -> Self {
        let in_code: FxHashSet<Name> = code.mentioned().collect();
        let in_profile: FxHashSet<Name> = sampled.mentioned().collect();
        let mut pairs: Vec<_> = in_code.intersection(&in_profile).map(|&n| (n, n)).collect();
        pairs.sort_unstable();
        let mut families = FxHashMap::default();
        let mut unpaired = FxHashMap::default();
        for &name in in_code.symmetric_difference(&in_profile) {
            let (symbol, is_orphan) = (profile.names().text(name), in_profile.contains(&name));
            // The profiled program had this function, and it was not sampled.
            if !is_orphan && symbol.is_some_and(|symbol| profile.symbols().contains(symbol)) {
                continue;
            }
            let rust = symbol.and_then(RustName::parse);
            let kin = rust.as_ref().map_or(Kin::Function(name), |rust| {
                let next = families.len();
                Kin::Family(*families.entry(rust.family.clone()).or_insert(next))
            });
            unpaired.insert(
                name,
                Unpaired {
                    is_orphan,
                    kin,
                    rust,
                },
            );
        }
        let defined = code.iter().filter(|(_, shape)| shape.is_defined());
        let symbols = defined.filter_map(|(name, _)| {
            Some((profile.names().text(name)?, unpaired.contains_key(&name)))
        });
        let is_incomplete = has_new_hashes(symbols);
        Self {
            code,
            sampled,
            unpaired,
            pairs,
            new_names: FxHashMap::default(),
            is_incomplete,
        }
    }

    pub(super) fn pairs(&self) -> impl Iterator<Item = (Name, Name)> {
        self.pairs.iter().copied()
    }

    /// Whether a function looks renamed, but the profile or the module lacks the shape to confirm it.
    pub(super) fn is_incomplete(&self) -> bool {
        self.is_incomplete
    }

    pub(super) fn kin(&self, name: Name) -> Kin {
        match self.unpaired.get(&name) {
            Some(unpaired) => unpaired.kin,
            None => Kin::Function(self.new_names.get(&name).copied().unwrap_or(name)),
        }
    }

    /// Whether a call in the code could be the one that the profile saw go to `old`.
    pub(super) fn may_call(&self, callee: Callee, old: Name) -> bool {
        match callee {
            Callee::None => false,
            Callee::Indirect => true,
            Callee::Named(new) => {
                self.kin(new) == self.kin(old)
                    || (self.unpaired.contains_key(&new) && self.unpaired.contains_key(&old))
            }
        }
    }

    fn pair(&mut self, old: Name, new: Name) {
        if self.unpaired.contains_key(&old) && self.unpaired.remove(&new).is_some() {
            self.unpaired.remove(&old);
            self.pairs.push((old, new));
            self.new_names.insert(old, new);
        }
    }

    fn names_agree(&self, old: Name, new: Name) -> Option<bool> {
        self.unpaired
            .get(&old)?
            .names_agree(self.unpaired.get(&new)?)
    }

    /// Whether the shapes fit closely; `None` if one is missing.
    fn shapes_agree(&self, old: Name, new: Name) -> Option<bool> {
        let (before, now) = self.sampled.get(old).zip(self.code.get(new))?;
        Some(align(before, now, self).fit.is_close())
    }

    fn pair_exact_names(&mut self) {
        let keyed = self.unpaired.iter().filter_map(|(&name, unpaired)| {
            let exact = unpaired.rust.as_ref()?.exact.as_deref()?;
            Some((exact, (unpaired.is_orphan, name)))
        });
        let mut found = Vec::new();
        for mut namesakes in group(keyed).into_values() {
            namesakes.sort_unstable();
            if let [(false, new), (true, old)] = namesakes[..] {
                found.push((old, new));
            }
        }
        found.sort_unstable();
        found.into_iter().for_each(|(old, new)| self.pair(old, new));
    }

    /// Pairs the unpaired callees on each line that a pair of functions have in common.
    fn pair_callees(&mut self, old: Name, new: Name) {
        let (Some(before), Some(now)) = (self.sampled.get(old), self.code.get(new)) else {
            return;
        };
        let is_unpaired = |name| self.unpaired.contains_key(&name);
        if !before.callees().any(is_unpaired) || !now.callees().any(is_unpaired) {
            return;
        }
        let alignment = align(before, now, self);
        if !alignment.fit.is_recognisable() {
            return;
        }
        for (old_line, new_line) in alignment.lines(before, now) {
            let mut candidates = Vec::new();
            for (old_site, old) in self.unpaired_calls(old_line) {
                for (new_site, new) in self.unpaired_calls(new_line) {
                    let same_place = old_site.discriminator == new_site.discriminator;
                    let score = match self.names_agree(old, new) {
                        Some(true) => 2,
                        None if self.shapes_agree(old, new) == Some(true) => 0,
                        _ => continue,
                    };
                    candidates.push((score + usize::from(same_place), old, new));
                }
            }
            let undecided = self.unpaired_calls(old_line).any(|(old_site, old)| {
                self.unpaired_calls(new_line).any(|(new_site, new)| {
                    old_site.discriminator == new_site.discriminator
                        && self.code.defines(new)
                        && self.sampled.get(old).zip(self.code.get(new)).is_none()
                })
            });
            self.is_incomplete |= undecided;
            self.pair_undisputed(candidates);
        }
    }

    fn unpaired_calls(&self, line: &[Site]) -> impl Iterator<Item = (Location, Name)> {
        let calls = (line.iter()).filter_map(|site| Some((site.location, site.named_callee()?)));
        (calls.filter(|(_, name)| self.unpaired.contains_key(name))).take(MOST_CANDIDATES)
    }

    /// Pairs functions with a body by name where that leaves no choice, or else by their calls.
    /// Says whether any was paired.
    fn pair_best_fits(&mut self) -> bool {
        let families = group(self.unpaired.iter().map(|(&name, u)| (u.kin, (name, u))));
        let namesakes = |name: Name| -> Vec<Name> {
            let own = &self.unpaired[&name];
            let others = families[&own.kin].iter().filter(|(_, other)| {
                other.is_orphan != own.is_orphan && own.names_agree(other) == Some(true)
            });
            others.map(|&(name, _)| name).collect()
        };
        let defined = self.code.iter().filter(|(_, shape)| shape.is_defined());
        let choices: Vec<(Name, Vec<Name>)> = defined
            .filter(|(name, _)| self.unpaired.contains_key(name))
            .map(|(name, _)| (name, namesakes(name)))
            .collect();
        let forced = choices
            .iter()
            .filter_map(|&(new, ref olds)| match olds[..] {
                [old] if namesakes(old) == [new] && self.shapes_agree(old, new) == Some(true) => {
                    Some((0, old, new))
                }
                _ => None,
            });
        self.pair_undisputed(forced.collect()) || self.pair_by_calls(choices)
    }

    /// Each new function comes with its namesakes. One without any is tried against all orphans
    /// that share enough of its callees.
    fn pair_by_calls(&mut self, choices: Vec<(Name, Vec<Name>)>) -> bool {
        if choices.is_empty() || !self.unpaired.values().any(|u| u.is_orphan) {
            return false;
        }
        let callers_before = self.callers(self.sampled);
        let callers_now = self.callers(self.code);
        let mut candidates = Vec::new();
        for (new, mut olds) in choices {
            let now = self.code.get(new).into_iter();
            let callees: FxHashSet<Name> = now.flat_map(|shape| shape.callees()).collect();
            let groups = callees
                .iter()
                .filter_map(|callee| callers_before.get(callee));
            let mut shared = FxHashMap::<Name, usize>::default();
            for &old in groups.filter(|c| c.len() <= MOST_CANDIDATES).flatten() {
                *shared.entry(old).or_default() += 1;
            }
            if olds.is_empty() {
                let alike = shared
                    .iter()
                    .filter(|&(_, &n)| n >= CALLEES_FOR_SHAPE_ALONE);
                olds.extend(alike.map(|(&old, _)| old).filter(|&old| {
                    self.unpaired.contains_key(&old) && self.names_agree(old, new).is_none()
                }));
            }
            let scored = olds.into_iter().map(|old| {
                let callers = callers_before.get(&old).zip(callers_now.get(&new));
                let callers = callers.map_or(0, |(before, now)| before.intersection(now).count());
                (callers + shared.get(&old).unwrap_or(&0), old, new)
            });
            let mut scored: Vec<_> = scored.filter(|&(score, ..)| score > 0).collect();
            if scored.len() <= MOST_CANDIDATES {
                scored.retain(|&(_, old, new)| self.shapes_agree(old, new) == Some(true));
                candidates.extend(scored);
            }
        }
        self.pair_undisputed(candidates)
    }

    /// The callers of each function, with both by their names in the module if they have one.
    fn callers(&self, shapes: &Shapes) -> FxHashMap<Name, FxHashSet<Name>> {
        let current = |name| self.new_names.get(&name).copied().unwrap_or(name);
        let mut callers = FxHashMap::<Name, FxHashSet<Name>>::default();
        for (caller, shape) in shapes.iter() {
            for callee in shape.callees() {
                let callers = callers.entry(current(callee)).or_default();
                callers.insert(current(caller));
            }
        }
        callers
    }

    /// Makes each of the `(score, old, new)` pairs that scores higher than any other pair with
    /// either of its names. Says whether there was one.
    fn pair_undisputed(&mut self, mut candidates: Vec<(usize, Name, Name)>) -> bool {
        candidates.sort_unstable_by_key(|&(score, old, new)| (Reverse(score), old, new));
        candidates.dedup();
        let before = self.pairs.len();
        let mut claims = FxHashMap::<Name, usize>::default();
        for equals in candidates.chunk_by(|a, b| a.0 == b.0) {
            for name in equals.iter().flat_map(|&(_, old, new)| [old, new]) {
                *claims.entry(name).or_default() += 1;
            }
            for &(_, old, new) in equals {
                if (claims[&old], claims[&new]) == (1, 1) {
                    self.pair(old, new);
                }
            }
        }
        self.pairs.len() > before
    }
}

fn group<K: Hash + Eq, V>(items: impl Iterator<Item = (K, V)>) -> FxHashMap<K, Vec<V>> {
    let mut groups = FxHashMap::<K, Vec<V>>::default();
    for (key, item) in items {
        groups.entry(key).or_default().push(item);
    }
    groups
}
