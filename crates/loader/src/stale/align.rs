//! Finding where each line in the profile of a function is in today's code.
//!
//! An edit shifts a run of lines by the same amount. So each line of the profile is given a shift,
//! scoring for what agrees there (that it has code, its discriminators, and above all its callees)
//! and paying for each change of shift; the Viterbi algorithm finds the best total. Unlike a longest
//! common subsequence of calls this follows blocks that have changed places, works in functions
//! without calls, and is not misled when only a few of many calls to one function were sampled.

use reheat_profile::Location;

use super::renames::{Kin, Renames};
use super::shape::{Callee, Presence, Shape, Site};

const HAS_CODE: i32 = 6;
const SAME_DISCRIMINATOR: i32 = 2;
const HAS_CALL: i32 = 4;
const SAME_CALLEE: i32 = 8;
/// Added for each halving of the share of the function's calls that go to that callee.
const RARITY: i32 = 2;
const JUMP: i32 = 8;
/// Each line of a jump adds one, up to this much.
const FAR_JUMP: i32 = 16;

/// A line may shift by this much, and by as many lines as both versions have.
const SHIFTS_FOR_FREE: usize = 32;
/// Lines times shifts. In a longer function, shifts are limited to keep within this.
const MOST_CELLS: usize = 4 << 20;

/// From lines in the profile to lines in the code. No two lead to the same line.
#[derive(Debug, Default)]
pub(super) struct Moves(Vec<(u32, Option<u32>)>);

impl Moves {
    pub(super) fn apply(&self, old: Location) -> Option<Location> {
        match self.0.binary_search_by_key(&old.line, |&(line, _)| line) {
            Ok(index) => Some(Location::new(self.0[index].1?, old.discriminator)),
            Err(_) => Some(old),
        }
    }
}

/// How much of the profile's shape was found.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fit {
    lines: usize,
    lines_found: usize,
    calls: usize,
    calls_found: usize,
    jumps: usize,
}

impl Fit {
    /// Even a fresh profile has a few lines that only the code generator gave instructions to.
    fn is_as_good_as_fresh(&self) -> bool {
        self.lines - self.lines_found <= 1 + self.lines / 64 && self.calls_found == self.calls
    }

    /// Good enough for a function that has kept its name.
    pub(super) fn is_recognisable(&self) -> bool {
        2 * self.lines_found >= self.lines + 2 * self.jumps
            && (self.calls < 3 || 3 * self.calls_found >= self.calls)
    }

    /// Good enough to say that two names are the same function.
    pub(super) fn is_close(&self) -> bool {
        5 * self.lines_found >= 4 * self.lines + 5 * self.jumps
            && 5 * self.calls_found >= 4 * self.calls
    }
}

pub(super) struct Alignment {
    /// `None` if no line has moved.
    pub(super) moves: Option<Moves>,
    pub(super) fit: Fit,
}

impl Alignment {
    /// Each line of the profile that was found, with the line of the code.
    pub(super) fn lines<'a>(
        &'a self,
        before: &'a Shape,
        now: &'a Shape,
    ) -> impl Iterator<Item = (&'a [Site], &'a [Site])> {
        before.lines().filter_map(move |old| {
            let location = old[0].location;
            let moved = (self.moves.as_ref()).map_or(Some(location), |m| m.apply(location))?;
            Some((old, now.line(moved.line))).filter(|(_, new)| !new.is_empty())
        })
    }

    fn measured(mut self, before: &Shape, now: &Shape, renames: &Renames) -> Self {
        let (mut lines_found, mut calls_found) = (0, 0);
        for (old, new) in self.lines(before, now) {
            lines_found += 1;
            let callees = old.iter().filter_map(Site::named_callee);
            let mut found =
                callees.map(|name| new.iter().any(|s| renames.may_call(s.callee, name)));
            calls_found += usize::from(found.any(|found| found));
        }
        self.fit = Fit {
            lines: before.lines().count(),
            lines_found,
            calls: before.lines().filter(|line| has_call(line)).count(),
            calls_found,
            ..self.fit
        };
        self
    }
}

