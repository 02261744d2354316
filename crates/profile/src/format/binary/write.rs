//! Writing whole binary files.

use std::borrow::Borrow;
use std::io::Write;

use rayon::prelude::*;

use super::encode::{self, Encoder, number};
use super::section::{ENTRY_BYTES, deflate, flag, kind};
use super::{EXTENSIBLE, MAGIC, RAW, VERSION};

use crate::format::ordered::batches;
use crate::format::{Format, NameIndex, WriteOptions, require_plain};
use crate::record::Record;
use crate::{Attributes, Profile, Spelling, Summary, WriteError};

const NAMES_PER_PIECE: usize = 512;

/// A record, and the index of its name or context in the file.
#[derive(Clone, Copy)]
struct Keyed<'a> {
    key: u32,
    record: &'a Record,
}

impl Borrow<Record> for Keyed<'_> {
    fn borrow(&self) -> &Record {
        self.record
    }
}

/// A section to be written, in the pieces that threads have made of it.
struct Part {
    kind: u64,
    flags: u64,
    pieces: Vec<Vec<u8>>,
}

impl Part {
    fn new(kind: u64, flags: &[(bool, u64)], pieces: Vec<Vec<u8>>) -> Self {
        let flags = flags
            .iter()
            .filter(|(set, _)| *set)
            .map(|(_, flag)| flag)
            .sum();
        Self {
            kind,
            flags,
            pieces,
        }
    }

    fn size(&self) -> usize {
        self.pieces.iter().map(Vec::len).sum()
    }
}

pub fn write_raw(
    profile: &Profile,
    records: &[Record],
    out: &mut dyn Write,
) -> Result<(), WriteError> {
    require_plain(profile, Format::Binary)?;
    let names = NameIndex::new(profile, records, Format::Binary, false)?;
    let encoder = Encoder {
        names: &names,
        vtables: false,
        checksums: false,
        attributes: false,
    };
    let summary = encode::summary(&Summary::of_records(records));
    let (functions, _) = encode_functions(encoder, &keyed(records, &names));
    for piece in [vec![start(RAW), summary], name_table(&names), functions]
        .iter()
        .flatten()
    {
        out.write_all(piece)?;
    }
    Ok(())
}

pub fn write_extensible(
    profile: &Profile,
    records: &[Record],
    options: &WriteOptions,
    out: &mut dyn Write,
) -> Result<(), WriteError> {
    let flavour = profile.flavour;
    let md5 = options.md5 || profile.names.has_md5();
    let (names, summary) = rayon::join(
        || NameIndex::new(profile, records, Format::ExtBinary, md5),
        || Summary::of_records(records),
    );
    let names = names?;
    let has_attributes = |r: &Record| r.instances.iter().any(|i| i.attributes != Attributes::NONE);
    let encoder = Encoder {
        names: &names,
        vtables: records.iter().any(|record| !record.vtables.is_empty()),
        checksums: flavour.probes,
        attributes: flavour.contexts
            || flavour.pre_inlined
            || records.par_iter().any(has_attributes),
    };
    let keyed = keyed(records, &names);

    let summary_flags = [
        (flavour.partial, flag::PARTIAL),
        (flavour.contexts, flag::CONTEXTS),
        (flavour.flow_sensitive, flag::FLOW_SENSITIVE),
        (flavour.pre_inlined, flag::PRE_INLINED),
        (encoder.vtables, flag::VTABLES),
    ];
    let name_flags = [
        (md5, flag::MD5 | flag::FIXED_MD5),
        (names.unique_suffixes, flag::UNIQUE_SUFFIXES),
    ];
    let mut parts = vec![
        Part::new(
            kind::SUMMARY,
            &summary_flags,
            vec![encode::summary(&summary)],
        ),
        Part::new(kind::NAMES, &name_flags, name_table(&names)),
    ];
    if flavour.contexts || !options.split {
        parts.push(context_part(
            encoder,
            if flavour.contexts { &keyed } else { &[] },
        ));
    }
    if options.split {
        let (flat, nested): (Vec<_>, Vec<_>) =
            keyed.iter().partition(|k| k.record.instances.len() == 1);
        parts.extend(function_parts(encoder, &nested, flavour.contexts, false));
        parts.extend(function_parts(encoder, &flat, flavour.contexts, true));
    } else {
        parts.extend(function_parts(encoder, &keyed, flavour.contexts, false));
    }
    parts.push(Part::new(
        kind::SYMBOLS,
        &[],
        vec![profile.symbols.as_bytes().to_vec()],
    ));
    parts.push(metadata_part(encoder, &keyed));

    if options.compress {
        parts.par_iter_mut().try_for_each(|part| {
            part.flags |= flag::COMPRESSED;
            deflate(&part.pieces).map(|pieces| part.pieces = pieces)
        })?;
    }
    Ok(write_parts(&parts, out)?)
}

fn write_parts(parts: &[Part], out: &mut dyn Write) -> std::io::Result<()> {
    let mut header = start(EXTENSIBLE);
    header.extend((parts.len() as u64).to_le_bytes());
    let mut offset = header.len() + parts.len() * ENTRY_BYTES;
    for part in parts {
        let entry = [part.kind, part.flags, offset as u64, part.size() as u64];
        header.extend(entry.into_iter().flat_map(u64::to_le_bytes));
        offset += part.size();
    }
    out.write_all(&header)?;
    let mut pieces = parts.iter().flat_map(|part| &part.pieces);
    pieces.try_for_each(|piece| out.write_all(piece))
}

