//! Driving the build of a C or C++ project, whatever runs it.

mod hooks;
mod swap;
mod tree;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, io};

use anyhow::{Context, Result, ensure};
use reheat_profile::Format;

use super::applied::{self, Applied};
use super::compare::{self, Pair, Summary, Variant, text_bytes};
use super::{account, announce, interrupt, shell, train};
use crate::compiler::tuning::{Locations, Tuning};
use crate::compiler::{Build, LLVM_VERSION, clang};
use hooks::{Addition, Compiler, Hooks};
use swap::Snapshot;

/// A project, and its binaries as the user's own build makes them.
pub struct Project<'a> {
    builder: Builder<'a>,
    tuning: &'a Tuning,
    compiler: Compiler,
    plain: Snapshot,
}

struct Builder<'a> {
    command: &'a str,
    /// The directories that the build writes to.
    roots: Vec<PathBuf>,
}

/// The outcome of a build with a profile.
pub struct Optimised {
    binaries: Vec<PathBuf>,
    applied: Option<Applied>,
    profile: PathBuf,
}

impl Builder<'_> {
    /// Builds everything again, and returns the binaries that were linked.
    fn run(&self, purpose: &str, addition: Addition) -> Result<(Vec<PathBuf>, Hooks)> {
        interrupt::check()?;
        announce("Building", purpose);
        let mut command = shell(self.command);
        command.stdin(Stdio::null()).stdout(io::stderr());
        let hooks = Hooks::attach(&mut command, &addition)?;
        let binaries = tree::rebuild(&self.roots, || {
            let status = command.status().context("cannot run /bin/sh")?;
            interrupt::check()?;
            ensure!(
                status.success(),
                "the build failed ({status}): {}",
                self.command
            );
            Ok(())
        })?;
        Ok((binaries, hooks))
    }
}

impl<'a> Project<'a> {
    /// Runs the build as it is, to learn its compiler and to have something to compare with.
    pub fn build_plain(
        command: &'a str,
        build_dirs: &[PathBuf],
        tuning: &'a Tuning,
    ) -> Result<Self> {
        interrupt::defer()?;
        let mut roots = vec![env::current_dir()?];
        for directory in build_dirs {
            roots.push(
                directory
                    .canonicalize()
                    .or_else(|_| std::path::absolute(directory))?,
            );
        }
        let builder = Builder { command, roots };
        let (binaries, hooks) = builder.run("as it is", Addition::Nothing)?;
        let here = builder.roots[0].display();
        let place = format!("if the build writes outside {here}, name that place with --build-dir");
        let compiler = hooks.compiler()?.with_context(|| {
            format!(
                "the build ran neither clang nor GCC\nhelp: {place}; if it does not go by file \
                 dates, make it clean first; for Rust, use `cargo reheat optimize`"
            )
        })?;
        ensure!(
            !binaries.is_empty(),
            "the build linked no program or shared library\nhelp: {place}"
        );
        let plain = Snapshot::take(&binaries)?;
        Ok(Project {
            builder,
            tuning,
            compiler,
            plain,
        })
    }

    /// Builds for recording and writes the profile. Returns the binaries that it covers.
    pub fn train(&self, workload: &str, profile: &Path) -> Result<Vec<PathBuf>> {
        let addition = match self.compiler {
            Compiler::Clang { major } => Addition::Clang {
                config: clang::config_file(&Build::new(self.tuning, None, major)?, major)?,
                keep_symbols: true,
            },
            Compiler::Gcc => {
                let is_by_lines = self.tuning.locations == Locations::Lines;
                ensure!(is_by_lines, "GCC knows only `--locations lines`");
                Addition::GccDebugInfo
            }
        };
        let (binaries, _) = self.builder.run("for recording", addition)?;
        train::train(
            vec![train::detached(shell(workload))],
            &binaries,
            self.tuning.locations,
            profile,
        )
    }

    pub fn build_with(&self, profile: &Path) -> Result<Optimised> {
        let purpose = "with the profile";
        let scratch = tempfile::tempdir()?;
        let (binaries, applied) = match self.compiler {
            Compiler::Clang { major } => {
                let mut build = Build::new(self.tuning, Some(profile), major)?;
                build.settings.log = Some(scratch.path().into());
                let config = clang::config_file(&build, major)?;
                let addition = Addition::Clang {
                    config,
                    keep_symbols: false,
                };
                let (binaries, _) = self.builder.run(purpose, addition)?;
                (binaries, applied::report(&build, &[scratch.path().into()])?)
            }
            Compiler::Gcc => {
                eprintln!(
                    "note: using GCC's own loader; for reheat's, build with clang-{LLVM_VERSION}"
                );
                let converted = scratch.path().join("profile.afdo");
                let samples = crate::input::read_profile(profile)?;
                crate::output::write_profile(&converted, &samples, &Format::Gcc.into())?;
                let (binaries, _) = self.builder.run(purpose, Addition::GccProfile(converted))?;
                applied::report_unknown();
                (binaries, None)
            }
        };
        account::keep_logs(profile, &[scratch.path().into()], &binaries);
        Ok(Optimised {
            binaries,
            applied,
            profile: std::path::absolute(profile)?,
        })
    }

    /// Times `workload` on both builds, and leaves the optimised one in place. The summary is about
    /// the `trained` binaries if they are known, and otherwise about all.
    pub fn compare(
        &self,
        optimised: Optimised,
        trained: Option<Vec<PathBuf>>,
        workload: &str,
        options: &compare::Options,
    ) -> Result<Summary> {
        let Optimised {
            mut binaries,
            applied,
            profile,
        } = optimised;
        binaries.retain(|binary| self.plain.has(binary));
        ensure!(
            !binaries.is_empty(),
            "the build with the profile linked none of the same binaries"
        );
        let optimised = Snapshot::take(&binaries)?;
        let time = options.time(|variant| {
            let snapshot = if variant == Variant::Plain {
                &self.plain
            } else {
                &optimised
            };
            snapshot.restore(&binaries)?;
            Ok(vec![shell(options.measure.as_deref().unwrap_or(workload))])
        });
        optimised.restore(&binaries)?;

        binaries.retain(|binary| {
            trained
                .as_ref()
                .is_none_or(|trained| trained.contains(binary))
        });
        let text_bytes = Pair {
            plain: text_bytes(&self.plain.copies_of(&binaries))?,
            optimised: text_bytes(&binaries)?,
        };
        Ok(Summary {
            time: time?,
            text_bytes,
            applied,
            binaries,
            profile,
        })
    }
}
