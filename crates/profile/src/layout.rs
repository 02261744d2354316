//! Conversions between contexts, nested functions and flat functions, and trimming.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::Builder;
use crate::combine::Combiner;
use crate::line::{position, sum};
use crate::record::Record;
use crate::{Attributes, Frame, Function, Location, MAX_INLINE_DEPTH, Name, Profile};

/// What to do with the contexts that have few samples.
#[derive(Clone, Copy, Debug)]
pub struct ColdContexts {
    /// A context is cold if its total is below this, usually
    /// [`Summary::cold_threshold`](crate::Summary::cold_threshold).
    pub threshold: u64,
    /// Cuts each cold context down to this many innermost frames, and adds up those that coincide.
    pub merge_to_depth: Option<usize>,
    /// Drops what is cold, or still cold after merging.
    pub trim: bool,
    /// When trimming without merging, spares contexts that have callers, as a pre-inliner needs.
    pub only_base: bool,
}

impl Profile {
    /// Merges or drops cold contexts. Without contexts, trimming drops cold functions.
    pub fn trim_cold_contexts(&mut self, options: ColdContexts) {
        let is_cold = |record: &Record| record.total() < options.threshold;
        let Some(depth) = options.merge_to_depth else {
            return self.retain(|_, function| {
                let spared = options.only_base && function.context().len() > 1;
                !options.trim || spared || function.total() >= options.threshold
            });
        };
        let mut records = std::mem::take(&mut self.records);
        for record in records.iter_mut().filter(|record| is_cold(record)) {
            let outer = record.context.len().saturating_sub(depth.max(1));
            record.context = record.context[outer..].into();
            record.instances[0].attributes = Attributes::NONE;
        }
        self.replace_records(records);
        if options.trim {
            self.retain(|_, function| function.total() >= options.threshold);
        }
    }

    /// Gives each function one record: its contexts are added up, and its inlined copies are moved
    /// to the top level, leaving calls behind.
    ///
    /// ```
    /// # use reheat_profile::{Format, Profile};
    /// let mut profile = Profile::read(b"main:50:0\n 2: square:50\n  1: 10\n  2: 40\n")?;
    /// profile.flatten();
    /// let text = profile.to_bytes(&Format::Text.into())?;
    /// assert_eq!(text, b"square:50:10\n 1: 10\n 2: 40\nmain:10:10\n 2: 10 square:10\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn flatten(&mut self) {
        let mut records = std::mem::take(&mut self.records);
        if std::mem::take(&mut self.flavour.contexts) {
            for record in &mut records {
                record.context = Box::default();
                record.instances[0].attributes = Attributes::NONE;
            }
            return self.replace_records(records);
        }
        let mut copies: Vec<(Name, Function)> = records
            .iter()
            .flat_map(|record| record.functions().map(|copy| (copy.name(), copy)))
            .collect();
        copies.par_sort_unstable_by_key(|&(name, _)| name);
        let tools = || (Builder::default(), Combiner::new(&self.names));
        let flat = copies
            .par_chunk_by(|a, b| a.0 == b.0)
            .map_init(tools, |(builder, combiner), copies| {
                builder.open(Location::default(), copies[0].0, 0);
                copies.iter().for_each(|&(_, copy)| outline(copy, builder));
                let mut record = builder.finish(&[], 0);
                combiner.normalise(&mut record);
                record.head = record.root().head_estimate();
                record
            })
            .collect();
        self.set_records(flat);
    }

    /// Turns contexts into nested functions: each context is inlined into that of its caller, or
    /// goes to the top level if its caller has no record. With `duplicate_into_base`, inlined
    /// contexts are also added to the top-level function.
    pub fn nest(&mut self, duplicate_into_base: bool) {
        if !std::mem::take(&mut self.flavour.contexts) {
            return;
        }
        let records = std::mem::take(&mut self.records);
        let nesting = Nesting::new(&records, duplicate_into_base);
        let nested = (0..records.len())
            .into_par_iter()
            .filter(|&index| duplicate_into_base || nesting.depths[index] == 0)
            .map_init(Builder::default, |builder, index| {
                nesting.emit(index, Location::default(), builder);
                builder.finish(&[], records[index].head)
            })
            .collect();
        self.replace_records(nested);
    }
}

