//! Building Rust programs.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::{Key, Package, cache, output};

pub fn build(name: &str, package: &Path, flags: &[&OsStr]) -> Result<PathBuf> {
    let rustc = output(Command::new("rustc").arg("-vV"))?;
    let key = Key::new(name).text(&rustc).text(package).flags(flags)?;
    let compile = |target: &Path, directory: &Path| {
        // Naming the target keeps the flags away from build scripts and macros, which are kept.
        let mut cargo = Command::new("cargo");
        cargo.args(["build", "--release", "--locked", "--target", "host-tuple"]);
        cargo.current_dir(package).env("CARGO_TARGET_DIR", target);
        output(cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join(OsStr::new("\x1f"))))?;

        let host = output(Command::new("rustc").arg("--print=host-tuple"))?;
        let built = target.join(host.trim());
        fs::copy(built.join("release").join(name), directory.join(name))?;
        Ok(fs::remove_dir_all(built)?)
    };
    let directory = key.directory(|directory| {
        (Key::new("target").text(package)).borrow(|target| compile(target, directory))
    })?;
    Ok(directory.join(name))
}

/// A copy of the package at `original` in which every crate has another version, itself included.
pub fn downgraded(key: Key, original: &Path, versions: &[Package]) -> Result<PathBuf> {
    let key = versions.iter().fold(key, |key, package| {
        key.text(package.name).text(package.version)
    });
    key.directory(|copy| {
        cache::copy_tree(original, copy)?;
        let manifest = copy.join("Cargo.toml");
        fs::write(
            &manifest,
            fs::read_to_string(&manifest)?.replacen("0.1.0", "0.0.1", 1),
        )?;
        for Package { name, version } in versions {
            output(
                Command::new("cargo")
                    .args(["update", name, "--precise", version])
                    .current_dir(copy),
            )?;
        }
        Ok(())
    })
}
