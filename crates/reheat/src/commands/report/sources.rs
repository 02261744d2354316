//! The source that a profile was recorded from.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use md5::{Digest, Md5};
use rayon::prelude::*;
use reheat_binary::{Binary, DebugFiles, Store};
use reheat_profile::Profile;
use reheat_report::{Origin, SourceText};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::evidence::modified;
use super::origins;
use crate::driver::account::{create_log_directory, log_directory};

/// The largest amalgamations have a tenth of this.
const MAX_FILE_BYTES: u64 = 100 << 20;

/// Where the functions of a profile are in the source, by the binaries that were recorded.
#[derive(Default, Serialize, Deserialize)]
pub struct SourceMap {
    files: Vec<File>,
    pub origins: Vec<Origin>,
}

#[derive(Serialize, Deserialize)]
struct File {
    path: String,
    md5: Option<[u8; 16]>,
    /// When the binary was linked. This stands in for a digest that the compiler did not write.
    built: SystemTime,
}

/// A directory of source that is not where the compiler saw it.
#[derive(Clone)]
pub struct Move {
    old: PathBuf,
    new: PathBuf,
}

impl Move {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (old, new) = text.split_once('=').ok_or("it has no `=`")?;
        let (old, new) = (old.into(), new.into());
        Ok(Self { old, new })
    }

    fn apply(&self, path: &Path) -> Option<PathBuf> {
        Some(self.new.join(path.strip_prefix(&self.old).ok()?))
    }
}

/// Saves the map beside a new profile, since the next build replaces the recorded `binaries`.
pub fn keep_sources(path: &Path, profile: &Profile, binaries: &[PathBuf]) {
    let keep = || {
        let map = serde_json::to_vec(&SourceMap::of(profile, binaries)?)?;
        create_log_directory(path)?;
        anyhow::Ok(fs::write(kept_path(path), map)?)
    };
    // The profile is good without it.
    let _ = keep();
}

pub fn kept_path(profile: &Path) -> PathBuf {
    log_directory(profile).join("sources.json")
}

impl SourceMap {
    pub fn of(profile: &Profile, binaries: &[PathBuf]) -> Result<Self> {
        let mut map = Self::default();
        for path in binaries {
            map.add(profile, path)?;
        }
        // Each program has its own `main`, and a profile of several adds them up.
        map.origins.sort_by(|a, b| a.symbol.cmp(&b.symbol));
        let place = |origin: &Origin| {
            (origin.declaration).map(|(file, line)| (&map.files[file].path, line))
        };
        map.origins.dedup_by(|other, kept| {
            let is_same = other.symbol == kept.symbol;
            if is_same {
                if place(other) != place(kept) {
                    kept.declaration = None;
                }
                kept.lines.append(&mut other.lines);
                kept.lines.sort_unstable();
            }
            is_same
        });
        Ok(map)
    }

    fn add(&mut self, profile: &Profile, path: &Path) -> Result<()> {
        let store = Store::default();
        let binary = Binary::open(&store, path, &DebugFiles::default())?;
        ensure!(
            binary.has_debug_info(),
            "{} has no debug info\nhelp: give the binary that was recorded, unstripped",
            path.display()
        );
        let (sources, mut origins) = origins::find(&binary, profile)?;
        ensure!(
            !origins.is_empty(),
            "{} has none of the profile's functions\nhelp: give the binary that was recorded",
            path.display()
        );

        let built = modified(path)?;
        let mut ids = FxHashMap::default();
        for (id, _) in origins.iter_mut().flat_map(|it| &mut it.declaration) {
            let file = &sources.files()[*id];
            *id = *ids.entry(*id).or_insert_with(|| {
                let (path, md5) = (file.path.to_string_lossy().into(), file.md5);
                self.files.push(File { path, md5, built });
                self.files.len() - 1
            });
        }
        self.origins.extend(origins);
        Ok(())
    }

    pub fn read_files(&self, moves: &[Move]) -> Vec<SourceText> {
        let read = |file: &File| SourceText {
            path: file.path.clone(),
            text: file.read(moves).map_err(String::from),
        };
        self.files.par_iter().map(read).collect()
    }
}

impl File {
    fn read(&self, moves: &[Move]) -> Result<String, &'static str> {
        let moved = moves.iter().find_map(|it| it.apply(self.path.as_ref()));
        let path = moved.as_deref().unwrap_or(self.path.as_ref());
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file);
        let metadata = metadata.ok_or("is not at hand; --source-prefix can say where it is")?;
        if metadata.len() > MAX_FILE_BYTES {
            return Err("is too large to show");
        }
        let bytes = fs::read(path).map_err(|_| "cannot be read")?;
        match self.md5 {
            Some(md5) if Md5::digest(&bytes)[..] != md5 => {
                Err("has changed since the recorded binary was built")
            }
            // The date of a copy says nothing, and the user has vouched for it.
            None if moved.is_none() && metadata.modified().is_ok_and(|it| it > self.built) => {
                Err("is newer than the recorded binary")
            }
            _ => Ok(String::from_utf8_lossy(&bytes).into()),
        }
    }
}
