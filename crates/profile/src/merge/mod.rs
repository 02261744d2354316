//! Adding up any number of profiles, in memory that follows the result.

mod in_place;

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::combine::Combiner;
use crate::profile::rename_all;
use crate::record::Record;
use crate::{Flavour, Mismatch, Name, Names, Profile};
use in_place::Places;

/// Adding in place walks the sum once for each record, so many at once are sorted in instead.
const MAX_ADDED_IN_PLACE: usize = 8;

/// Adds up profiles one at a time, on the threads of the current rayon pool.
///
/// The result depends neither on the order of the inputs nor on how they are grouped into earlier
/// merges. Counts saturate, and attributes and flavours are united. Where instances of a function
/// differ in their probe checksum, those with the greatest checksum are kept: a rule that looked at
/// counts would depend on the grouping. If one input has MD5 names, so has the result.
///
/// ```
/// use reheat_profile::{Merger, Profile};
///
/// let mut merger = Merger::new();
/// merger.add(Profile::read(b"main:10:1\n 1: 10\n")?)?;
/// merger.add(Profile::read(b"main:5:1\n 2: 5\n")?)?;
/// let sum = merger.finish().profile;
/// assert_eq!(sum.find("main").unwrap().total(), 15);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct Merger {
    /// Everything but the records, which move to `sums` when a second input comes.
    whole: Profile,
    sums: Vec<Sum>,
    /// The hash of each key, and the index of its sum.
    by_key: HashTable<(u64, usize)>,
    clashes: FxHashSet<Name>,
    /// The same as text, which outlasts a change to MD5 names.
    clashed: Vec<String>,
}

/// The outcome of a merge.
#[derive(Debug)]
pub struct Merged {
    /// The sum.
    pub profile: Profile,
    /// The functions that lost samples to a clash of checksums, sorted.
    pub clashes: Vec<String>,
}

/// The records with one key. Adding to a record rewrites it, so small records wait until they
/// are worth that: a large function is then not copied once for every input.
struct Sum {
    /// A copy of the name in the record, which lies elsewhere in memory.
    name: Name,
    record: Record,
    waiting: Vec<Record>,
    waiting_size: usize,
}

impl Sum {
    fn settle(&mut self, places: &mut Places, combiner: &mut Combiner, names: &Names) {
        if self.waiting.len() <= MAX_ADDED_IN_PLACE {
            self.waiting
                .retain(|part| !places.add(&mut self.record, part, names));
        }
        if !self.waiting.is_empty() {
            let parts = std::iter::once(&self.record).chain(&self.waiting);
            self.record = combiner.combine(&self.record.context, parts.map(Record::root));
        }
        (self.waiting, self.waiting_size) = (Vec::new(), 0);
    }
}

impl Merger {
    /// A merger with no inputs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a profile, unless its locations or records mean something else than those before it.
    pub fn add(&mut self, mut profile: Profile) -> Result<(), Mismatch> {
        let is_first = self.whole.is_empty() && self.sums.is_empty();
        if !is_first && !profile.is_empty() {
            self.whole.flavour.check_matches(profile.flavour)?;
        }
        self.whole
            .symbols
            .merge(std::mem::take(&mut profile.symbols));
        if is_first {
            profile.symbols = std::mem::take(&mut self.whole.symbols);
            self.whole = profile;
            return Ok(());
        }
        if profile.is_empty() {
            return Ok(());
        }
        match (self.whole.names.has_md5(), profile.names.has_md5()) {
            (true, false) => profile.hash_names(),
            (false, true) => {
                self.gather();
                self.whole.hash_names();
            }
            _ => {}
        }
        self.whole.flavour = united(self.whole.flavour, profile.flavour);
        self.whole.unique_suffixes |= profile.unique_suffixes;

        let first = std::mem::take(&mut self.whole.records);
        self.queue(first);
        rename_all(
            &mut profile.records,
            &self.whole.names.absorb(&profile.names),
        );
        drop(profile.names);
        let due = self.queue(profile.records);
        self.settle(due);
        Ok(())
    }

    /// The sum of the inputs.
    pub fn finish(mut self) -> Merged {
        self.gather();
        let mut clashes = self.clashed;
        clashes.sort_unstable();
        Merged {
            profile: self.whole,
            clashes,
        }
    }

    /// Files each record under its key, and returns the sums that should now be settled.
    fn queue(&mut self, records: Vec<Record>) -> Vec<usize> {
        let mut due = Vec::new();
        for record in records {
            let hash = FxBuildHasher.hash_one(record.key());
            let same = |&(other, index): &(u64, usize)| {
                let sum = &self.sums[index];
                other == hash && (sum.name, &*sum.record.context) == record.key()
            };
            match self.by_key.entry(hash, same, |&(hash, _)| hash) {
                Entry::Occupied(entry) => {
                    let index = entry.get().1;
                    let sum = &mut self.sums[index];
                    sum.waiting_size += record.size();
                    sum.waiting.push(record);
                    if sum.waiting_size * 2 >= sum.record.size() {
                        due.push(index);
                    }
                }
                Entry::Vacant(entry) => {
                    entry.insert((hash, self.sums.len()));
                    self.sums.push(Sum {
                        name: record.name(),
                        record,
                        waiting: Vec::new(),
                        waiting_size: 0,
                    });
                }
            }
        }
        due
    }

    fn settle(&mut self, mut due: Vec<usize>) {
        due.sort_unstable();
        let (mut rest, mut next) = (self.sums.iter_mut(), 0);
        let pick = |index: usize| rest.nth(index - std::mem::replace(&mut next, index + 1));
        let due: Vec<&mut Sum> = due.into_iter().filter_map(pick).collect();
        let names = &self.whole.names;
        let clashes: Vec<Name> = due
            .into_par_iter()
            .map_init(
                || (Places::default(), Combiner::checking(names)),
                |(places, combiner), sum| {
                    sum.settle(places, combiner, names);
                    combiner.take_clashes()
                },
            )
            .flatten_iter()
            .collect();
        self.clashes.extend(clashes);
    }

    /// Settles every sum, and moves the records back into the profile.
    fn gather(&mut self) {
        if self.sums.is_empty() {
            return;
        }
        let due = (0..self.sums.len()).filter(|&index| !self.sums[index].waiting.is_empty());
        self.settle(due.collect());
        self.by_key = HashTable::new();
        let sums = std::mem::take(&mut self.sums);
        self.whole
            .set_records(sums.into_iter().map(|sum| sum.record).collect());
        let spellings = self
            .clashes
            .drain()
            .map(|name| self.whole.names.spelling(name));
        self.clashed
            .extend(spellings.map(|spelling| spelling.to_string()));
    }
}

fn united(a: Flavour, b: Flavour) -> Flavour {
    Flavour {
        pre_inlined: a.pre_inlined || b.pre_inlined,
        flow_sensitive: a.flow_sensitive || b.flow_sensitive,
        partial: a.partial || b.partial,
        ..a
    }
}
