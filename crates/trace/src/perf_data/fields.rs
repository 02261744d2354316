//! Little-endian fields, read without trusting any length.

/// The unread rest of a record.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn bytes(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    pub fn words(&mut self, count: u64) -> Option<&'a [[u8; 8]]> {
        Some(self.bytes(count.checked_mul(8)?)?.as_chunks().0)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// The bytes up to a terminating zero.
    pub fn string(self) -> &'a [u8] {
        &self.0[..memchr::memchr(0, self.0).unwrap_or(self.0.len())]
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (first, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*first)
    }
}

/// The 64-bit field at a byte offset.
pub fn word_at(bytes: &[u8], offset: usize) -> Option<u64> {
    Fields(bytes.get(offset..)?).u64()
}

/// A `perf_event_header` and what follows it.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub kind: u32,
    pub misc: u16,
    pub body: &'a [u8],
}

/// A record claims to be smaller than its own header.
pub struct Undersized;

impl<'a> Record<'a> {
    pub const HEADER_SIZE: usize = 8;

    /// The record at the start of `bytes`, unless it is incomplete.
    pub fn first(bytes: &'a [u8]) -> Result<Option<Self>, Undersized> {
        let mut fields = Fields(bytes);
        let (Some(kind), Some(misc), Some(size)) = (fields.u32(), fields.u16(), fields.u16())
        else {
            return Ok(None);
        };
        let length = usize::from(size)
            .checked_sub(Self::HEADER_SIZE)
            .ok_or(Undersized)?;
        Ok(fields.0.get(..length).map(|body| Self { kind, misc, body }))
    }

    pub fn size(&self) -> usize {
        Self::HEADER_SIZE + self.body.len()
    }
}
