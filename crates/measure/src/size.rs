//! The size of a program's code.

use std::path::Path;
use std::{fs, io};

use object::{Object, ObjectSection, SectionKind};

/// The bytes in all executable sections of an ELF file.
pub fn text_bytes(path: &Path) -> io::Result<u64> {
    let cache = object::ReadCache::new(fs::File::open(path)?);
    let file = object::File::parse(&cache).map_err(io::Error::other)?;
    let text = file
        .sections()
        .filter(|section| section.kind() == SectionKind::Text);
    Ok(text.map(|section| section.size()).sum())
}
