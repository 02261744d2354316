//! Files that must outlive the command that made them, named by their content.

use std::io::Write;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::Context;

/// `$REHEAT_CACHE`, or else `reheat` in the user's cache directory.
pub fn directory() -> anyhow::Result<PathBuf> {
    let variable = |name| {
        env::var_os(name)
            .filter(|it| !it.is_empty())
            .map(PathBuf::from)
    };
    let users = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let directory = variable("REHEAT_CACHE").or_else(|| Some(users()?.join("reheat")));
    let directory = directory.context("there is no home directory; set REHEAT_CACHE")?;
    Ok(std::path::absolute(directory)?)
}

/// The path of a file with `content`, whose hash must be part of `name`. Other processes see the
/// whole file or none.
pub fn store(name: &str, content: &[u8]) -> anyhow::Result<PathBuf> {
    let directory = directory()?;
    let path = directory.join(name);
    if fs::metadata(&path).is_ok_and(|file| file.len() == content.len() as u64) {
        return Ok(path);
    }
    let write = || {
        fs::create_dir_all(&directory)?;
        crate::output::write_with(&path, |out| Ok(out.write_all(content)?))
    };
    write()
        .context("cannot fill the cache; set REHEAT_CACHE to a directory that can be written")?;
    Ok(path)
}
