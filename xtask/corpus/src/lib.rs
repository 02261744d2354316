//! Real programs and their workloads, for tests and benchmarks.
//!
//! Their sources come from crates.io when first needed. Builds are cached in `$REHEAT_CORPUS`, or
//! else in `target/corpus`, which may be deleted at any time.
//!
//! ```no_run
//! use reheat_corpus::{LUA, Workload};
//!
//! let lua = LUA.build(&["-g"])?;
//! LUA.command(&lua, Workload::Train, 20)?.status()?;
//! # anyhow::Ok(())
//! ```

mod cache;
mod clang;
mod package;
mod programs;
mod rust;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

pub use cache::{Key, cpu_seconds_to_make};
pub use clang::Sources;
pub use programs::{ALL, LEVELDB, LOGS, LUA, LUAU, SQLITE, SQLPARSER, SYN, ZSTD};

use package::Package;

/// A program, with a workload to train on and another to test with.
#[derive(Clone, Copy)]
pub struct Program {
    /// Also the name of its executable.
    pub name: &'static str,
    recipe: Recipe,
    /// The same program, from releases about a year older.
    older: Option<Recipe>,
    train: Input,
    test: Input,
}

/// The language of a program, which decides what compiler gets its flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Built by `clang-22 -O2`.
    C,
    /// Built by `clang++-22 -O2`.
    Cxx,
    /// Built by `cargo build --release`.
    Rust,
}

/// Which of a program's two workloads to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    /// The one to take profiles from.
    Train,
    /// The one to time.
    Test,
}

#[derive(Clone, Copy)]
enum Recipe {
    Clang(clang::Recipe),
    /// A cargo package of ours, whose dependencies do the work. These replace the versions in its
    /// lock file, in order.
    Cargo(&'static [Package]),
}

/// The first argument of a program.
#[derive(Clone, Copy)]
enum Input {
    /// A file under `workloads/`.
    Ours(&'static str),
    /// A file or a directory of a package.
    Within(Package, &'static str),
}

impl Program {
    /// The program called `name`.
    pub fn named(name: &str) -> Result<&'static Program> {
        let found = ALL.into_iter().find(|program| program.name == name);
        found.with_context(|| {
            let names = ALL.map(|program| program.name).join(", ");
            format!("no program is called {name}; there are {names}")
        })
    }

    /// The program as it was about a year earlier, to take a stale profile from.
    pub fn older(&self) -> Result<Program> {
        let recipe = self
            .older
            .with_context(|| format!("no older release of {} is set up", self.name))?;
        Ok(Program { recipe, ..*self })
    }

    /// The language that it is written in.
    pub fn language(&self) -> Language {
        match self.recipe {
            Recipe::Clang(recipe) => recipe.language,
            Recipe::Cargo(_) => Language::Rust,
        }
    }

    /// The files of a C or C++ program, and the flags that they need.
    pub fn sources(&self) -> Result<Sources> {
        match self.recipe {
            Recipe::Clang(recipe) => recipe.sources(&self.driver()?),
            Recipe::Cargo(_) => bail!("{} is built by cargo", self.name),
        }
    }

    /// Our part of the program: a directory with its `main`, or its whole cargo package. This is a
    /// copy in the cache, so that executables do not depend on where the project is checked out.
    pub fn driver(&self) -> Result<PathBuf> {
        let original = own_directory().join("programs").join(self.name);
        let key = Key::new(format!("{}-driver", self.name)).content(&original)?;
        match self.recipe {
            Recipe::Cargo(versions @ [_, ..]) => rust::downgraded(key, &original, versions),
            _ => key.directory(|copy| cache::copy_tree(&original, copy)),
        }
    }

    /// Builds an optimised executable and returns its path.
    ///
    /// `flags` go to clang, both to compile and to link, or to rustc. The result is cached by the
    /// compiler, the sources, the flags and the content of the files that the flags name.
    pub fn build<S: AsRef<OsStr>>(&self, flags: &[S]) -> Result<PathBuf> {
        let flags: Vec<&OsStr> = flags.iter().map(AsRef::as_ref).collect();
        let built = match self.recipe {
            Recipe::Clang(_) => self.sources()?.build(self.name, &flags),
            Recipe::Cargo(_) => rust::build(self.name, &self.driver()?, &flags),
        };
        built.with_context(|| format!("cannot build {}", self.name))
    }

    /// The command that runs a workload on `executable`, a build of this program.
    ///
    /// A `scale` of 20 takes about a second. Its output is short, and depends only on the
    /// workload and the scale.
    pub fn command(&self, executable: &Path, workload: Workload, scale: u32) -> Result<Command> {
        let mut command = Command::new(executable);
        command.arg(self.input(workload)?).arg(scale.to_string());
        Ok(command)
    }

    /// The file or directory that a workload reads.
    pub fn input(&self, workload: Workload) -> Result<PathBuf> {
        let input = match workload {
            Workload::Train => self.train,
            Workload::Test => self.test,
        };
        Ok(match input {
            Input::Ours(file) => own_directory().join("workloads").join(file),
            Input::Within(package, path) => package.directory()?.join(path),
        })
    }
}

/// Runs `command` and returns its standard output. If it fails, the error holds what it said.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output();
    let output = output.with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(
        output.status.success(),
        "{command:?} failed ({})\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn own_directory() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
