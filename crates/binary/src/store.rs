//! The owner of all bytes that a binary borrows.

use std::fs::File;
use std::io;
use std::path::Path;

use memmap2::Mmap;

/// Keeps mapped files and inflated sections alive, so that names can be borrowed from them.
#[derive(Default)]
pub struct Store {
    files: boxcar::Vec<Mmap>,
    buffers: boxcar::Vec<Vec<u8>>,
}

impl Store {
    #[allow(unsafe_code)]
    pub(crate) fn map(&self, path: &Path) -> io::Result<&[u8]> {
        let file = File::open(path)?;
        if file.metadata()?.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        // SAFETY: the bytes change only if the file is rewritten in place while we run, and linkers
        // replace their output instead. Mapping lets us touch only the sampled part of a large file.
        let bytes = unsafe { Mmap::map(&file)? };
        Ok(&self.files[self.files.push(bytes)])
    }

    pub(crate) fn keep(&self, bytes: Vec<u8>) -> &[u8] {
        &self.buffers[self.buffers.push(bytes)]
    }
}
