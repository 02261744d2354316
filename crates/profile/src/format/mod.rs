//! The file formats: telling them apart, reading and writing.

mod binary;
mod cursor;
mod gcc;
mod name_index;
mod ordered;
mod select;
mod text;

use std::fmt;
use std::io::{self, Write};

pub use binary::{Section, sections};
use name_index::NameIndex;

use crate::record::Record;
use crate::{Flavour, Name, Profile, ReadError, WriteError};

/// A way to store a profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// LLVM's text format.
    Text,
    /// LLVM's first binary format, which has no sections.
    Binary,
    /// LLVM's extensible binary format, the only one that holds everything.
    #[default]
    ExtBinary,
    /// GCC's AutoFDO format.
    Gcc,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Text => "text",
            Self::Binary => "raw binary",
            Self::ExtBinary => "extensible binary",
            Self::Gcc => "GCC",
        })
    }
}

impl Format {
    /// Recognises a profile by its first bytes.
    pub fn of(bytes: &[u8]) -> Result<Self, ReadError> {
        const FOREIGN: [(&[u8], &str); 6] = [
            (b"\x7fELF", "an executable"),
            (b"\x1f\x8b", "a gzip archive"),
            (b"\x28\xb5\x2f\xfd", "a zstd archive"),
            (b"\xff\xfe", "UTF-16 text"),
            (b"\xfe\xff", "UTF-16 text"),
            (b"version https://git-lfs", "a Git LFS pointer"),
        ];
        // Indexed profiles, and raw ones from 64-bit and 32-bit programs.
        const INSTRUMENTED: [&[u8]; 3] = [b"\xfflprofi\x81", b"\x81rforpl\xff", b"\x81Rforpl\xff"];

        if let Some(format) = binary::recognise(bytes)? {
            Ok(format)
        } else if gcc::recognise(bytes) {
            Ok(Self::Gcc)
        } else if INSTRUMENTED.iter().any(|magic| bytes.starts_with(magic)) {
            Err(ReadError::Instrumented)
        } else if bytes.starts_with(b"PERFILE2") {
            Err(ReadError::Recording)
        } else if let Some((_, kind)) = FOREIGN.iter().find(|(m, _)| bytes.starts_with(m)) {
            Err(ReadError::Foreign(kind))
        } else {
            text::recognise(bytes).map(|()| Self::Text)
        }
    }
}

/// What a file says about itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// Its format.
    pub format: Format,
    /// The flavour of the profile in it.
    pub flavour: Flavour,
    /// Names are stored as their [`guid`](crate::guid).
    pub md5: bool,
    /// Names may end in `.__uniq.N`, so that suffix must stay when matching them.
    pub unique_suffixes: bool,
    /// Functions without inlined callees are set apart, for ThinLTO back ends to skip.
    pub split: bool,
}

impl Header {
    fn plain(format: Format) -> Self {
        Self {
            format,
            flavour: Flavour::default(),
            md5: false,
            unique_suffixes: true,
            split: false,
        }
    }
}

/// Finds the format and flavour of a profile without parsing its functions.
pub fn identify(bytes: &[u8]) -> Result<Header, ReadError> {
    match Format::of(bytes)? {
        Format::Text => Ok(text::header(bytes)),
        Format::ExtBinary => binary::header(bytes),
        format => Ok(Header::plain(format)),
    }
}

/// How to write a profile. A [`Format`] converts into its default options.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// The format.
    pub format: Format,
    /// Extensible binary: compresses every section.
    pub compress: bool,
    /// Extensible binary: stores each name as its [`guid`](crate::guid). A profile that has only
    /// those is always stored so.
    pub md5: bool,
    /// Extensible binary and text: sets apart the functions that have no inlined callees.
    pub split: bool,
}

impl From<Format> for WriteOptions {
    fn from(format: Format) -> Self {
        Self {
            format,
            ..Self::default()
        }
    }
}

/// Is told of each large stretch of the input that a reader has finished with.
type Release<'a> = &'a (dyn Fn(&[u8]) + Sync);

