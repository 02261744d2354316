//! Putting either build's binaries where the user's commands expect them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempDir};

use super::tree;

/// Copies of the binaries of one build.
pub struct Snapshot {
    _directory: TempDir,
    /// The copy of each binary.
    copies: BTreeMap<PathBuf, PathBuf>,
}

impl Snapshot {
    pub fn take(binaries: &[PathBuf]) -> Result<Snapshot> {
        let directory = tempfile::tempdir()?;
        let mut copies = BTreeMap::new();
        for (index, binary) in binaries.iter().enumerate() {
            let copy = directory.path().join(index.to_string());
            fs::copy(binary, &copy).with_context(|| format!("cannot copy {}", binary.display()))?;
            copies.insert(binary.clone(), copy);
        }
        Ok(Snapshot {
            _directory: directory,
            copies,
        })
    }

    pub fn has(&self, binary: &Path) -> bool {
        self.copies.contains_key(binary)
    }

    /// The copies of `binaries`, which it must have.
    pub fn copies_of(&self, binaries: &[PathBuf]) -> Vec<PathBuf> {
        binaries
            .iter()
            .map(|binary| self.copies[binary].clone())
            .collect()
    }

    /// Replaces `binaries` with its copies.
    pub fn restore(&self, binaries: &[PathBuf]) -> Result<()> {
        for binary in binaries {
            replace(binary, &self.copies[binary])
                .with_context(|| format!("cannot replace {}", binary.display()))?;
        }
        Ok(())
    }
}

/// Keeps the date, or a workload such as `make check` would link again.
fn replace(binary: &Path, copy: &Path) -> Result<()> {
    let modified: SystemTime = binary.metadata()?.modified()?;
    let directory = binary.parent().context("it is in no directory")?;
    let new = NamedTempFile::new_in(directory)?.into_temp_path();
    fs::copy(copy, &new)?;
    tree::set_modified(&new, modified)?;
    Ok(new.persist(binary)?)
}
