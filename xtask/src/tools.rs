//! Finding the project and its executables.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The root of the checkout.
pub fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().expect("xtask is inside the checkout")
}

/// Cargo, at the root of the checkout.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root());
    cargo
}

/// Cargo's directory for this checkout's builds.
pub fn target_directory() -> Result<PathBuf> {
    let metadata = cargo_metadata::MetadataCommand::new()
        .current_dir(root())
        .no_deps()
        .exec()?;
    Ok(metadata.target_directory.into())
}

/// The `reheat` to measure: the one that `$REHEAT_EXE` names, or else a fresh release build.
pub fn reheat() -> Result<PathBuf> {
    if let Some(path) = std::env::var_os("REHEAT_EXE") {
        let found = Path::new(&path).canonicalize();
        return found.with_context(|| format!("REHEAT_EXE is {path:?}"));
    }
    run(cargo().args(["build", "--release", "--package", "reheat"]))?;
    Ok(target_directory()?.join("release/reheat"))
}

/// Runs `command` where the user can see it. It is an error if the command fails.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status();
    let status = status.with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(status.success(), "{command:?} failed ({status})");
    Ok(())
}

/// The program of `command`, then its arguments.
pub fn words(command: &Command) -> impl Iterator<Item = &OsStr> {
    std::iter::once(command.get_program()).chain(command.get_args())
}
