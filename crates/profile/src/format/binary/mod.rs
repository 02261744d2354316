//! LLVM's two binary formats. They encode functions alike; the extensible one wraps them in
//! sections, and adds an index, contexts and metadata.

mod decode;
mod encode;
mod read;
mod section;
mod tables;
mod write;

pub(super) use read::{read_extensible, read_raw};
pub(super) use section::header;
pub use section::{Section, sections};
pub(super) use write::{write_extensible, write_raw};

use super::Format;
use super::cursor::{Cursor, Result};
use crate::{Problem, ReadError};

/// `SPROF42`, and then a byte for the format.
const MAGIC: u64 = u64::from_be_bytes(*b"SPROF42\0");
const RAW: u64 = 0xff;
const EXTENSIBLE: u64 = 4;
const COMPACT: u64 = 2;
const VERSION: u64 = 103;

pub(super) fn recognise(bytes: &[u8]) -> std::result::Result<Option<Format>, ReadError> {
    for (kind, format) in [
        (RAW, Some(Format::Binary)),
        (EXTENSIBLE, Some(Format::ExtBinary)),
        (COMPACT, None),
    ] {
        let mut magic = Vec::new();
        encode::number(&mut magic, MAGIC | kind);
        // A file that ends within the magic number is a cut profile too.
        if bytes.starts_with(&magic) || !bytes.is_empty() && magic.starts_with(bytes) {
            let retired = ReadError::Foreign("in the compact binary format that LLVM 17 removed");
            return format.map(Some).ok_or(retired);
        }
    }
    Ok(None)
}

/// A cursor after the magic number and the version.
fn open(bytes: &[u8]) -> Result<Cursor<'_>> {
    let mut cursor = Cursor::new(bytes, 0);
    cursor.number()?;
    let at_version = cursor.clone();
    match cursor.number()? {
        VERSION => Ok(cursor),
        other => Err(at_version.error(Problem::Version(other))),
    }
}
