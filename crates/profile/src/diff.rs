//! How alike two profiles are, by the measures of `llvm-profdata overlap`.

use std::cmp::Ordering;
use std::ops::AddAssign;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::line::sum;
use crate::{Frame, Function, Mismatch, Name, Profile};

/// A similarity this close to 0 or 1 is taken to differ from it only by rounding.
const EPSILON: f64 = 0.000_005;

/// How much of something two profiles have in common, and how much only one of them has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Overlap {
    /// What both have.
    pub both: u64,
    /// What only the base profile has.
    pub only_base: u64,
    /// What only the test profile has.
    pub only_test: u64,
    /// What either has. For samples this also counts the excess on a line that both have.
    pub either: u64,
}

impl Overlap {
    /// The share of `either` that both have.
    pub fn ratio(&self) -> f64 {
        share(self.both, self.either)
    }

    fn count(&mut self, in_base: bool, in_test: bool) {
        self.both += u64::from(in_base && in_test);
        self.only_base += u64::from(in_base && !in_test);
        self.only_test += u64::from(!in_base && in_test);
        self.either += u64::from(in_base || in_test);
    }
}

impl AddAssign for Overlap {
    fn add_assign(&mut self, other: Self) {
        self.both = sum([self.both, other.both]);
        self.only_base = sum([self.only_base, other.only_base]);
        self.only_test = sum([self.only_test, other.only_test]);
        self.either = sum([self.either, other.either]);
    }
}

/// One top-level function or context, in either profile or in both.
#[derive(Clone, Copy, Debug, Default)]
pub struct FunctionChange<'a> {
    /// The function in the base profile.
    pub base: Option<Function<'a>>,
    /// The function in the test profile.
    pub test: Option<Function<'a>>,
    /// The sum of its line counts in the base profile, inlined code included.
    pub base_samples: u64,
    /// The same in the test profile.
    pub test_samples: u64,
    /// From 0 to 1: how alike its samples are spread, and how alike its share of the profile is.
    pub similarity: f64,
    /// Its samples, line by line.
    pub samples: Overlap,
    /// Its hot lines.
    pub hot_lines: Overlap,
}

/// The comparison of a test profile with a base profile.
///
/// ```
/// use reheat_profile::{Comparison, Profile};
///
/// let short_run = Profile::read(b"main:4:0\n 1: 1\n 2: 3\n")?;
/// let long_run = Profile::read(b"main:40:0\n 1: 10\n 2: 30\n")?;
/// let comparison = Comparison::new(&short_run, &long_run)?;
/// assert_eq!((comparison.similarity, comparison.samples.ratio()), (1.0, 0.1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Comparison<'a> {
    /// From 0 to 1: the similarity of each function, weighted by its mean share of the samples.
    pub similarity: f64,
    /// The sum of all line counts in the base profile.
    pub base_samples: u64,
    /// The same in the test profile.
    pub test_samples: u64,
    /// The samples, line by line.
    pub samples: Overlap,
    /// The top-level functions or contexts.
    pub functions: Overlap,
    /// Those with a hot line.
    pub hot_functions: Overlap,
    /// The lines that reach the hot threshold of their profile.
    pub hot_lines: Overlap,
    /// The functions of the base profile in its order, and then those that only the test has.
    pub changes: Vec<FunctionChange<'a>>,
}

impl<'a> Comparison<'a> {
    /// Compares two profiles, on the threads of the current rayon pool.
    pub fn new(base: &'a Profile, test: &'a Profile) -> Result<Self, Mismatch> {
        base.flavour.check_matches(test.flavour)?;
        let matcher = Matcher {
            in_test: test.names.find_all(&base.names),
            base_hot: base.summary().hot_threshold(),
            test_hot: test.summary().hot_threshold(),
        };
        let mut changes = matcher.pair(base, test);
        changes
            .par_iter_mut()
            .for_each(|change| matcher.compare(change));

        let mut whole = Self {
            base_samples: sum(changes.iter().map(|change| change.base_samples)),
            test_samples: sum(changes.iter().map(|change| change.test_samples)),
            ..Self::default()
        };
        changes.iter_mut().for_each(|change| whole.add(change));
        if (whole.similarity - 1.0).abs() < EPSILON {
            whole.similarity = 1.0;
        }
        Ok(Self { changes, ..whole })
    }

    /// The shares of all samples that a function has in the base and in the test profile.
    pub fn shares(&self, change: &FunctionChange) -> (f64, f64) {
        let base = share(change.base_samples, self.base_samples);
        (base, share(change.test_samples, self.test_samples))
    }

    fn add(&mut self, change: &mut FunctionChange) {
        let (base_share, test_share) = self.shares(change);
        change.similarity *= 1.0 - (base_share - test_share).abs();
        self.similarity += change.similarity * (base_share + test_share) / 2.0;
        self.samples += change.samples;
        self.functions
            .count(change.base.is_some(), change.test.is_some());
        let hot = change.hot_lines;
        self.hot_functions
            .count(hot.both + hot.only_base > 0, hot.both + hot.only_test > 0);
        self.hot_lines += hot;
    }
}

