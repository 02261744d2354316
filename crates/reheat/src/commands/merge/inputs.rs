//! The files to merge, and their weights.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::input::read_list;

#[derive(clap::Args)]
pub struct Inputs {
    /// Profiles, directories of profiles, or `-` for standard input
    #[arg(value_name = "PROFILE", required_unless_present_any = ["weighted_input", "input_files"])]
    profiles: Vec<PathBuf>,

    /// An input whose counts are multiplied by a whole number
    #[arg(long, value_name = "WEIGHT,PROFILE")]
    weighted_input: Vec<PathBuf>,

    /// A file that lists inputs, each on a line as PROFILE or WEIGHT,PROFILE
    #[arg(short = 'f', long, value_name = "FILE")]
    input_files: Vec<PathBuf>,
}

pub struct Source {
    pub path: PathBuf,
    pub weight: u64,
    /// Unknown for a pipe.
    pub bytes: Option<u64>,
}

impl Inputs {
    pub fn list(&self) -> anyhow::Result<Vec<Source>> {
        let mut sources = Vec::new();
        for path in &self.profiles {
            add(&mut sources, path, 1)?;
        }
        for entry in &self.weighted_input {
            let (weight, path) =
                weighted(entry).with_context(|| format!("--weighted-input={}", entry.display()))?;
            add(&mut sources, &path, weight)?;
        }
        for list in &self.input_files {
            for (line, entry) in read_list(list)? {
                let entry = Path::new(&entry);
                // A path may hold a comma of its own.
                let plain = !entry.as_os_str().as_bytes().contains(&b',') || entry.exists();
                let entry = if plain {
                    Ok((1, entry.into()))
                } else {
                    weighted(entry)
                };
                let (weight, path) = entry.with_context(|| format!("{}:{line}", list.display()))?;
                add(&mut sources, &path, weight)?;
            }
        }
        ensure!(
            !sources.is_empty(),
            "the given lists and directories name no profile"
        );
        Ok(sources)
    }
}

fn weighted(entry: &Path) -> anyhow::Result<(u64, PathBuf)> {
    let mut parts = entry.as_os_str().as_bytes().splitn(2, |&byte| byte == b',');
    let weight = parts
        .next()
        .and_then(|weight| str::from_utf8(weight).ok()?.trim().parse().ok());
    let (weight, path) = (weight.filter(|&weight| weight > 0).zip(parts.next())).context(
        "expected WEIGHT,PROFILE with a whole weight of at least 1, as in `3,server.prof`",
    )?;
    let path = Path::new(OsStr::from_bytes(path.trim_ascii_start()));
    // The shell expands `~` only at the start of a word.
    Ok(match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => (weight, home.join(rest)),
        _ => (weight, path.into()),
    })
}

/// Adds a file, or every file beneath a directory. A missing file fails later, when it is read.
fn add(sources: &mut Vec<Source>, path: &Path, weight: u64) -> anyhow::Result<()> {
    let metadata = fs::metadata(path).ok().filter(|_| path != "-");
    if !metadata.as_ref().is_some_and(fs::Metadata::is_dir) {
        sources.push(Source {
            path: path.into(),
            weight,
            bytes: metadata
                .filter(fs::Metadata::is_file)
                .map(|file| file.len()),
        });
        return Ok(());
    }
    let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.with_context(|| format!("cannot read {}", path.display()))?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        // Hidden files include unfinished outputs, and a link to a directory could form a loop.
        let hidden = entry.file_name().as_bytes().starts_with(b".");
        if !hidden && (entry.file_type()?.is_dir() || entry.path().is_file()) {
            add(sources, &entry.path(), weight)?;
        }
    }
    Ok(())
}
