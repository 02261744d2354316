//! The file being written, which takes the place of the old one only when it is whole.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Error;

pub struct Output {
    /// As the user gave it.
    path: PathBuf,
    destination: PathBuf,
    partial: NamedTempFile,
}

impl Output {
    pub fn create(path: &Path) -> Result<Self, Error> {
        Self::open(path).map_err(|source| write_error(path, source))
    }

    fn open(path: &Path) -> io::Result<Self> {
        // Follow a link rather than replace it, and never replace a device.
        let destination = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        if fs::metadata(&destination).is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut prefix = destination.file_name().unwrap_or_default().to_owned();
        prefix.push(".");
        let partial = tempfile::Builder::new()
            .prefix(&prefix)
            .suffix(".partial")
            .tempfile_in(destination.parent().unwrap_or(&destination))?;
        Ok(Self {
            path: path.to_owned(),
            destination,
            partial,
        })
    }

    pub fn file(&self) -> &File {
        self.partial.as_file()
    }

    pub fn error(&self, source: io::Error) -> Error {
        write_error(&self.path, source)
    }

    pub fn keep(self) -> Result<(), Error> {
        // Some file systems report a full disk only now.
        self.file().sync_data().map_err(|error| self.error(error))?;
        match self.partial.persist(&self.destination) {
            Ok(_) => Ok(()),
            Err(failure) => Err(write_error(&self.path, failure.error)),
        }
    }

    pub fn partial_path(&self) -> &Path {
        self.partial.path()
    }
}

fn write_error(path: &Path, source: io::Error) -> Error {
    let path = path.to_owned();
    Error::Write { path, source }
}
