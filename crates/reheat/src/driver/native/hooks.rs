//! Watching and changing the compilers of a build, through its environment alone.
//!
//! `CC` and `CFLAGS` reach neither a configured CMake or Meson tree nor a Makefile that sets them.
//! But clang's driver edits its own arguments as `CCC_OVERRIDE_OPTIONS` says, and GCC's looks for
//! its compiler proper in `COMPILER_PATH`.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, process};

use anyhow::{Context, Result, ensure};
use regex::Regex;
use tempfile::TempDir;

/// Stands in for GCC's `cc1` and `cc1plus`. It finds its files beside itself.
const GCC_HOOK: &str = r#"#!/bin/sh
here=${0%/*}
printf '%s\n' "$*" >> "$here/gcc.log"
if [ -e "$here/profile" ]; then set -- "$@" "-fauto-profile=$here/profile"; fi
if [ -e "$here/debug" ]; then set -- "$@" -g; fi
exec "$(COMPILER_PATH=$REHEAT_COMPILER_PATH "$COLLECT_GCC" -print-prog-name="${0##*/}")" "$@"
"#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compiler {
    Clang { major: u32 },
    Gcc,
}

/// What to add to the compilations of one build.
pub enum Addition {
    Nothing,
    /// A configuration file for clang. To record, symbols must also survive the link.
    Clang {
        config: PathBuf,
        keep_symbols: bool,
    },
    GccDebugInfo,
    GccProfile(PathBuf),
}

/// The files behind the environment of one build.
pub struct Hooks {
    directory: TempDir,
    _config: Option<File>,
}

impl Hooks {
    pub fn attach(build: &mut Command, addition: &Addition) -> Result<Hooks> {
        let directory = tempfile::tempdir()?;
        let here = directory.path();
        for name in ["cc1", "cc1plus"] {
            fs::write(here.join(name), GCC_HOOK)?;
            fs::set_permissions(here.join(name), fs::Permissions::from_mode(0o755))?;
        }
        let theirs = env::var_os("COMPILER_PATH");
        let search = [here.to_owned()]
            .into_iter()
            .chain(theirs.iter().flat_map(env::split_paths));
        build.env("COMPILER_PATH", env::join_paths(search)?);
        build.env("REHEAT_COMPILER_PATH", theirs.unwrap_or_default());
        build
            .env("CC_PRINT_OPTIONS", "1")
            .env("CC_PRINT_OPTIONS_FILE", here.join("clang.log"));
        // A compiler cache cannot see what we add, and would mix up the builds.
        build
            .env("CCACHE_DISABLE", "1")
            .env("SCCACHE_C_CUSTOM_CACHE_BUSTER", here);

        let mut open_config = None;
        match addition {
            Addition::Nothing => {}
            Addition::Clang {
                config,
                keep_symbols,
            } => {
                let config = open_config.insert(File::open(config)?);
                build.env("CCC_OVERRIDE_OPTIONS", clang_edits(config, *keep_symbols));
            }
            Addition::GccDebugInfo => fs::write(here.join("debug"), "")?,
            Addition::GccProfile(profile) => {
                std::os::unix::fs::symlink(profile, here.join("profile"))?
            }
        }
        Ok(Hooks {
            directory,
            _config: open_config,
        })
    }

    /// The compiler that did most of the build, if any ran. It is an error if none optimised anything.
    pub fn compiler(&self) -> Result<Option<Compiler>> {
        let log = |name| {
            let bytes = fs::read(self.directory.path().join(name)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let (clang, gcc) = (log("clang.log"), log("gcc.log"));
        let has_run = !clang.is_empty() || !gcc.is_empty();
        has_run.then(|| most_used(&clang, &gcc)).transpose()
    }
}

fn clang_edits(config: &File, keep_symbols: bool) -> String {
    // Edits are separated by spaces, and this path has none. `^` prepends, and `x` deletes.
    let config = format!("/proc/{}/fd/{}", process::id(), config.as_raw_fd());
    let deletions = if keep_symbols {
        "x-g0 x-s x-Wl,-s x-Wl,--strip-all"
    } else {
        "x-g0"
    };
    let theirs = env::var("CCC_OVERRIDE_OPTIONS").unwrap_or_default();
    format!(
        "# {} {deletions} ^{config} ^--config",
        theirs.trim_start_matches('#')
    )
}

/// Each log has the arguments of one job a line.
fn most_used(clang_log: &str, gcc_log: &str) -> Result<Compiler> {
    let optimises = Regex::new(r#"[ "]-O([1-9sz]|fast)?([ "]|$)"#)?;
    let optimised_jobs = |log: &str| log.lines().filter(|job| optimises.is_match(job)).count();
    let (clang_jobs, gcc_jobs) = (optimised_jobs(clang_log), optimised_jobs(gcc_log));
    ensure!(
        clang_jobs + gcc_jobs > 0,
        "the build does not optimise, so a profile would do nothing\n\
         help: add -O2, or configure with -DCMAKE_BUILD_TYPE=Release or --buildtype=release"
    );
    if gcc_jobs > clang_jobs {
        return Ok(Compiler::Gcc);
    }
    let version = Regex::new(r#""-resource-dir" "[^"]*/(\d+)[.\d]*""#)?;
    let majors = version
        .captures_iter(clang_log)
        .filter_map(|found| found[1].parse().ok());
    let major = majors.min().context("cannot tell the version of clang")?;
    Ok(Compiler::Clang { major })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_clang_is_known_by_its_resource_directory() {
        let job = r#" "/usr/bin/clang" "-cc1" "-resource-dir" "/usr/lib/clang/14.0.6" "-O2" "a.c""#;
        let probe = "-quiet conftest.c -o conftest.s";
        assert_eq!(
            most_used(job, probe).unwrap(),
            Compiler::Clang { major: 14 }
        );
    }
}
