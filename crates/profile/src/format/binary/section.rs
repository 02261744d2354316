//! The section table of the extensible format, and compression.

use std::borrow::Cow;
use std::io::{Read, Write};

use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;

use super::encode;
use crate::format::cursor::{Cursor, Result};
use crate::{Flavour, Format, Header, Problem, ReadError};

pub mod kind {
    pub const SUMMARY: u64 = 1;
    pub const NAMES: u64 = 2;
    pub const SYMBOLS: u64 = 3;
    pub const OFFSETS: u64 = 4;
    pub const METADATA: u64 = 5;
    pub const CONTEXTS: u64 = 6;
    pub const FUNCTIONS: u64 = 32;
}

/// The low half of the flags is common to all sections; the high half depends on the kind.
pub mod flag {
    pub const COMPRESSED: u64 = 1;
    pub const FLAT: u64 = 2;

    pub const PARTIAL: u64 = 1 << 32;
    pub const CONTEXTS: u64 = 2 << 32;
    pub const FLOW_SENSITIVE: u64 = 4 << 32;
    pub const PRE_INLINED: u64 = 16 << 32;
    pub const VTABLES: u64 = 32 << 32;

    pub const MD5: u64 = 1 << 32;
    pub const FIXED_MD5: u64 = 2 << 32;
    pub const UNIQUE_SUFFIXES: u64 = 4 << 32;

    pub const PROBES: u64 = 1 << 32;
    pub const ATTRIBUTES: u64 = 2 << 32;

    pub const ORDERED: u64 = 1 << 32;
}

/// The bytes of one entry in the section table.
pub const ENTRY_BYTES: usize = 32;
/// Deflate cannot shrink data by more than this factor.
const MAX_COMPRESSION_RATIO: u64 = 1032;

/// An entry in the section table of an extensible binary profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    pub(super) kind: u64,
    pub(super) flags: u64,
    /// Where it starts in the file.
    pub offset: usize,
    /// Its size in the file.
    pub size: usize,
}

impl Section {
    /// The name that LLVM gives its kind.
    pub fn name(&self) -> &'static str {
        match self.kind {
            kind::SUMMARY => "ProfileSummarySection",
            kind::NAMES => "NameTableSection",
            kind::SYMBOLS => "ProfileSymbolListSection",
            kind::OFFSETS => "FuncOffsetTableSection",
            kind::METADATA => "FunctionMetadata",
            kind::CONTEXTS => "CSNameTableSection",
            kind::FUNCTIONS => "LBRProfileSection",
            _ => "UnknownSection",
        }
    }

    /// The names that LLVM gives its flags.
    pub fn flag_names(&self) -> Vec<&'static str> {
        let own: &[(u64, &str)] = match self.kind {
            kind::SUMMARY => &[
                (flag::PARTIAL, "partial"),
                (flag::CONTEXTS, "context"),
                (flag::PRE_INLINED, "preInlined"),
                (flag::FLOW_SENSITIVE, "fs-discriminator"),
                (flag::VTABLES, "vtables"),
            ],
            kind::NAMES if self.has(flag::FIXED_MD5) => &[
                (flag::FIXED_MD5, "fixlenmd5"),
                (flag::UNIQUE_SUFFIXES, "uniq"),
            ],
            kind::NAMES => &[(flag::MD5, "md5"), (flag::UNIQUE_SUFFIXES, "uniq")],
            kind::OFFSETS => &[(flag::ORDERED, "ordered")],
            kind::METADATA => &[(flag::PROBES, "probe"), (flag::ATTRIBUTES, "attr")],
            _ => &[],
        };
        let all = [(flag::COMPRESSED, "compressed"), (flag::FLAT, "flat")]
            .iter()
            .chain(own);
        all.filter(|(flag, _)| self.has(*flag))
            .map(|&(_, name)| name)
            .collect()
    }

    pub(super) fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    /// Its content, inflated if need be.
    pub(super) fn load<'a>(&self, file: &'a [u8]) -> Result<Content<'a>> {
        let stored = &file[self.offset..][..self.size];
        let bytes = if self.has(flag::COMPRESSED) && !stored.is_empty() {
            Cow::Owned(inflate(Cursor::new(stored, self.offset))?)
        } else {
            Cow::Borrowed(stored)
        };
        Ok(Content {
            bytes,
            offset: self.offset,
        })
    }
}

#[derive(Default)]
pub(super) struct Content<'a> {
    pub bytes: Cow<'a, [u8]>,
    offset: usize,
}