/// Adds `copy` to the open instance, with a call in place of each of its inlined callees.
fn outline(copy: Function, builder: &mut Builder) {
    builder.append_lines(copy);
    let mut total = copy.total();
    for (call_site, callee) in copy.callees() {
        let calls = callee.head_estimate();
        builder.count(call_site, calls);
        builder.target(call_site, callee.name(), calls);
        total = total.saturating_sub(callee.total()).saturating_add(calls);
    }
    let flat = builder.current();
    flat.total = sum([flat.total, total]);
    flat.checksum = flat.checksum.max(copy.checksum());
    flat.attributes |= copy.attributes();
}

struct Nesting<'a> {
    records: &'a [Record],
    /// For each record, those to inline into it.
    callees: Vec<Vec<(Location, usize)>>,
    depths: Vec<usize>,
    duplicate_into_base: bool,
}

impl<'a> Nesting<'a> {
    fn new(records: &'a [Record], duplicate_into_base: bool) -> Self {
        let key = |context: &'a [Frame]| context.split_last().map(|(leaf, rest)| (rest, leaf.name));
        let contexts = records.iter().map(|record| key(&record.context));
        let by_context: FxHashMap<_, usize> = contexts.zip(0..).collect();
        let mut callees = vec![Vec::new(); records.len()];
        let mut depths = vec![0; records.len()];
        let mut callers_first: Vec<usize> = (0..records.len()).collect();
        callers_first.sort_by_key(|&index| records[index].context.len());
        for index in callers_first {
            if let [callers @ .., _] = &*records[index].context
                && let Some(call) = callers.last()
                && let Some(&caller) = by_context.get(&key(callers))
                // What would be too deep to read back starts again at the top level.
                && depths[caller] + 1 < MAX_INLINE_DEPTH
            {
                callees[caller].push((call.location, index));
                depths[index] = depths[caller] + 1;
            }
        }
        Self {
            records,
            callees,
            depths,
            duplicate_into_base,
        }
    }

    /// Emits a record with its callees inlined, and returns its new total.
    fn emit(&self, index: usize, call_site: Location, builder: &mut Builder) -> u64 {
        let function = self.records[index].root();
        let callees = &self.callees[index];
        let inlined = callees
            .iter()
            .map(|&(site, i)| (site, self.records[i].name()));
        let inlined: FxHashSet<(Location, Name)> = inlined.collect();
        let (inlined_calls, calls): (Vec<_>, Vec<_>) = (function.targets().iter())
            .partition(|target| inlined.contains(&(target.location, target.name)));

        // The samples of a call that is now inlined leave its line, and a line left empty goes.
        let mut counts: Vec<_> = function.counts().iter().map(|line| line.count).collect();
        let mut moved = 0;
        for &crate::Target {
            location, count, ..
        } in &inlined_calls
        {
            let line = position(function.counts(), location).expect("a target has a line");
            moved = sum([moved, count.min(counts[line])]);
            counts[line] = counts[line].saturating_sub(count);
        }
        let sites: FxHashSet<Location> = callees.iter().map(|&(site, _)| site).collect();
        let mut calls = calls.into_iter().peekable();

        let is_inlined = builder.depth() > 0;
        let instance = builder.open(call_site, function.name(), 0);
        instance.checksum = function.checksum();
        instance.attributes = function.attributes();
        if is_inlined && self.duplicate_into_base {
            instance.attributes |= Attributes::DUPLICATED_INTO_BASE;
        }
        for (line, count) in function.counts().iter().zip(counts) {
            let stays = count > 0 || !sites.contains(&line.location);
            if stays {
                builder.count(line.location, count);
            }
            while let Some(call) =
                calls.next_if(|call: &crate::Target| call.location == line.location)
            {
                if stays {
                    builder.target(call.location, call.name, call.count);
                }
            }
        }
        builder.vtables.items.extend_from_slice(function.vtables());
        function
            .callees()
            .for_each(|(_, callee)| builder.copy(callee));
        let totals = callees
            .iter()
            .map(|&(site, callee)| self.emit(callee, site, builder));
        let total = sum(totals.chain([function.total()])).saturating_sub(moved);
        builder.current().total = total;
        builder.close();
        total
    }
}
