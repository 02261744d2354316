//! A private copy-on-write view of another process's memory, fetched as it is needed.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::op::{Halt, mask};

/// Memory is fetched in aligned chunks of this many bytes.
pub const CHUNK: usize = 2048;
const CACHE_LINE: usize = 64;
const RECENT: usize = 256;
const NOWHERE: u64 = u64::MAX;

/// Where the memory comes from.
pub trait Source {
    /// Fills all of `buffer` from `address`, or returns false.
    fn read(&self, address: u64, buffer: &mut [u8]) -> bool;

    /// Fills `buffer` with several ranges, one after the other.
    fn gather(&self, ranges: &[Range<u64>], mut buffer: &mut [u8]) -> bool {
        ranges.iter().all(|range| {
            let part = buffer.split_off_mut(..(range.end - range.start) as usize);
            part.is_some_and(|part| self.read(range.start, part))
        })
    }
}

struct Chunk {
    /// Whether instructions were taken from it, which a store would put out of date.
    holds_code: bool,
    /// A bit for each cache line that was read or written as data.
    touched: u64,
    bytes: [u8; CHUNK],
}

pub struct Memory {
    source: Box<dyn Source>,
    /// The first `places.len()` are in use. The rest are kept to save allocations.
    chunks: Vec<Chunk>,
    places: FxHashMap<u64, usize>,
    /// A direct-mapped cache of `places`.
    recent: [(u64, usize); RECENT],
    changes: u64,
    lines_touched: u64,
}

impl Memory {
    pub fn new(source: impl Source + 'static) -> Self {
        Self {
            source: Box::new(source),
            chunks: Vec::new(),
            places: FxHashMap::default(),
            recent: [(NOWHERE, 0); RECENT],
            changes: 0,
            lines_touched: 0,
        }
    }

    /// Forgets all that was fetched and stored.
    pub fn reset(&mut self, source: impl Source + 'static) {
        self.source = Box::new(source);
        self.places.clear();
        self.lines_touched = 0;
        self.recent.fill((NOWHERE, 0));
    }

    /// A count that grows whenever a store may have changed a byte.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    /// In how many cache lines an access has begun.
    pub fn lines_touched(&self) -> u64 {
        self.lines_touched
    }

    /// Reads a number of `size` bytes, at most eight.
    #[inline(always)]
    pub fn load(&mut self, address: u64, size: u8) -> Result<u64, Halt> {
        let (chunk, offset) = self.touch(address)?;
        let mut word = [0; 8];
        match self.chunks[chunk].bytes[offset..].first_chunk() {
            Some(bytes) => word = *bytes,
            None => self.read(address, &mut word[..size.into()])?,
        }
        Ok(u64::from_le_bytes(word) & mask(size))
    }

    /// Writes the low `size` bytes of `value`.
    #[inline(always)]
    pub fn store(&mut self, address: u64, size: u8, value: u64) -> Result<(), Halt> {
        let (chunk, offset) = self.touch(address)?;
        let chunk = &mut self.chunks[chunk];
        match chunk.bytes[offset..].first_chunk_mut() {
            Some(word) if !chunk.holds_code => {
                let old = u64::from_le_bytes(*word);
                let new = old & !mask(size) | value & mask(size);
                self.changes += u64::from(old != new);
                *word = new.to_le_bytes();
                Ok(())
            }
            _ => self.write(address, &value.to_le_bytes()[..size.into()]),
        }
    }

    pub fn read(&mut self, mut address: u64, mut buffer: &mut [u8]) -> Result<(), Halt> {
        while !buffer.is_empty() {
            let (chunk, offset) = self.touch(address)?;
            let (part, rest) = buffer.split_at_mut(buffer.len().min(CHUNK - offset));
            part.copy_from_slice(&self.chunks[chunk].bytes[offset..][..part.len()]);
            address = address.wrapping_add(part.len() as u64);
            buffer = rest;
        }
        Ok(())
    }

    pub fn write(&mut self, mut address: u64, mut bytes: &[u8]) -> Result<(), Halt> {
        self.changes += 1;
        while !bytes.is_empty() {
            let (chunk, offset) = self.touch(address)?;
            let chunk = &mut self.chunks[chunk];
            if chunk.holds_code {
                return Err(Halt::Fault);
            }
            let (part, rest) = bytes.split_at(bytes.len().min(CHUNK - offset));
            chunk.bytes[offset..][..part.len()].copy_from_slice(part);
            address = address.wrapping_add(part.len() as u64);
            bytes = rest;
        }
        Ok(())
    }

    /// The bytes from `address` to the end of its chunk, which from now on refuses stores.
    pub fn code(&mut self, address: u64) -> Option<&[u8]> {
        let (chunk, offset) = self.locate(address).ok()?;
        let chunk = &mut self.chunks[chunk];
        chunk.holds_code = true;
        Some(&chunk.bytes[offset..])
    }

    #[inline(always)]
    fn touch(&mut self, address: u64) -> Result<(usize, usize), Halt> {
        let (chunk, offset) = self.locate(address)?;
        let (touched, line) = (&mut self.chunks[chunk].touched, offset / CACHE_LINE);
        self.lines_touched += !*touched >> line & 1;
        *touched |= 1 << line;
        Ok((chunk, offset))
    }

    #[inline(always)]
    fn locate(&mut self, address: u64) -> Result<(usize, usize), Halt> {
        let number = address / CHUNK as u64;
        let (cached, mut chunk) = self.recent[number as usize % RECENT];
        if cached != number {
            chunk = self.fetch(number)?;
        }
        Ok((chunk, address as usize % CHUNK))
    }

    #[cold]
    fn fetch(&mut self, number: u64) -> Result<usize, Halt> {
        let fresh = self.places.len();
        let place = self.places.get(&number).copied().unwrap_or(fresh);
        if place == fresh {
            if fresh == self.chunks.len() {
                self.chunks.push(Chunk {
                    bytes: [0; CHUNK],
                    holds_code: false,
                    touched: 0,
                });
            }
            let chunk = &mut self.chunks[fresh];
            (chunk.holds_code, chunk.touched) = (false, 0);
            if !self.source.read(number * CHUNK as u64, &mut chunk.bytes) {
                return Err(Halt::Fault);
            }
            self.places.insert(number, fresh);
        }
        self.recent[number as usize % RECENT] = (number, place);
        Ok(place)
    }
}
