//! GCC's AutoFDO format: little-endian words, a table of names, and then nested functions.
//!
//! Version 2, which GCC 12 to 15 read, counts the length of a name in bytes. Version 1 and the
//! `407*` of Google's GCC 4.7, the only one that LLVM reads, count it in padded words.

use std::io::Write;

use rustc_hash::FxHashSet;

use super::cursor::{Cursor, Result};
use super::{Format, NameIndex, require_plain, unsupported};
use crate::builder::Builder;
use crate::line::sum;
use crate::record::Record;
use crate::{
    Flavour, Function, Location, MAX_INLINE_DEPTH, Name, Names, Problem, Profile, WriteError,
};

const MAGIC: &[u8] = b"adcg";
const VERSION: u32 = 2;
const PADDED_VERSIONS: [u32; 2] = [1, u32::from_be_bytes(*b"407*")];
const TAG_NAMES: u32 = 0xaa00_0000;
const TAG_FUNCTIONS: u32 = 0xac00_0000;
const TAG_MODULES: u32 = 0xae00_0000;
/// GCC's number for a histogram of the most frequent call targets.
const CALL_TARGETS: u32 = 7;
/// A location is one word: the line, and then this many bits of discriminator.
const DISCRIMINATOR_BITS: u32 = 16;

pub fn recognise(bytes: &[u8]) -> bool {
    // The name of a function in a text profile could start with the same letters.
    bytes.starts_with(MAGIC)
        && (bytes.len() < 12 && !bytes.contains(&b':')
            || bytes.iter().take(16).any(|&byte| byte == 0))
}

pub fn read(bytes: &[u8]) -> Result<Profile> {
    let mut cursor = Cursor::new(bytes, 0);
    cursor.take(MAGIC.len())?;
    let at_version = cursor.clone();
    let version = cursor.fixed_u32()?;
    let padded = PADDED_VERSIONS.contains(&version);
    if !padded && version != VERSION {
        return Err(at_version.error(Problem::Version(version.into())));
    }
    cursor.fixed_u32()?;

    let mut names = Names::new();
    let mut table = Vec::new();
    for _ in 0..section(&mut cursor, TAG_NAMES, "the name table")? {
        let length = cursor.fixed_u32()? as usize * if padded { 4 } else { 1 };
        let text = cursor.take(length)?;
        let text = &text[..memchr::memchr(0, text).unwrap_or(length)];
        table.push(
            names
                .intern_bytes(text)
                .map_err(|problem| cursor.error(problem))?,
        );
    }

    let functions = section(&mut cursor, TAG_FUNCTIONS, "the functions")?;
    let mut reader = Reader {
        cursor,
        table,
        builder: Builder::default(),
    };
    let mut records = Vec::new();
    let mut sampled = FxHashSet::default();
    for _ in 0..functions {
        let head = reader.cursor.fixed_u64()?;
        let total = reader.instance(Location::default())?;
        let mut record = reader.builder.finish(&[], head);
        // Old converters list a function once for each of its aliases, with the same body.
        if total > 0 && !sampled.insert(record.name()) {
            reader.builder.open(Location::default(), record.name(), 0);
            record = reader.builder.finish(&[], head);
        }
        records.push(record);
    }
    if !padded {
        section(&mut reader.cursor, TAG_MODULES, "the module table")?;
    }
    Ok(Profile::assemble(names, records, Flavour::default()))
}

/// Reads the start of a section, and returns the number of its items.
fn section(cursor: &mut Cursor, tag: u32, what: &'static str) -> Result<u32> {
    let start = cursor.clone();
    if cursor.fixed_u32()? != tag {
        return Err(start.error(Problem::Expected(what)));
    }
    let _length = cursor.fixed_u32()?;
    cursor.fixed_u32()
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    table: Vec<Name>,
    builder: Builder,
}