impl Content<'_> {
    /// Reads a table that must fill the section exactly.
    pub fn parse<'c, T>(&'c self, read: impl FnOnce(&mut Cursor<'c>) -> Result<T>) -> Result<T> {
        let mut cursor = self.cursor();
        let table = read(&mut cursor)?;
        if !cursor.is_empty() {
            return Err(cursor.error(Problem::Expected("the end of the section")));
        }
        Ok(table)
    }

    pub fn cursor(&self) -> Cursor<'_> {
        match &self.bytes {
            Cow::Borrowed(bytes) => Cursor::new(bytes, self.offset),
            Cow::Owned(bytes) => Cursor::inflated(bytes, self.offset),
        }
    }
}

/// The sections of an extensible binary profile. Other formats have none.
pub fn sections(bytes: &[u8]) -> std::result::Result<Vec<Section>, ReadError> {
    match Format::of(bytes)? {
        Format::ExtBinary => table(bytes).map_err(|error| *error),
        _ => Ok(Vec::new()),
    }
}

pub(super) fn table(bytes: &[u8]) -> Result<Vec<Section>> {
    let mut cursor = super::open(bytes)?;
    let mut sections = Vec::new();
    let mut claimed = 0;
    for _ in 0..cursor.fixed_u64()? {
        let (kind, flags) = (cursor.fixed_u64()?, cursor.fixed_u64()?);
        let (offset, size) = (cursor.fixed_u64()?, cursor.fixed_u64()?);
        if offset.saturating_add(size) > bytes.len() as u64 {
            return Err(cursor.truncated());
        }
        // Sections that overlap could make a small file stand for any amount of data.
        claimed += size;
        if claimed > bytes.len() as u64 {
            return Err(cursor.error(Problem::Expected("sections that do not overlap")));
        }
        sections.push(Section {
            kind,
            flags,
            offset: offset as usize,
            size: size as usize,
        });
    }
    Ok(sections)
}

/// The first section of a kind, or an empty one.
pub(super) fn find(sections: &[Section], kind: u64) -> Section {
    let found = sections.iter().find(|section| section.kind == kind);
    found.copied().unwrap_or(Section {
        kind,
        flags: 0,
        offset: 0,
        size: 0,
    })
}

pub fn header(bytes: &[u8]) -> std::result::Result<Header, ReadError> {
    Ok(header_of(&sections(bytes)?))
}

pub(super) fn header_of(sections: &[Section]) -> Header {
    let (summary, names) = (find(sections, kind::SUMMARY), find(sections, kind::NAMES));
    Header {
        format: Format::ExtBinary,
        flavour: Flavour {
            probes: find(sections, kind::METADATA).has(flag::PROBES),
            contexts: summary.has(flag::CONTEXTS),
            pre_inlined: summary.has(flag::PRE_INLINED),
            flow_sensitive: summary.has(flag::FLOW_SENSITIVE),
            partial: summary.has(flag::PARTIAL),
        },
        md5: names.has(flag::MD5 | flag::FIXED_MD5),
        unique_suffixes: names.has(flag::UNIQUE_SUFFIXES),
        split: sections.iter().any(|section| section.has(flag::FLAT)),
    }
}

fn inflate(mut cursor: Cursor) -> Result<Vec<u8>> {
    let damaged = cursor.error(Problem::Compression);
    let size = cursor.number()?;
    let stored_size = cursor.length()?;
    if size > stored_size as u64 * MAX_COMPRESSION_RATIO {
        return Err(damaged);
    }
    // The buffer grows with the data, since the stated size may be false.
    let mut bytes = Vec::new();
    let decoder = ZlibDecoder::new(cursor.take(stored_size)?);
    match decoder.take(size + 1).read_to_end(&mut bytes) {
        Ok(read) if read as u64 == size => Ok(bytes),
        _ => Err(damaged),
    }
}

/// Compresses a section, given and returned as the pieces that make it up.
pub(super) fn deflate(pieces: &[Vec<u8>]) -> std::io::Result<Vec<Vec<u8>>> {
    let size: usize = pieces.iter().map(Vec::len).sum();
    if size == 0 {
        return Ok(Vec::new());
    }
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    pieces
        .iter()
        .try_for_each(|piece| encoder.write_all(piece))?;
    let stored = encoder.finish()?;
    let mut sizes = Vec::new();
    encode::number(&mut sizes, size as u64);
    encode::number(&mut sizes, stored.len() as u64);
    Ok(vec![sizes, stored])
}