impl Profile {
    /// Reads a profile in any format, on the threads of the current rayon pool.
    pub fn read(bytes: &[u8]) -> Result<Self, ReadError> {
        Self::read_releasing(bytes, &|_| ())
    }

    /// [`read`](Self::read), calling `release` with data that it is unlikely to look at again. Where
    /// that is part of `bytes`, the owner of a file mapping can give those pages back.
    pub fn read_releasing(bytes: &[u8], release: Release) -> Result<Self, ReadError> {
        match Format::of(bytes)? {
            Format::Text => text::read(bytes, release),
            Format::Binary => binary::read_raw(bytes, release).map_err(|error| *error),
            Format::ExtBinary => {
                binary::read_extensible(bytes, None, release).map_err(|error| *error)
            }
            Format::Gcc => gcc::read(bytes).map_err(|error| *error),
        }
    }

    /// Writes the profile. The same profile always gives the same bytes.
    pub fn write(&self, out: &mut dyn Write, options: &WriteOptions) -> Result<(), WriteError> {
        self.write_hottest(self.len(), out, options)
    }

    /// [`write`](Self::write), into memory.
    pub fn to_bytes(&self, options: &WriteOptions) -> Result<Vec<u8>, WriteError> {
        let mut bytes = Vec::new();
        self.write(&mut bytes, options)?;
        Ok(bytes)
    }

    /// Drops the coldest functions until the written profile takes at most `limit` bytes. If not
    /// even one fits, none is left.
    pub fn shrink_to_fit(&mut self, limit: u64, options: &WriteOptions) -> Result<(), WriteError> {
        let fits = |count| match self.write_hottest(count, &mut Allowance(limit), options) {
            Ok(()) => Ok(true),
            Err(WriteError::Io(_)) => Ok(false),
            Err(error) => Err(error),
        };
        if fits(self.len())? {
            return Ok(());
        }
        let (mut fitting, mut too_many) = (0, self.len());
        while too_many - fitting > 1 {
            let middle = fitting.midpoint(too_many);
            *(if fits(middle)? {
                &mut fitting
            } else {
                &mut too_many
            }) = middle;
        }
        let mut ranks = 0..;
        self.retain(|_, _| ranks.next() < Some(fitting));
        Ok(())
    }

    fn write_hottest(
        &self,
        count: usize,
        out: &mut dyn Write,
        options: &WriteOptions,
    ) -> Result<(), WriteError> {
        let records = &self.records[..count];
        match options.format {
            Format::Text => text::write(self, records, options, out),
            Format::Binary => binary::write_raw(self, records, out),
            Format::ExtBinary => binary::write_extensible(self, records, options, out),
            Format::Gcc => gcc::write(self, records, out),
        }
    }
}

/// A destination that takes this many bytes, and then fails.
struct Allowance(u64);

impl Write for Allowance {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self
            .0
            .checked_sub(bytes.len() as u64)
            .ok_or(io::ErrorKind::FileTooLarge)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The names that `records` use, in order of id.
fn used_names(profile: &Profile, records: &[Record]) -> Vec<Name> {
    let mut used = vec![false; profile.names.len()];
    for record in records {
        record.for_each_name(|name| used[name.index()] = true);
    }
    profile
        .names
        .iter()
        .filter(|name| used[name.index()])
        .collect()
}

/// Refuses a profile that needs more than lines, names and inlined calls.
fn require_plain(profile: &Profile, format: Format) -> Result<(), WriteError> {
    let extras = [
        (profile.flavour.contexts, "calling contexts"),
        (profile.flavour.probes, "pseudo probes"),
        (profile.flavour.pre_inlined, "inlining decisions"),
        (profile.names.has_md5(), "MD5 names"),
        (
            profile.records.iter().any(|r| !r.vtables.is_empty()),
            "virtual tables",
        ),
    ];
    match extras.iter().find(|(has, _)| *has) {
        Some((_, what)) => Err(unsupported(format, *what)),
        None => Ok(()),
    }
}

fn unsupported(format: Format, what: impl Into<String>) -> WriteError {
    WriteError::Unsupported {
        format,
        what: what.into(),
    }
}
