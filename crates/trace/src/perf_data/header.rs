//! What a perf.data holds around its records: event attributes before, build ids after.

use std::io::{self, Read, Seek, SeekFrom};

use super::events::{Events, build_id};
use super::fields::{Record, word_at};
use crate::{Error, read_more};

const MAGIC: &[u8] = b"PERFILE2";
const SWAPPED_MAGIC: &[u8] = b"2ELIFREP";
const PIPE_HEADER_SIZE: u64 = 16;
const FILE_HEADER_SIZE: u64 = 104;
const SECTION_SIZE: usize = 16;
const FEATURE_BUILD_ID: u32 = 2;

/// Far more than the attributes and ids of every event on every CPU, or the list of build ids.
const METADATA_LIMIT: u64 = 256 << 20;

/// Where the records are.
pub struct Extent {
    pub start: u64,
    /// Unknown in the pipe layout.
    pub end: Option<u64>,
}

#[derive(Clone, Copy)]
struct Section {
    offset: u64,
    size: u64,
}

impl Section {
    fn at(bytes: &[u8], offset: usize) -> Self {
        let word = |offset| word_at(bytes, offset).unwrap_or(0);
        Self {
            offset: word(offset),
            size: word(offset + 8),
        }
    }

    fn end(self) -> u64 {
        self.offset.saturating_add(self.size)
    }
}

/// Tells `events` what the header says, and leaves `input` at the first record.
pub fn read(input: &mut (impl Read + Seek), events: &mut Events) -> Result<Extent, Error> {
    let mut prefix = Vec::new();
    read_more(&mut *input, MAGIC.len() as u64, &mut prefix)?;
    match &prefix[..] {
        MAGIC => {}
        SWAPPED_MAGIC => return Err(Error::BigEndian),
        _ => return Err(Error::NotPerfData),
    }
    read_up_to(input, PIPE_HEADER_SIZE, &mut prefix)?;
    if word_at(&prefix, 8) == Some(PIPE_HEADER_SIZE) {
        return Ok(Extent {
            start: PIPE_HEADER_SIZE,
            end: None,
        });
    }

    read_up_to(input, FILE_HEADER_SIZE, &mut prefix)?;
    let attr_size = word_at(&prefix, 16).unwrap_or(0) as usize;
    let (attrs, data) = (Section::at(&prefix, 24), Section::at(&prefix, 40));
    let features = word_at(&prefix, 72).unwrap_or(0);
    if attr_size <= SECTION_SIZE || !(FILE_HEADER_SIZE..METADATA_LIMIT).contains(&data.offset) {
        return Err(Error::Damaged {
            offset: 0,
            problem: "the header is impossible",
        });
    }
    if data.size == 0 {
        return Err(Error::Unfinished);
    }
    read_up_to(input, data.offset, &mut prefix)?;

    let seekable = input.stream_position().is_ok();
    let mut file = File { input, prefix };
    for entry in file.section(attrs)?.chunks_exact(attr_size) {
        let (attr, ids) = entry.split_at(attr_size - SECTION_SIZE);
        let ids = file.section(Section::at(ids, 0))?;
        let too_short = Error::Damaged {
            offset: attrs.offset,
            problem: "an event is too short",
        };
        events.layouts.add(attr, &ids).ok_or(too_short)?;
    }
    if seekable {
        if features & (1 << FEATURE_BUILD_ID) != 0 {
            let index = (features & ((1 << FEATURE_BUILD_ID) - 1)).count_ones();
            let offset = data
                .end()
                .saturating_add(u64::from(index) * SECTION_SIZE as u64);
            let entry = file.section(Section {
                offset,
                size: SECTION_SIZE as u64,
            })?;
            add_build_ids(&file.section(Section::at(&entry, 0))?, events);
        }
        file.input.seek(SeekFrom::Start(data.offset))?;
    }
    Ok(Extent {
        start: data.offset,
        end: Some(data.end()),
    })
}

fn add_build_ids(mut table: &[u8], events: &mut Events) {
    while let Ok(Some(record)) = Record::first(table) {
        if let Some(module) = build_id(record) {
            events.history.identify(module);
        }
        table = &table[record.size()..];
    }
}

fn read_up_to(input: &mut impl Read, length: u64, buffer: &mut Vec<u8>) -> Result<(), Error> {
    read_more(input, length - buffer.len() as u64, buffer)?;
    match buffer.len() as u64 {
        offset if offset < length => Err(Error::Truncated { offset }),
        _ => Ok(()),
    }
}

/// Random access that needs no seek for what precedes the records.
struct File<'a, R> {
    input: &'a mut R,
    prefix: Vec<u8>,
}

impl<R: Read + Seek> File<'_, R> {
    fn section(&mut self, section: Section) -> Result<Vec<u8>, Error> {
        if let Some(bytes) = self
            .prefix
            .get(section.offset as usize..section.end() as usize)
        {
            return Ok(bytes.to_vec());
        }
        let length = self.input.seek(SeekFrom::End(0)).map_err(|error| {
            io::Error::new(
                error.kind(),
                "this perf.data must be read from a file, not a pipe",
            )
        })?;
        if section.end() > length {
            return Err(Error::Truncated { offset: length });
        }
        if section.size > METADATA_LIMIT {
            let problem = "a section is larger than 256 MiB";
            return Err(Error::Damaged {
                offset: section.offset,
                problem,
            });
        }
        let mut bytes = Vec::new();
        self.input.seek(SeekFrom::Start(section.offset))?;
        read_up_to(self.input, section.size, &mut bytes)?;
        Ok(bytes)
    }
}
