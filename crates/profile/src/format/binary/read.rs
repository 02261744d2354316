//! Reading whole binary files.

use rayon::prelude::*;

use super::decode::{Decoder, Keyed};
use super::section::{self, Section, flag, kind};
use super::tables::{self, ContextTable, NameTable};
use crate::builder::Builder;
use crate::format::Release;
use crate::format::cursor::{Cursor, Result};
use crate::format::select::{Wanted, adopt_names};
use crate::profile::rename_all;
use crate::record::Record;
use crate::{Flavour, Name, Problem, Profile, SymbolList};

/// How much of the function section one thread decodes at a time.
const PIECE_BYTES: usize = 128 << 10;

pub fn read_raw(bytes: &[u8], release: Release) -> Result<Profile> {
    let mut cursor = super::open(bytes)?;
    let summary = tables::summary(&mut cursor)?;
    let at_names = cursor.clone();
    let table = NameTable::text(&mut cursor)?;
    let decoder = Decoder {
        names: table.len(),
        ..Decoder::default()
    };
    let (names, records) = rayon::join(
        || {
            table
                .intern(release)
                .map_err(|problem| at_names.error(problem))
        },
        || decode_all(&decoder, cursor.clone()),
    );
    let ((names, ids), records) = (names?, records?);
    // Nothing else shows that a file was cut between two functions.
    if (records.len() as u64) < summary.num_functions {
        return Err(cursor.truncated());
    }
    release(bytes);
    let records = unkeyed(records, ids);
    let mut profile = Profile::assemble(names, records, Flavour::default());
    profile.summary = summary.into();
    Ok(profile)
}

/// Reads every function, or only those that the `wanted` names need.
pub fn read_extensible(bytes: &[u8], wanted: Option<&[&str]>, release: Release) -> Result<Profile> {
    let sections = section::table(bytes)?;
    let header = section::header_of(&sections);
    let find = |kind| section::find(&sections, kind);
    let summary = find(kind::SUMMARY).load(bytes)?;
    let summary = (!summary.bytes.is_empty())
        .then(|| summary.parse(tables::summary))
        .transpose()?;
    if let (None, Some(wanted)) = (&summary, wanted) {
        // The summary must then be computed, from every function.
        return Ok(read_extensible(bytes, None, release)?.select(wanted));
    }

    let name_bytes = find(kind::NAMES).load(bytes)?;
    let table = if header.md5 {
        let fixed_length = find(kind::NAMES).has(flag::FIXED_MD5);
        name_bytes.parse(|cursor| NameTable::md5(cursor, fixed_length))?
    } else {
        name_bytes.parse(NameTable::text)?
    };
    let read_contexts = || {
        let content = find(kind::CONTEXTS).load(bytes)?;
        content.parse(|cursor| ContextTable::read(cursor, table.len()))
    };
    let contexts = header.flavour.contexts.then(read_contexts).transpose()?;
    let decoder = Decoder {
        names: table.len(),
        contexts: contexts.as_ref(),
        vtables: find(kind::SUMMARY).has(flag::VTABLES),
        checksums: header.flavour.probes,
        attributes: find(kind::METADATA).has(flag::ATTRIBUTES),
    };

    let symbols = read_symbols(&find(kind::SYMBOLS), bytes)?;
    let bad_name = |problem| name_bytes.cursor().error(problem);
    let (names, records) = if let Some(wanted) = wanted {
        let wanted = Wanted::new(wanted, header.md5);
        let needed = needed_keys(&table, contexts.as_ref(), &wanted);
        let records = read_records(bytes, &sections, &decoder, Some(&needed), release)?;
        let mut records = unkeyed(records, None);
        // A listed symbol is cold only if no record names it. Without a list this search is spared.
        let searched = if symbols.is_empty() {
            0
        } else {
            table.len() as u32
        };
        let mentioned = (0..searched)
            .map(Name)
            .filter(|&name| table.is_wanted(name, &wanted));
        let names = adopt_names(&mut records, mentioned.collect(), |name| {
            table.spelling(name)
        });
        (names.map_err(bad_name)?, records)
    } else {
        let (names, records) = rayon::join(
            || table.intern(release),
            || read_records(bytes, &sections, &decoder, None, release),
        );
        let (names, ids) = names.map_err(bad_name)?;
        (names, unkeyed(records?, ids))
    };
    release(bytes);

    let mut profile = Profile::assemble(names, records, header.flavour);
    profile.symbols = symbols;
    profile.unique_suffixes = header.md5 && header.unique_suffixes;
    if let Some(summary) = summary {
        profile.summary = summary.into();
    }
    Ok(profile)
}

