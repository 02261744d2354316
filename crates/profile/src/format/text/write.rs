//! Writing the text format.

use std::io::Write;

use rayon::prelude::*;

use super::{ATTRIBUTES, CHECKSUM, FLAT, FRAME_SEPARATOR, VTABLES};
use crate::format::ordered::write_each;
use crate::format::{Format, WriteOptions, unsupported, used_names};
use crate::record::Record;
use crate::{Attributes, Function, Location, Name, Profile, Spelling, Target, WriteError};

pub fn write(
    profile: &Profile,
    records: &[Record],
    options: &WriteOptions,
    out: &mut dyn Write,
) -> Result<(), WriteError> {
    check_names(profile, records)?;
    let encode =
        |record: &Record, out: &mut Vec<u8>| Encoder { profile, out }.record(record, options.split);
    Ok(write_each(&profile.names, records, out, encode)?)
}

/// The format has no quoting, so a name that would read back as something else is refused.
fn check_names(profile: &Profile, records: &[Record]) -> Result<(), WriteError> {
    let unfit = |name: &Name| profile.names.text(*name).filter(|text| !fits(text));
    let all: Vec<Name> = profile.names.iter().collect();
    if all.par_iter().all(|name| unfit(name).is_none()) {
        return Ok(());
    }
    match used_names(profile, records).iter().find_map(unfit) {
        Some(text) => Err(unsupported(Format::Text, format!("the name {text:?}"))),
        None => Ok(()),
    }
}

fn fits(text: &str) -> bool {
    let bytes = text.as_bytes();
    if text.is_empty() || text.starts_with(['#', '[', '\u{feff}']) || text.trim_ascii() != text {
        return false;
    }
    if memchr::memchr3(0, b'\r', b'\n', bytes).is_some() {
        return false;
    }
    if memchr::memchr2(b' ', b':', bytes).is_none() {
        return true;
    }
    let ends_in_count = |word: &str| {
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        stem.len() < word.len() && stem.ends_with(':')
    };
    !bytes.starts_with(VTABLES)
        && !super::read::looks_like_count(bytes)
        && !text
            .split(' ')
            .any(|word| word == "@" || ends_in_count(word))
}

struct Encoder<'a> {
    profile: &'a Profile,
    out: &'a mut Vec<u8>,
}

impl Encoder<'_> {
    fn record(&mut self, record: &Record, mark_flat: bool) {
        if let [callers @ .., leaf] = &*record.context {
            self.out.push(b'[');
            for frame in callers {
                self.name(frame.name);
                self.out.push(b':');
                self.location(frame.location);
                self.out.extend_from_slice(FRAME_SEPARATOR);
            }
            self.name(leaf.name);
            self.out.push(b']');
        } else {
            self.name(record.name());
        }
        self.count(record.total());
        self.count(record.head);
        self.out.push(b'\n');
        self.body(record.root(), 1);
        if mark_flat && record.instances.len() == 1 {
            self.indent(1);
            self.out.extend_from_slice(FLAT);
            self.out.push(b'\n');
        }
    }

    fn body(&mut self, function: Function, depth: usize) {
        for line in function.lines() {
            self.start_line(depth, line.location);
            self.number(line.count);
            self.end_with_targets(line.targets);
        }
        for vtables in function.vtables().chunk_by(|a, b| a.location == b.location) {
            self.start_line(depth, vtables[0].location);
            self.out.extend_from_slice(VTABLES.trim_ascii_end());
            self.end_with_targets(vtables);
        }
        for (call_site, callee) in function.callees() {
            self.start_line(depth, call_site);
            self.name(callee.name());
            self.count(callee.total());
            self.out.push(b'\n');
            self.body(callee, depth + 1);
        }
        if self.profile.flavour.probes {
            self.metadata(depth, CHECKSUM, function.checksum());
        }
        if function.attributes() != Attributes::NONE {
            self.metadata(depth, ATTRIBUTES, function.attributes().0.into());
        }
    }

    #[inline]
    fn start_line(&mut self, depth: usize, location: Location) {
        self.indent(depth);
        self.location(location);
        self.out.extend_from_slice(b": ");
    }

    #[inline]
    fn end_with_targets(&mut self, targets: &[Target]) {
        for target in targets {
            self.out.push(b' ');
            self.name(target.name);
            self.count(target.count);
        }
        self.out.push(b'\n');
    }

    fn metadata(&mut self, depth: usize, key: &[u8], value: u64) {
        self.indent(depth);
        self.out.extend_from_slice(key);
        self.out.push(b' ');
        self.number(value);
        self.out.push(b'\n');
    }

    #[inline]
    fn indent(&mut self, depth: usize) {
        self.out.resize(self.out.len() + depth, b' ');
    }

    #[inline]
    fn location(&mut self, location: Location) {
        self.number(location.line.into());
        if location.discriminator != 0 {
            self.out.push(b'.');
            self.number(location.discriminator.into());
        }
    }

    #[inline]
    fn name(&mut self, name: Name) {
        match self.profile.names.spelling(name) {
            Spelling::Text(text) => self.out.extend_from_slice(text.as_bytes()),
            Spelling::Md5(guid) => self.number(guid),
        }
    }

    #[inline]
    fn count(&mut self, count: u64) {
        self.out.push(b':');
        self.number(count);
    }

    #[inline]
    fn number(&mut self, value: u64) {
        // Most numbers are this short, and pushing their digits beats a call to copy them.
        match value {
            0..10 => self.out.push(b'0' + value as u8),
            10..100 => self
                .out
                .extend_from_slice(&[b'0' + value as u8 / 10, b'0' + value as u8 % 10]),
            _ => self
                .out
                .extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
        }
    }
}
