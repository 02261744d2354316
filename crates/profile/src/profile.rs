//! A whole profile.

use std::collections::hash_map::Entry;
use std::fmt;
use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::canonical::UNIQUE_SUFFIX;
use crate::combine::Combiner;
use crate::record::Record;
use crate::{Function, Mismatch, Name, Names, Spelling, Summary, SymbolList};

/// How the numbers in a profile are to be understood.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flavour {
    /// Locations are pseudo probes rather than source lines.
    pub probes: bool,
    /// Each record is a function in one calling context.
    pub contexts: bool,
    /// A pre-inliner has marked the instances to inline.
    pub pre_inlined: bool,
    /// Discriminators are flow-sensitive: their upper bits come from machine passes.
    pub flow_sensitive: bool,
    /// The profile covers only part of the program, so what it lacks need not be cold.
    pub partial: bool,
}

impl Flavour {
    pub(crate) fn check_matches(self, second: Self) -> Result<(), Mismatch> {
        let matches = self.probes == second.probes && self.contexts == second.contexts;
        matches.then_some(()).ok_or(Mismatch {
            first: self,
            second,
        })
    }
}

impl fmt::Display for Flavour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.probes {
            "probe-based"
        } else {
            "line-based"
        })?;
        let traits = [
            (self.contexts, "context-sensitive"),
            (self.pre_inlined, "pre-inlined"),
            (self.flow_sensitive, "flow-sensitive"),
            (self.partial, "partial"),
        ];
        let mut present = traits.iter().filter(|(has, _)| *has);
        present.try_for_each(|(_, name)| write!(f, ", {name}"))
    }
}

/// The samples of a program.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub(crate) names: Names,
    /// Each in order and with a key of its own, hottest first.
    pub(crate) records: Vec<Record>,
    pub(crate) flavour: Flavour,
    pub(crate) symbols: SymbolList,
    /// Some name has a `.__uniq.N` suffix that MD5 hides.
    pub(crate) unique_suffixes: bool,
    pub(crate) summary: OnceLock<Summary>,
    by_name: OnceLock<FxHashMap<Name, usize>>,
}

impl Profile {
    /// The mask of the discriminator bits that exist before any machine pass has run.
    pub const BASE_DISCRIMINATOR_MASK: u32 = 0xff;

    /// Makes a profile of records that may be unordered and repeated.
    pub(crate) fn assemble(names: Names, records: Vec<Record>, flavour: Flavour) -> Self {
        let mut profile = Self {
            names,
            flavour,
            ..Self::default()
        };
        profile.replace_records(records);
        profile
    }

    /// Takes new records that may be unordered and repeated.
    pub(crate) fn replace_records(&mut self, mut records: Vec<Record>) {
        let combiner = || Combiner::new(&self.names);
        records
            .par_iter_mut()
            .for_each_init(combiner, Combiner::normalise);
        fold_repeats(&mut records, &self.names);
        self.set_records(records);
    }

    /// Takes new records that are each in order and distinct.
    pub(crate) fn set_records(&mut self, mut records: Vec<Record>) {
        records.par_sort_unstable_by(|a, b| {
            let by_total = b.total().cmp(&a.total());
            by_total.then_with(|| a.compare_keys(b, &self.names))
        });
        self.records = records;
        self.forget_derived();
    }

    /// The table of its names.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// Adds a name to the table, for a [`Tree`](crate::Tree) that shares it.
    pub fn intern(&mut self, text: &str) -> Name {
        self.names.intern(text)
    }

    /// How its numbers are to be understood.
    pub fn flavour(&self) -> Flavour {
        self.flavour
    }

    /// Changes the flavour, except for `contexts`, which follows from the records.
    pub fn set_flavour(&mut self, flavour: Flavour) {
        self.flavour = Flavour {
            contexts: self.flavour.contexts,
            ..flavour
        };
    }

    /// The functions that the profiled program had, sampled or not. Often empty.
    pub fn symbols(&self) -> &SymbolList {
        &self.symbols
    }

    /// Replaces the symbol list.
    pub fn set_symbols(&mut self, symbols: SymbolList) {
        self.symbols = symbols;
    }

    /// The distribution of its counts: the one stored in a binary file, and otherwise computed.
    pub fn summary(&self) -> &Summary {
        // Not `get_or_init`: a thread that waits for parallel work may be given a job that asks again.
        self.summary.get().unwrap_or_else(|| {
            let summary = Summary::of(self);
            self.summary.get_or_init(|| summary)
        })
    }

