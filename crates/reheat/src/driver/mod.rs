//! The loop of building, recording, rebuilding and comparing, as far as all build systems share it.

pub mod account;
pub mod applied;
pub mod compare;
mod interrupt;
pub mod native;
pub mod train;

use std::path::Path;
use std::process::Command;
use std::{env, fmt};

/// The name of the profile, unless the user gives one.
pub const DEFAULT_PROFILE: &str = "reheat.prof";

/// Says what happens next, lined up with cargo's messages.
pub fn announce(verb: &str, object: impl fmt::Display) {
    eprintln!("{verb:>12} {object}");
}

/// A command line that the user wrote for the shell.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// `path` for a message: relative if it is under the current directory.
pub fn shown(path: &Path) -> impl fmt::Display {
    let relative = env::current_dir()
        .ok()
        .and_then(|here| path.strip_prefix(here).ok());
    relative.unwrap_or(path).display()
}
