//! What the last optimised build did, kept beside its profile for `reheat report`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::applied::log_files;

/// The directory with the account of the last build with `profile`. It is hidden, or cargo would
/// take it for a change to the package and run the build script again.
pub fn log_directory(profile: &Path) -> PathBuf {
    let name = profile.file_name().unwrap_or_default().display();
    profile.with_file_name(format!(".{name}.log"))
}

/// Makes that directory if it is not there, and keeps it out of git.
pub fn create_log_directory(profile: &Path) -> Result<PathBuf> {
    let directory = log_directory(profile);
    fs::create_dir_all(&directory)?;
    fs::write(directory.join(".gitignore"), "*\n")?;
    Ok(directory)
}

/// Replaces the account with the plugin's `logs`, and a list of the `binaries`.
pub fn keep_logs(profile: &Path, logs: &[PathBuf], binaries: &[PathBuf]) {
    let replace = || {
        let directory = create_log_directory(profile)?;
        for old in log_files(std::slice::from_ref(&directory))? {
            fs::remove_file(old)?;
        }
        for (index, file) in log_files(logs)?.iter().enumerate() {
            fs::copy(file, directory.join(format!("{index}.jsonl")))?;
        }
        write_summary(profile, &serde_json::json!({ "binaries": binaries }))
    };
    // The build is good without it, and a profile may well be in a read-only place.
    let _ = replace();
}

/// Adds what was measured.
pub fn keep_summary(profile: &Path, summary: &impl Serialize) {
    let _ = write_summary(profile, summary);
}

fn write_summary(profile: &Path, summary: &impl Serialize) -> Result<()> {
    let file = log_directory(profile).join("summary.json");
    Ok(fs::write(file, serde_json::to_vec_pretty(summary)?)?)
}
