//! A large profile is mapped, so that threads read it in place and need not hold all of it at once.

#![allow(unsafe_code)]

use memmap2::{Mmap, UncheckedAdvice};

pub struct Mapping(Mmap);

impl Mapping {
    pub fn new(file: &std::fs::File) -> std::io::Result<Self> {
        // SAFETY: like every compiler, we rely on nobody rewriting an input while we read it.
        // Our own commands replace files by renaming, which leaves a mapping as it was.
        unsafe { Mmap::map(file) }.map(Self)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Gives back the memory behind `part`, if that lies in the mapping.
    pub fn release(&self, part: &[u8]) {
        let offset = part.as_ptr().addr().wrapping_sub(self.0.as_ptr().addr());
        if offset
            .checked_add(part.len())
            .is_some_and(|end| end <= self.0.len())
        {
            // SAFETY: the mapping is read-only and backed by the file, so a page that is
            // touched again comes back unchanged. If the call fails, the pages just stay.
            _ = unsafe {
                self.0
                    .unchecked_advise_range(UncheckedAdvice::DontNeed, offset, part.len())
            };
        }
    }
}
