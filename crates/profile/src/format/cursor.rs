//! Checked reading of binary data.

use crate::{Location, Name, Problem, ReadError};

/// A position in a stretch of a file, or of a section that has been inflated.
#[derive(Clone)]
pub struct Cursor<'a> {
    rest: &'a [u8],
    /// The offset in the file of the end of `rest`, or of the start of the compressed section.
    anchor: usize,
    inflated: bool,
}

/// Boxed, so that results on the hot path fit in registers.
pub type Result<T> = std::result::Result<T, Box<ReadError>>;

impl<'a> Cursor<'a> {
    /// A cursor over bytes that start at `offset` in the file.
    pub fn new(bytes: &'a [u8], offset: usize) -> Self {
        Self {
            rest: bytes,
            anchor: offset + bytes.len(),
            inflated: false,
        }
    }

    /// A cursor over the content of the compressed section at `offset`.
    pub fn inflated(bytes: &'a [u8], offset: usize) -> Self {
        Self {
            rest: bytes,
            anchor: offset,
            inflated: true,
        }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    #[cold]
    pub fn error(&self, problem: Problem) -> Box<ReadError> {
        let offset = self.anchor - if self.inflated { 0 } else { self.rest.len() };
        Box::new(ReadError::Binary { offset, problem })
    }

    /// The error for data that should go on past the end.
    #[cold]
    pub fn truncated(&self) -> Box<ReadError> {
        Box::new(ReadError::Binary {
            offset: self.anchor,
            problem: Problem::Truncated,
        })
    }

    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(|| self.truncated())
    }

    /// Takes the next `len` bytes as a cursor of their own.
    pub fn split(&mut self, len: usize) -> Result<Self> {
        let rest = self.take(len)?;
        let after = if self.inflated { 0 } else { self.rest.len() };
        Ok(Self {
            rest,
            anchor: self.anchor - after,
            inflated: self.inflated,
        })
    }

    pub fn fixed_u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn fixed_u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (array, rest) = self
            .rest
            .split_first_chunk()
            .ok_or_else(|| self.truncated())?;
        self.rest = rest;
        Ok(*array)
    }

    /// Reads an unsigned LEB128 number.
    #[inline(always)]
    pub fn number(&mut self) -> Result<u64> {
        match *self.rest {
            [low @ ..0x80, ref rest @ ..] => {
                self.rest = rest;
                Ok(low.into())
            }
            [low, high @ ..0x80, ref rest @ ..] => {
                self.rest = rest;
                Ok(u64::from(low & 0x7f) | u64::from(high) << 7)
            }
            _ => self.long_number(),
        }
    }

    fn long_number(&mut self) -> Result<u64> {
        let mut value = 0;
        for (index, &byte) in self.rest.iter().enumerate() {
            if index == 9 && byte > 1 {
                return Err(self.error(Problem::LargeNumber));
            }
            value |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                self.rest = &self.rest[index + 1..];
                return Ok(value);
            }
        }
        Err(self.truncated())
    }

    #[inline(always)]
    pub fn number_u32(&mut self) -> Result<u32> {
        u32::try_from(self.number()?).map_err(|_| self.error(Problem::LargeNumber))
    }

    /// Reads the length of a list. Each item takes a byte or more, which bounds what is allocated.
    #[inline(always)]
    pub fn length(&mut self) -> Result<usize> {
        match usize::try_from(self.number()?) {
            Ok(length) if length <= self.rest.len() => Ok(length),
            _ => Err(self.truncated()),
        }
    }

    /// Reads an index into a table of `len` items.
    #[inline(always)]
    pub fn index(&mut self, len: usize) -> Result<usize> {
        match usize::try_from(self.number()?) {
            Ok(index) if index < len => Ok(index),
            _ => Err(self.error(Problem::BadIndex)),
        }
    }

    /// Reads an index into a name table of `len` names.
    #[inline(always)]
    pub fn name(&mut self, len: usize) -> Result<Name> {
        Ok(Name(self.index(len)? as u32))
    }

    #[inline(always)]
    pub fn location(&mut self) -> Result<Location> {
        let line = self.number()?;
        if line > u64::from(Location::MAX_LINE) {
            return Err(self.error(Problem::LargeLine));
        }
        Ok(Location::new(line as u32, self.number_u32()?))
    }
}
