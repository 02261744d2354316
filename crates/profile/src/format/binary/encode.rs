//! Encoding function records, their metadata and the tables that they refer to.

use crate::format::NameIndex;
use crate::record::Record;
use crate::{Function, Location, Name, Summary, Target};

/// Appends an unsigned LEB128 number.
#[inline(always)]
pub fn number(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub fn summary(summary: &Summary) -> Vec<u8> {
    let totals = [
        summary.total_count,
        summary.max_count,
        summary.max_function_count,
        summary.num_counts,
        summary.num_functions,
        summary.cutoffs.len() as u64,
    ];
    let entries = summary.cutoffs.iter();
    let entries = entries.flat_map(|e| [e.cutoff.into(), e.min_count, e.num_counts]);
    let mut out = Vec::new();
    totals
        .into_iter()
        .chain(entries)
        .for_each(|value| number(&mut out, value));
    out
}

/// The shape of the records in one file.
#[derive(Clone, Copy)]
pub struct Encoder<'a> {
    pub names: &'a NameIndex<'a>,
    pub vtables: bool,
    pub checksums: bool,
    pub attributes: bool,
}

impl Encoder<'_> {
    /// Encodes a record whose name or context has the index `key`.
    pub fn record(&self, out: &mut Vec<u8>, record: &Record, key: u32) {
        number(out, record.head);
        number(out, key.into());
        self.instance(out, record.root());
    }

    pub fn metadata(&self, out: &mut Vec<u8>, function: Function) {
        if self.checksums {
            number(out, function.checksum());
        }
        if self.attributes {
            number(out, function.attributes().0.into());
        }
        if function.context().is_empty() {
            self.callees(out, function, Self::metadata);
        }
    }

    pub fn context(&self, out: &mut Vec<u8>, record: &Record) {
        number(out, record.context.len() as u64);
        for frame in &record.context {
            self.name(out, frame.name);
            location(out, frame.location);
        }
    }

    fn instance(&self, out: &mut Vec<u8>, function: Function) {
        number(out, function.total());
        let lines = function.lines();
        number(out, lines.len() as u64);
        for line in lines {
            location(out, line.location);
            number(out, line.count);
            self.targets(out, line.targets);
        }
        self.callees(out, function, Self::instance);
        if self.vtables {
            let sites = function.vtables().chunk_by(|a, b| a.location == b.location);
            number(out, sites.clone().count() as u64);
            for vtables in sites {
                location(out, vtables[0].location);
                self.targets(out, vtables);
            }
        }
    }

    #[inline]
    fn callees(
        &self,
        out: &mut Vec<u8>,
        function: Function,
        encode: fn(&Self, &mut Vec<u8>, Function),
    ) {
        number(out, function.callees().count() as u64);
        for (call_site, callee) in function.callees() {
            location(out, call_site);
            self.name(out, callee.name());
            encode(self, out, callee);
        }
    }

    #[inline(always)]
    fn targets(&self, out: &mut Vec<u8>, targets: &[Target]) {
        number(out, targets.len() as u64);
        for target in targets {
            self.name(out, target.name);
            number(out, target.count);
        }
    }

    #[inline(always)]
    fn name(&self, out: &mut Vec<u8>, name: Name) {
        number(out, self.names.of(name).into());
    }
}

#[inline(always)]
fn location(out: &mut Vec<u8>, location: Location) {
    number(out, location.line.into());
    number(out, location.discriminator.into());
}