struct Matcher {
    /// For each name in the base profile, the same name in the test profile.
    in_test: Vec<Option<Name>>,
    base_hot: u64,
    test_hot: u64,
}

impl Matcher {
    fn pair<'a>(&self, base: &'a Profile, test: &'a Profile) -> Vec<FunctionChange<'a>> {
        let by_key: FxHashMap<_, usize> = test.records.iter().map(|r| r.key()).zip(0..).collect();
        let mut unmatched: Vec<_> = test.functions().map(Some).collect();
        let mut context = Vec::new();
        let mut counterpart = |function: Function| {
            context.clear();
            for frame in function.context() {
                let name = self.in_test[frame.name.index()]?;
                context.push(Frame { name, ..*frame });
            }
            let key = (self.in_test[function.name().index()]?, &context[..]);
            unmatched[*by_key.get(&key)?].take()
        };
        let change = |base, test| FunctionChange {
            base,
            test,
            ..FunctionChange::default()
        };
        let mut changes: Vec<_> = base
            .functions()
            .map(|f| change(Some(f), counterpart(f)))
            .collect();
        changes.extend(
            unmatched
                .into_iter()
                .flatten()
                .map(|f| change(None, Some(f))),
        );
        changes
    }

    /// Fills in a change. Its similarity does not yet account for its share of the profile.
    fn compare(&self, change: &mut FunctionChange) {
        let samples = |function: Option<Function>| sum(all_counts(function));
        (change.base_samples, change.test_samples) = (samples(change.base), samples(change.test));
        let distance = self.distance(change.base, change.test, change);
        let similarity = 1.0 - distance / 2.0;
        if change.base.is_some() && change.test.is_some() && similarity >= EPSILON {
            change.similarity = similarity;
        }
    }

    /// The sum, over the lines of two instances and of their callees, of the difference between the
    /// shares that each line has in its top-level function: from 0 to 2.
    fn distance(
        &self,
        base: Option<Function>,
        test: Option<Function>,
        change: &mut FunctionChange,
    ) -> f64 {
        let (Some(base), Some(test)) = (base, test) else {
            let only_base = all_counts(base).map(|count| (Some(count), None));
            let only_test = all_counts(test).map(|count| (None, Some(count)));
            return only_base
                .chain(only_test)
                .map(|(b, t)| self.line(b, t, change))
                .sum();
        };
        let mut distance = 0.0;
        for (b, t) in join(base.counts().iter(), test.counts().iter(), |b, t| {
            b.location.cmp(&t.location)
        }) {
            distance += self.line(b.map(|b| b.count), t.map(|t| t.count), change);
        }
        // The two profiles may sort the callees of one call site differently, if one has MD5 names.
        let base_callees = base
            .callees()
            .map(|(site, f)| ((site, self.in_test[f.name().index()]), f));
        let test_callees = test.callees().map(|(site, f)| ((site, Some(f.name())), f));
        for (b, t) in join(sorted(base_callees), sorted(test_callees), |b, t| {
            b.0.cmp(&t.0)
        }) {
            distance += self.distance(b.map(|b| b.1), t.map(|t| t.1), change);
        }
        distance
    }

    fn line(&self, base: Option<u64>, test: Option<u64>, change: &mut FunctionChange) -> f64 {
        let (b, t) = (base.unwrap_or(0), test.unwrap_or(0));
        change.samples += Overlap {
            both: b.min(t),
            only_base: if test.is_none() { b } else { 0 },
            only_test: if base.is_none() { t } else { 0 },
            either: b.max(t),
        };
        let is_hot = |count: Option<u64>, threshold| count.is_some_and(|count| count >= threshold);
        change
            .hot_lines
            .count(is_hot(base, self.base_hot), is_hot(test, self.test_hot));
        (share(b, change.base_samples) - share(t, change.test_samples)).abs()
    }
}

fn all_counts(function: Option<Function<'_>>) -> impl Iterator<Item = u64> {
    function
        .map_or(&[][..], Function::all_counts)
        .iter()
        .map(|line| line.count)
}

fn sorted<K: Ord + Copy, T>(items: impl Iterator<Item = (K, T)>) -> impl Iterator<Item = (K, T)> {
    let mut items: SmallVec<[_; 4]> = items.collect();
    items.sort_by_key(|&(key, _)| key);
    items.into_iter()
}

/// Pairs the equal items of two sorted sequences, and passes the others on alone.
fn join<T>(
    a: impl Iterator<Item = T>,
    b: impl Iterator<Item = T>,
    compare: impl Fn(&T, &T) -> Ordering,
) -> impl Iterator<Item = (Option<T>, Option<T>)> {
    let (mut a, mut b) = (a.peekable(), b.peekable());
    std::iter::from_fn(move || {
        let order = match (a.peek(), b.peek()) {
            (Some(a), Some(b)) => compare(a, b),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => return None,
        };
        Some((a.next_if(|_| order.is_le()), b.next_if(|_| order.is_ge())))
    })
}

/// `part` as a fraction of `whole`, or 0 if that is 0.
pub fn share(part: u64, whole: u64) -> f64 {
    if whole == 0 {
        0.0
    } else {
        part as f64 / whole as f64
    }
}