fn has_call(line: &[Site]) -> bool {
    line.iter().any(|site| site.callee != Callee::None)
}

pub(super) fn align(before: &Shape, now: &Shape, renames: &Renames) -> Alignment {
    let mut in_place = Alignment {
        moves: None,
        fit: Fit::default(),
    };
    if before.checksum != 0 && before.checksum == now.checksum {
        return in_place;
    }
    in_place = in_place.measured(before, now, renames);
    if in_place.fit.is_as_good_as_fresh() {
        return in_place;
    }
    let steps = best_shifts(before, &Scorer::new(now, renames));
    if steps.iter().all(|step| step.shift == 0) {
        return in_place;
    }
    let jumps = steps.chunk_by(|a, b| a.shift == b.shift).count() - 1;
    let moved = Alignment {
        moves: Some(settle_claims(&steps)),
        fit: Fit {
            jumps,
            ..Fit::default()
        },
    };
    let moved = moved.measured(before, now, renames);
    // Where the optimiser has removed lines, their absence is no sign of an edit.
    let is_backed = moved.fit.calls_found > in_place.fit.calls_found;
    if is_backed || now.presence == Presence::Whole {
        moved
    } else {
        in_place
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    Discriminator(u32),
    Call,
    Callee(Kin),
}

/// The code's lines, indexed by what they have.
struct Scorer<'a> {
    renames: &'a Renames<'a>,
    has_code: Vec<i32>,
    features: Vec<(Feature, u32)>,
    lines: usize,
    calls: usize,
}

impl<'a> Scorer<'a> {
    fn new(now: &Shape, renames: &'a Renames) -> Self {
        let end = now.sites.last().map_or(0, |site| site.location.line + 1);
        let mut has_code = vec![0; end as usize];
        let mut features = Vec::new();
        for sites in now.lines() {
            let line = sites[0].location.line;
            has_code[line as usize] = HAS_CODE;
            features.extend(features_of(sites, renames).into_iter().map(|f| (f, line)));
        }
        features.sort_unstable();
        Self {
            renames,
            has_code,
            features,
            lines: now.lines().count(),
            calls: now.lines().filter(|line| has_call(line)).count(),
        }
    }

    /// Scores `old` against the lines of the code from `first` on, which may be negative.
    fn score(&self, old: &[Site], first: i64, scores: &mut [i32]) {
        for (line, score) in (first..).zip(&mut *scores) {
            *score = self.has_code.get(line as usize).copied().unwrap_or(0);
        }
        for feature in features_of(old, self.renames) {
            let rest = &self.features[self.features.partition_point(|&(f, _)| f < feature)..];
            let lines = &rest[..rest.partition_point(|&(f, _)| f == feature)];
            let worth = match feature {
                Feature::Discriminator(_) => SAME_DISCRIMINATOR,
                Feature::Call => HAS_CALL,
                Feature::Callee(_) => {
                    let rarity = (self.calls / lines.len().max(1)).max(1).ilog2();
                    SAME_CALLEE + RARITY * rarity as i32
                }
            };
            for &(_, line) in &lines[lines.partition_point(|&(_, l)| i64::from(l) < first)..] {
                match scores.get_mut((i64::from(line) - first) as usize) {
                    Some(score) => *score += worth,
                    None => break,
                }
            }
        }
    }
}

fn features_of(line: &[Site], renames: &Renames) -> Vec<Feature> {
    let discriminators = line.iter().map(|site| site.location.discriminator);
    let callees = line.iter().filter_map(Site::named_callee);
    let mut features: Vec<_> = (discriminators.filter(|&d| d != 0))
        .map(Feature::Discriminator)
        .chain(has_call(line).then_some(Feature::Call))
        .chain(callees.map(|name| Feature::Callee(renames.kin(name))))
        .collect();
    features.sort_unstable();
    features.dedup();
    features
}