fn start(format: u64) -> Vec<u8> {
    let mut out = Vec::new();
    number(&mut out, MAGIC | format);
    number(&mut out, VERSION);
    out
}

/// Gives each record the index of its name, or the rank of its context. Readers rely on that order
/// to find the contexts beneath another.
fn keyed<'a>(records: &'a [Record], names: &NameIndex) -> Vec<Keyed<'a>> {
    let by_name = |record: &'a Record| Keyed {
        key: names.of(record.name()),
        record,
    };
    let mut keyed: Vec<Keyed> = records.iter().map(by_name).collect();
    if records
        .first()
        .is_some_and(|record| !record.context.is_empty())
    {
        let frames = |index: usize| {
            records[index]
                .context
                .iter()
                .map(|f| (names.of(f.name), f.location.key()))
        };
        let mut order: Vec<usize> = (0..records.len()).collect();
        order.par_sort_unstable_by(|&a, &b| frames(a).cmp(frames(b)));
        for (rank, index) in (0..).zip(order) {
            keyed[index].key = rank;
        }
    }
    keyed
}

fn name_table(names: &NameIndex) -> Vec<Vec<u8>> {
    let encode = |first: usize| {
        let positions = first..names.len().min(first + NAMES_PER_PIECE);
        // Gathered before they are copied, the names wait for memory together.
        let spellings: Vec<_> = positions.map(|position| names.spelling(position)).collect();
        let mut out = Vec::new();
        for spelling in spellings {
            match spelling {
                Spelling::Text(text) => {
                    out.extend_from_slice(text.as_bytes());
                    out.push(0);
                }
                Spelling::Md5(guid) => out.extend(guid.to_le_bytes()),
            }
        }
        out.shrink_to_fit();
        out
    };
    let pieces = (0..names.len())
        .into_par_iter()
        .step_by(NAMES_PER_PIECE)
        .map(encode);
    counted(names.len(), pieces.collect())
}

/// Puts the number of items in front of the pieces of a table.
fn counted(items: usize, mut pieces: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    pieces.insert(0, Vec::new());
    number(&mut pieces[0], items as u64);
    pieces
}

fn context_part(encoder: Encoder, keyed: &[Keyed]) -> Part {
    let mut sorted = keyed.to_vec();
    sorted.sort_unstable_by_key(|each| each.key);
    let pieces = encode_each(&sorted, |out, each| encoder.context(out, each.record));
    Part::new(kind::CONTEXTS, &[], counted(sorted.len(), pieces))
}

/// The offset table, and then the functions that it points to.
fn function_parts(encoder: Encoder, keyed: &[Keyed], ordered: bool, flat: bool) -> [Part; 2] {
    let (pieces, offsets) = encode_functions(encoder, keyed);
    let mut index: Vec<(u32, usize)> = keyed.iter().map(|each| each.key).zip(offsets).collect();
    if ordered {
        index.sort_unstable();
    }
    let mut table = Vec::new();
    number(&mut table, index.len() as u64);
    for (key, offset) in index {
        number(&mut table, key.into());
        number(&mut table, offset as u64);
    }
    [
        Part::new(
            kind::OFFSETS,
            &[(flat, flag::FLAT), (ordered, flag::ORDERED)],
            vec![table],
        ),
        Part::new(kind::FUNCTIONS, &[(flat, flag::FLAT)], pieces),
    ]
}

fn metadata_part(encoder: Encoder, keyed: &[Keyed]) -> Part {
    let keyed = if encoder.checksums || encoder.attributes {
        keyed
    } else {
        &[]
    };
    let pieces = encode_each(keyed, |out, each| {
        number(out, each.key.into());
        encoder.metadata(out, each.record.root());
    });
    let flags = [
        (encoder.checksums, flag::PROBES),
        (encoder.attributes, flag::ATTRIBUTES),
    ];
    Part::new(kind::METADATA, &flags, pieces)
}

fn encode_each(keyed: &[Keyed], encode: impl Fn(&mut Vec<u8>, &Keyed) + Sync) -> Vec<Vec<u8>> {
    let encode_batch = |batch: &[Keyed]| {
        let mut out = Vec::new();
        batch.iter().for_each(|each| encode(&mut out, each));
        out
    };
    batches(keyed).into_par_iter().map(encode_batch).collect()
}

/// The encoded functions, and the offset of each.
fn encode_functions(encoder: Encoder, keyed: &[Keyed]) -> (Vec<Vec<u8>>, Vec<usize>) {
    let encode_batch = |out: &mut Vec<u8>, batch: &[Keyed]| {
        out.clear();
        let encode = |each: &Keyed| {
            let start = out.len();
            encoder.record(out, each.record, each.key);
            out.len() - start
        };
        let sizes: Vec<usize> = batch.iter().map(encode).collect();
        (out.clone(), sizes)
    };
    let (pieces, sizes): (Vec<_>, Vec<_>) = batches(keyed)
        .into_par_iter()
        .map_init(Vec::new, encode_batch)
        .unzip();
    let offsets = sizes
        .iter()
        .flatten()
        .scan(0, |end, size| Some(std::mem::replace(end, *end + size)));
    (pieces, offsets.collect())
}