    /// The number of top-level functions, or of contexts.
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether it has no function.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// The top-level functions or the contexts, by falling total and then by name.
    pub fn functions(
        &self,
    ) -> impl ExactSizeIterator<Item = Function<'_>> + DoubleEndedIterator + Clone {
        self.records.iter().map(Record::root)
    }

    /// The top-level function with this name, or its context without callers.
    pub fn function(&self, name: Name) -> Option<Function<'_>> {
        let by_name = self.by_name.get_or_init(|| {
            let records = self.records.iter().enumerate();
            records
                .filter(|(_, record)| record.context.len() <= 1)
                .map(|(index, record)| (record.name(), index))
                .collect()
        });
        Some(self.records[*by_name.get(&name)?].root())
    }

    /// [`function`](Self::function), by the text of the name.
    pub fn find(&self, name: &str) -> Option<Function<'_>> {
        self.function(self.names.find(name)?)
    }

    /// The name of a function, or its context as in `main:3 @ parse:1.2 @ next`.
    pub fn label<'a>(&'a self, function: Function<'a>) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| {
            for frame in function
                .context()
                .split_last()
                .map_or(&[][..], |(_, rest)| rest)
            {
                write!(
                    f,
                    "{}:{} @ ",
                    self.names.spelling(frame.name),
                    frame.location
                )?;
            }
            write!(f, "{}", self.names.spelling(function.name()))
        })
    }

    /// Keeps the top-level functions or contexts for which `keep` holds.
    pub fn retain(&mut self, mut keep: impl FnMut(&Self, Function) -> bool) {
        let kept: Vec<bool> = self.functions().map(|each| keep(self, each)).collect();
        let mut kept = kept.into_iter();
        self.records.retain(|_| kept.next() == Some(true));
        self.forget_derived();
    }

    /// Multiplies every count, stopping at the largest.
    pub fn scale(&mut self, weight: u64) {
        let scale = |count: &mut u64| *count = count.saturating_mul(weight);
        let mut records = std::mem::take(&mut self.records);
        for record in &mut records {
            scale(&mut record.head);
            record
                .instances
                .iter_mut()
                .for_each(|i| scale(&mut i.total));
            record.counts.iter_mut().for_each(|c| scale(&mut c.count));
            let targets = record.targets.iter_mut().chain(&mut record.vtables);
            targets.for_each(|target| scale(&mut target.count));
        }
        // Counts that saturate become equal, which changes their order.
        self.replace_records(records);
    }

    /// Keeps only the bits of `mask` in the discriminators of lines and inlined calls, and adds up
    /// what then coincides. A compiler reads a flow-sensitive profile this way, so the summary
    /// stays as it was.
    pub fn mask_discriminators(&mut self, mask: u32) {
        let mut combiner = Combiner::new(&self.names);
        for record in &mut self.records {
            let sites = record.instances.iter_mut().map(|i| &mut i.call_site);
            let lines = record.counts.iter_mut().map(|count| &mut count.location);
            let targets = record.targets.iter_mut().chain(&mut record.vtables);
            for location in sites.chain(lines).chain(targets.map(|t| &mut t.location)) {
                location.discriminator &= mask;
            }
            combiner.normalise(record);
        }
    }

    /// Respells every name. Functions that get the same name are added up.
    pub fn rename<'a>(&mut self, mut respell: impl FnMut(Spelling) -> Option<Spelling<'a>>) {
        let old = std::mem::take(&mut self.names);
        let spellings = old.iter().map(|name| old.spelling(name));
        let new: Vec<Name> = spellings
            .map(|spelling| {
                self.names
                    .intern_spelling(respell(spelling).unwrap_or(spelling))
            })
            .collect();
        let mut records = std::mem::take(&mut self.records);
        rename_all(&mut records, &new);
        self.replace_records(records);
    }

    /// Replaces every name by its [`guid`](crate::guid).
    pub fn hash_names(&mut self) {
        let mut texts = self.names.iter().filter_map(|name| self.names.text(name));
        self.unique_suffixes |= texts.any(|text| text.contains(UNIQUE_SUFFIX));
        self.rename(|spelling| Some(Spelling::Md5(spelling.guid())));
    }

    fn forget_derived(&mut self) {
        self.summary.take();
        self.by_name.take();
    }
}

/// Gives each name in `records` the id at its index in `new`.
pub(crate) fn rename_all(records: &mut [Record], new: &[Name]) {
    records
        .par_iter_mut()
        .for_each(|record| record.rename(|name| new[name.index()]));
}

/// Adds up the records that have the same key.
fn fold_repeats(records: &mut Vec<Record>, names: &Names) {
    let mut firsts = FxHashMap::with_capacity_and_hasher(records.len(), FxBuildHasher);
    let mut repeats = Vec::new();
    for (index, record) in records.iter().enumerate() {
        match firsts.entry(record.key()) {
            Entry::Occupied(first) => repeats.push((*first.get(), index)),
            Entry::Vacant(place) => _ = place.insert(index),
        }
    }
    drop(firsts);
    repeats.sort_unstable();
    let add_up = |combiner: &mut Combiner, group: &[(usize, usize)]| {
        let first = group[0].0;
        let parts = group.iter().map(|&(_, index)| index).chain([first]);
        let parts = parts.map(|index| records[index].root());
        (first, combiner.combine(&records[first].context, parts))
    };
    let sums: Vec<_> = repeats
        .par_chunk_by(|a, b| a.0 == b.0)
        .map_init(|| Combiner::new(names), add_up)
        .collect();
    for (first, sum) in sums {
        records[first] = sum;
    }
    for (_, index) in repeats {
        records[index] = Record::default();
    }
    records.retain(|record| !record.instances.is_empty());
}