struct Step {
    line: u32,
    shift: i32,
    /// Zero if the code has nothing there.
    score: i32,
}

fn best_shifts(before: &Shape, scorer: &Scorer) -> Vec<Step> {
    let lines = before.lines().count();
    let reach = (SHIFTS_FOR_FREE + lines + scorer.lines).min(MOST_CELLS / 2 / lines.max(1));
    let reach = reach.min(i16::MAX as usize);
    // State `s` is a shift of `s - reach`. The function's first line has not moved.
    let states = 2 * reach + 1;
    let mut totals = vec![i32::MIN / 2; states];
    totals[reach] = 0;
    let mut scores = vec![0; states];
    let mut origins = Vec::with_capacity(lines * states);
    let mut offers = vec![(0, 0); states];
    for old in before.lines() {
        offer_jumps(&totals, reach, &mut offers);
        scorer.score(
            old,
            i64::from(old[0].location.line) - reach as i64,
            &mut scores,
        );
        let cells = totals
            .iter_mut()
            .zip(&offers)
            .zip(&scores)
            .zip(0..=u16::MAX);
        origins.extend(cells.map(|(((total, &offer), score), state)| {
            let (best, origin) = if offer.0 > *total {
                offer
            } else {
                (*total, state)
            };
            *total = best + score;
            origin
        }));
    }
    let mut state = best_state(&totals, reach);
    let mut steps = Vec::with_capacity(lines);
    for (old, origins) in before.lines().rev().zip(origins.rchunks(states)) {
        let (line, shift) = (old[0].location.line, state as i32 - reach as i32);
        scorer.score(old, i64::from(line) + i64::from(shift), &mut scores[..1]);
        let score = scores[0];
        steps.push(Step { line, shift, score });
        state = origins[state].into();
    }
    steps.reverse();
    steps
}

/// The state with the highest total, and of several the one that shifts least.
fn best_state(totals: &[i32], unshifted: usize) -> usize {
    let best = totals.iter().max();
    let tied = (0..totals.len()).filter(|&state| Some(&totals[state]) == best);
    tied.min_by_key(|state| state.abs_diff(unshifted))
        .unwrap_or(unshifted)
}

/// For each state, the best total that a jump can arrive with, and where that jump comes from.
fn offer_jumps(totals: &[i32], unshifted: usize, offers: &mut [(i32, u16)]) {
    let best = best_state(totals, unshifted);
    offers.fill((totals[best] - JUMP - FAR_JUMP, best as u16));
    let mut pass = |near: &mut (i32, u16), state: usize| {
        near.0 -= 1;
        if near.0 > offers[state].0 {
            offers[state] = *near;
        }
        if totals[state] - JUMP >= near.0 {
            *near = (totals[state] - JUMP, state as u16);
        }
    };
    let (mut from_below, mut from_above) = ((i32::MIN / 2, 0), (i32::MIN / 2, 0));
    for state in 0..totals.len() {
        pass(&mut from_below, state);
        pass(&mut from_above, totals.len() - 1 - state);
    }
}

/// A deleted line lands on one that belongs to another. The better match keeps it, and of equal
/// ones the one in the stronger run.
fn settle_claims(steps: &[Step]) -> Moves {
    let mut claims = Vec::with_capacity(steps.len());
    for run in steps.chunk_by(|a, b| a.shift == b.shift) {
        let strength: i32 = run.iter().map(|step| step.score).sum();
        claims.extend(run.iter().map(|step| {
            let claimed = step.line.checked_add_signed(step.shift);
            (
                claimed.filter(|_| step.score > 0),
                step.score,
                strength,
                step.line,
            )
        }));
    }
    claims.sort_unstable();
    let mut moves = Vec::with_capacity(steps.len());
    for rivals in claims.chunk_by(|a, b| a.0 == b.0) {
        let ranked = rivals.iter().rev().enumerate();
        moves.extend(ranked.map(|(rank, &(to, .., from))| (from, to.filter(|_| rank == 0))));
    }
    moves.sort_unstable();
    Moves(moves)
}