/// Decodes the records whose key is `needed`, or else all, with their metadata.
fn read_records(
    bytes: &[u8],
    sections: &[Section],
    decoder: &Decoder,
    needed: Option<&dyn Fn(usize) -> bool>,
    release: Release,
) -> Result<Vec<Keyed>> {
    let mut records = Vec::new();
    for (functions, offsets) in function_sections(sections) {
        let index = offsets
            .map(|section| {
                section
                    .load(bytes)?
                    .parse(|cursor| tables::offsets(cursor, decoder.keys()))
            })
            .transpose()?;
        let content = functions.load(bytes)?;
        let cursor = content.cursor();
        records.append(&mut match (needed, index) {
            (Some(needed), Some(index)) => decode_needed(decoder, &cursor, &index, needed)?,
            (_, index) => decode_in_parallel(decoder, cursor, &index.unwrap_or_default(), release)?,
        });
    }
    records.retain(|&(key, _)| needed.is_none_or(|needed| needed(key)));
    let metadata = section::find(sections, kind::METADATA).load(bytes)?;
    decoder.metadata(metadata.cursor(), &mut records)?;
    Ok(records)
}

/// Each section of functions, with the offset table that comes before it in the section table.
fn function_sections(sections: &[Section]) -> impl Iterator<Item = (Section, Option<Section>)> {
    let mut offsets = None;
    sections.iter().filter_map(move |&section| {
        if section.kind == kind::OFFSETS && section.size > 0 {
            offsets = Some(section);
        }
        (section.kind == kind::FUNCTIONS).then(|| (section, offsets.take()))
    })
}

/// Says of the key of a record whether it is a wanted function, or a context through one.
fn needed_keys<'a>(
    table: &'a NameTable,
    contexts: Option<&'a ContextTable>,
    wanted: &'a Wanted,
) -> impl Fn(usize) -> bool {
    let is_wanted = move |index: usize| table.is_wanted(Name(index as u32), wanted);
    // Contexts repeat the same few names, so each is looked up once.
    let by_name: Vec<bool> =
        contexts.map_or_else(Vec::new, |_| (0..table.len()).map(is_wanted).collect());
    move |key| match contexts {
        Some(contexts) => contexts
            .get(key)
            .iter()
            .any(|frame| by_name[frame.name.index()]),
        None => is_wanted(key),
    }
}

fn decode_needed(
    decoder: &Decoder,
    section: &Cursor,
    index: &[(usize, usize)],
    needed: &dyn Fn(usize) -> bool,
) -> Result<Vec<Keyed>> {
    let mut builder = Builder::default();
    let mut cursor = section.clone();
    let mut records = Vec::new();
    for &(offset, key) in index.iter().filter(|&&(_, key)| needed(key)) {
        let position = section.rest().len() - cursor.rest().len();
        let misplaced = |at: &Cursor| {
            at.error(Problem::Expected(
                "the function that the offset table names",
            ))
        };
        cursor.take(
            offset
                .checked_sub(position)
                .ok_or_else(|| misplaced(&cursor))?,
        )?;
        let start = cursor.clone();
        let record = decoder.record(&mut cursor, &mut builder)?;
        if record.0 != key {
            return Err(misplaced(&start));
        }
        records.push(record);
    }
    Ok(records)
}

fn decode_in_parallel(
    decoder: &Decoder,
    mut section: Cursor,
    index: &[(usize, usize)],
    release: Release,
) -> Result<Vec<Keyed>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for &(offset, _) in index {
        if offset - start >= PIECE_BYTES {
            pieces.push(section.split(offset - start)?);
            start = offset;
        }
    }
    pieces.push(section);
    let decode =
        |piece: Cursor| decode_all(decoder, piece.clone()).inspect(|_| release(piece.rest()));
    let decoded: Vec<_> = pieces.into_par_iter().map(decode).collect();
    let mut records = Vec::with_capacity(index.len());
    for piece in decoded {
        records.append(&mut piece?);
    }
    Ok(records)
}

fn decode_all(decoder: &Decoder, mut cursor: Cursor) -> Result<Vec<Keyed>> {
    let mut builder = Builder::default();
    let mut records = Vec::new();
    while !cursor.is_empty() {
        records.push(decoder.record(&mut cursor, &mut builder)?);
    }
    Ok(records)
}

/// Drops the keys, and turns indices of names into `ids` where the two differ.
fn unkeyed(records: Vec<Keyed>, ids: Option<Vec<Name>>) -> Vec<Record> {
    let mut records: Vec<Record> = records.into_iter().map(|(_, record)| record).collect();
    if let Some(ids) = ids {
        rename_all(&mut records, &ids);
    }
    records
}

fn read_symbols(section: &Section, bytes: &[u8]) -> Result<SymbolList> {
    let content = section.load(bytes)?.bytes.into_owned();
    SymbolList::from_bytes(content)
        .map_err(|problem| Cursor::new(&[], section.offset).error(problem))
}
