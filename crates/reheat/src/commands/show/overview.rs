//! The figures that `show` prints by default.

use std::cmp::Reverse;

use reheat_profile::{Format, Function, Profile, share};
use rustc_hash::FxHashMap;

use crate::demangle::{readable, readable_label};

pub struct Overview<'a> {
    pub profile: &'a Profile,
    pub format: Format,
    /// The sum of the totals of all functions.
    pub total: u64,
    /// How many rows there are to list.
    pub available: usize,
    pub hottest: Vec<Row>,
}

/// A function, or one of its contexts.
#[derive(serde::Serialize)]
pub struct Row {
    pub name: String,
    pub symbol: String,
    pub samples: u64,
    pub share: f64,
    pub entries: u64,
}

impl<'a> Overview<'a> {
    /// Lists the `top` hottest functions or contexts, or all if that is 0.
    pub fn new(profile: &'a Profile, format: Format, contexts: bool, top: usize) -> Self {
        let figures =
            |function: Function<'a>| (function, function.total(), function.head_estimate());
        let top = if top == 0 { usize::MAX } else { top };
        let by_function = profile.flavour().contexts && !contexts;
        let (available, rows) = if by_function {
            let mut sums = FxHashMap::default();
            for (function, total, entries) in profile.functions().map(figures) {
                let sum = sums
                    .entry(function.name())
                    .or_insert((function, 0u64, 0u64));
                (sum.1, sum.2) = (sum.1.saturating_add(total), sum.2.saturating_add(entries));
            }
            let mut rows: Vec<_> = sums.into_values().collect();
            rows.sort_by_key(|&(function, total, _)| {
                (Reverse(total), profile.names().spelling(function.name()))
            });
            (rows.len(), rows)
        } else {
            (
                profile.len(),
                profile.functions().take(top).map(figures).collect(),
            )
        };

        let total = total_samples(profile.functions());
        let names = profile.names();
        let row = |(function, samples, entries): (Function, u64, u64)| {
            let (name, symbol) = if by_function {
                (
                    readable(names, function.name()).into(),
                    names.spelling(function.name()).to_string(),
                )
            } else {
                (
                    readable_label(names, function),
                    profile.label(function).to_string(),
                )
            };
            Row {
                name,
                symbol,
                samples,
                share: share(samples, total),
                entries,
            }
        };
        Self {
            profile,
            format,
            total,
            available,
            hottest: rows.into_iter().take(top).map(row).collect(),
        }
    }
}

pub fn total_samples<'a>(functions: impl Iterator<Item = Function<'a>>) -> u64 {
    functions.map(Function::total).fold(0, u64::saturating_add)
}