impl Reader<'_> {
    /// Reads an instance and returns its total, which the format leaves to be added up.
    fn instance(&mut self, call_site: Location) -> Result<u64> {
        if self.builder.depth() >= MAX_INLINE_DEPTH {
            return Err(self.cursor.error(Problem::DeepInlining));
        }
        let index = self.cursor.fixed_u32()?;
        self.builder.open(call_site, self.name(index.into())?, 0);
        let (lines, callees) = (self.cursor.fixed_u32()?, self.cursor.fixed_u32()?);
        let mut total = 0;
        for _ in 0..lines {
            let location = self.location()?;
            let (targets, count) = (self.cursor.fixed_u32()?, self.cursor.fixed_u64()?);
            self.builder.count(location, count);
            total = sum([total, count]);
            for _ in 0..targets {
                // The kind of histogram changes its number between versions of GCC, which ignores it.
                self.cursor.fixed_u32()?;
                let (index, calls) = (self.cursor.fixed_u64()?, self.cursor.fixed_u64()?);
                self.builder.target(location, self.name(index)?, calls);
            }
        }
        for _ in 0..callees {
            let call_site = self.location()?;
            total = sum([total, self.instance(call_site)?]);
        }
        self.builder.current().total = total;
        self.builder.close();
        Ok(total)
    }

    fn name(&self, index: u64) -> Result<Name> {
        let name = usize::try_from(index)
            .ok()
            .and_then(|index| self.table.get(index));
        name.copied()
            .ok_or_else(|| self.cursor.error(Problem::BadIndex))
    }

    fn location(&mut self) -> Result<Location> {
        let word = self.cursor.fixed_u32()?;
        Ok(Location::new(
            word >> DISCRIMINATOR_BITS,
            word % (1 << DISCRIMINATOR_BITS),
        ))
    }
}

pub fn write(
    profile: &Profile,
    records: &[Record],
    out: &mut dyn Write,
) -> std::result::Result<(), WriteError> {
    require_plain(profile, Format::Gcc)?;
    let too_wide = |record: &Record| {
        let sites = record.instances.iter().map(|instance| instance.call_site);
        let mut locations = sites.chain(record.counts.iter().map(|line| line.location));
        locations.any(|location| location.discriminator >> DISCRIMINATOR_BITS != 0)
    };
    if records.iter().any(too_wide) {
        return Err(unsupported(Format::Gcc, "discriminators above 65535"));
    }
    let names = NameIndex::new(profile, records, Format::Gcc, false)?;
    let mut writer = Writer {
        names: &names,
        out: MAGIC.to_vec(),
    };
    // GCC takes index 0 to mean that a name is missing, so it goes to the empty name.
    writer.words([VERSION, 0, TAG_NAMES, 0, names.len() as u32 + 1, 1]);
    writer.out.push(0);
    for position in 0..names.len() {
        let text = names.spelling(position).to_string();
        writer.words([text.len() as u32 + 1]);
        writer.out.extend_from_slice(text.as_bytes());
        writer.out.push(0);
    }
    // Readers skip the length of a section, and AutoFDO's own tools leave it zero too.
    writer.words([TAG_FUNCTIONS, 0, records.len() as u32]);
    for record in records {
        writer.counter(record.head);
        writer.instance(record.root());
        out.write_all(&writer.out)?;
        writer.out.clear();
    }
    writer.words([TAG_MODULES, 0, 0]);
    Ok(out.write_all(&writer.out)?)
}

struct Writer<'a> {
    names: &'a NameIndex<'a>,
    out: Vec<u8>,
}

impl Writer<'_> {
    fn instance(&mut self, function: Function) {
        let (lines, callees) = (function.lines(), function.callees());
        self.words([
            self.index(function.name()),
            lines.len() as u32,
            callees.clone().count() as u32,
        ]);
        for line in lines {
            self.words([packed(line.location), line.targets.len() as u32]);
            self.counter(line.count);
            for target in line.targets {
                self.words([CALL_TARGETS]);
                self.counter(self.index(target.name).into());
                self.counter(target.count);
            }
        }
        for (call_site, callee) in callees {
            self.words([packed(call_site)]);
            self.instance(callee);
        }
    }

    fn index(&self, name: Name) -> u32 {
        self.names.of(name) + 1
    }

    fn words<const N: usize>(&mut self, words: [u32; N]) {
        self.out
            .extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
    }

    fn counter(&mut self, value: u64) {
        self.out.extend_from_slice(&value.to_le_bytes());
    }
}

fn packed(location: Location) -> u32 {
    location.line << DISCRIMINATOR_BITS | location.discriminator
}
