//! Directories that are made once, and found again by a hash of what went into them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use md5::{Digest, Md5};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

/// The file that marks a directory as filled, and says how many CPU seconds that took.
const COMPLETE: &str = ".cpu-seconds";

/// Everything that a cached directory depends on.
#[derive(Clone)]
pub struct Key {
    label: String,
    hash: Md5,
}

impl Key {
    /// `label` starts the name of the directory.
    pub fn new(label: impl Into<String>) -> Key {
        let label = label.into();
        Key {
            label,
            hash: Md5::new(),
        }
    }

    /// Depends on `text`.
    pub fn text(self, text: impl AsRef<OsStr>) -> Key {
        self.bytes(text.as_ref().as_encoded_bytes())
    }

    /// Depends on the content of a file, or on all the files in a directory.
    pub fn content(mut self, path: &Path) -> Result<Key> {
        if !path.is_dir() {
            let bytes = fs::read(path).with_context(|| format!("cannot read {path:?}"))?;
            return Ok(self.bytes(&bytes));
        }
        for entry in sorted_entries(path)? {
            self = self.text(entry.strip_prefix(path)?).content(&entry)?;
        }
        Ok(self)
    }

    /// Depends on `flags` and on the files that they name, also from inside a configuration file.
    pub fn flags<S: AsRef<OsStr>>(mut self, flags: &[S]) -> Result<Key> {
        for flag in flags {
            self = self.text(flag);
            let flag = flag.as_ref().to_string_lossy();
            let starts = flag.match_indices(['=', ',', '@']).map(|(at, _)| at + 1);
            let tails = [0]
                .into_iter()
                .chain(starts)
                .map(|start| Path::new(&flag[start..]));
            for file in tails.filter(|tail| tail.is_file()) {
                self = self.content(file)?;
                if flag.starts_with("--config") || flag.starts_with('@') {
                    let inner = shlex::split(&fs::read_to_string(file)?);
                    self =
                        self.flags(&inner.with_context(|| format!("bad quotes in {file:?}"))?)?;
                }
            }
        }
        Ok(self)
    }

    /// The directory for this key, which `fill` fills unless an earlier call did.
    ///
    /// Other threads and processes that want the same directory wait for it.
    pub fn directory(self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        self.borrow(|directory| {
            // It is filled in place, not renamed, because debug info records paths.
            let complete = directory.join(COMPLETE);
            if !complete.exists() {
                fs::remove_dir_all(directory)?;
                fs::create_dir(directory)?;
                let before = cpu_seconds_of_children()?;
                fill(directory)?;
                fs::write(complete, (cpu_seconds_of_children()? - before).to_string())?;
            }
            Ok(directory.to_owned())
        })
    }

    /// Lends the directory for this key, as the last borrower left it, to one caller at a time.
    pub fn borrow<T>(self, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let root = root()?;
        let name = format!("{}-{:.16x}", self.label, self.hash.finalize());
        let lock = File::create(root.join("locks").join(&name))?;
        lock.lock()?;
        let directory = root.join(name);
        fs::create_dir_all(&directory)?;
        work(&directory)
    }

    fn bytes(mut self, bytes: &[u8]) -> Key {
        self.hash.update(bytes.len().to_le_bytes());
        self.hash.update(bytes);
        self
    }
}

/// The CPU time of the commands that filled the cached directory which holds `file`.
pub fn cpu_seconds_to_make(file: &Path) -> Result<f64> {
    Ok(fs::read_to_string(file.with_file_name(COMPLETE))?.parse()?)
}

fn cpu_seconds_of_children() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

fn root() -> Result<PathBuf> {
    let root = match std::env::var_os("REHEAT_CORPUS") {
        Some(root) => PathBuf::from(root),
        None => crate::own_directory().join("../../target/corpus"),
    };
    fs::create_dir_all(root.join("locks")).with_context(|| format!("cannot create {root:?}"))?;
    Ok(root.canonicalize()?)
}

pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in sorted_entries(from)? {
        let copy = to.join(entry.strip_prefix(from)?);
        if entry.is_dir() {
            copy_tree(&entry, &copy)?;
        } else {
            fs::copy(&entry, &copy)?;
        }
    }
    Ok(())
}

pub fn sorted_entries(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory).with_context(|| format!("cannot list {directory:?}"))?;
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_named_in_a_configuration_file_is_part_of_the_key() -> Result<()> {
        let directory = tempfile::tempdir()?;
        let profile = directory.path().join("my profile");
        let config = directory.path().join("flags.cfg");
        fs::write(
            &config,
            format!("-O2\n\"-fprofile-sample-use={}\"\n", profile.display()),
        )?;
        let hash_with = |content: &str| {
            fs::write(&profile, content)?;
            let key = Key::new("test").flags(&[format!("--config={}", config.display())])?;
            anyhow::Ok(key.hash.finalize())
        };
        assert_eq!(hash_with("old")?, hash_with("old")?);
        assert_ne!(hash_with("old")?, hash_with("new")?);
        Ok(())
    }
}
