//! Sources from crates.io, by way of cargo.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::Key;

/// One version of a package.
#[derive(Clone, Copy)]
pub struct Package {
    pub name: &'static str,
    pub version: &'static str,
}

impl Package {
    /// Where cargo has unpacked it.
    pub fn directory(self) -> Result<PathBuf> {
        let Package { name, version } = self;
        let fetcher = Key::new(name).text(version).directory(|fetcher| {
            let manifest = format!(
                "[package]\nname = 'fetcher'\nedition = '2024'\n[lib]\npath = 'none.rs'\n\
                 [workspace]\n[dependencies]\n\
                 {name} = {{ version = '={version}', default-features = false }}\n"
            );
            fs::write(fetcher.join("Cargo.toml"), manifest)?;
            Ok(std::os::unix::fs::symlink(
                self.fetch(fetcher)?,
                fetcher.join("sources"),
            )?)
        })?;
        // Cargo deletes sources that it has not used for a while.
        let known = fetcher.join("sources").canonicalize();
        known.or_else(|_| self.fetch(&fetcher))
    }

    fn fetch(self, fetcher: &Path) -> Result<PathBuf> {
        let metadata = cargo_metadata::MetadataCommand::new()
            .current_dir(fetcher)
            .exec();
        let metadata = metadata.with_context(|| format!("cannot fetch {}", self.name))?;
        let package = metadata
            .packages
            .iter()
            .find(|package| *package.name == self.name);
        let directory = package.and_then(|package| package.manifest_path.parent());
        Ok(directory.context("cargo did not list the package")?.into())
    }
}
