//! Building C and C++ programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{fs, thread};

use anyhow::Result;

use crate::cache::sorted_entries;
use crate::{Key, Language, Package, output};

#[derive(Clone, Copy)]
pub struct Recipe {
    pub language: Language,
    pub package: Package,
    /// Directories of the package. All their source files are compiled.
    pub sources: &'static [&'static str],
    /// But not those with one of these in their name.
    pub unwanted: &'static [&'static str],
    /// Directories of the package to find headers in.
    pub includes: &'static [&'static str],
    pub flags: &'static [&'static str],
}

/// What it takes to build a C or C++ program.
pub struct Sources {
    /// `clang-22` or `clang++-22`.
    pub compiler: &'static str,
    /// The files to compile, largest first.
    pub files: Vec<PathBuf>,
    /// For compiling: `-O2`, definitions and include paths.
    pub compile_flags: Vec<String>,
    /// For linking, after the objects.
    pub link_flags: Vec<String>,
}

impl Recipe {
    pub fn sources(self, driver: &Path) -> Result<Sources> {
        let package = self.package.directory()?;
        let (compiler, extensions): (_, &[&str]) = match self.language {
            Language::Cxx => ("clang++-22", &[".cpp", ".cc"]),
            _ => ("clang-22", &[".c"]),
        };
        let mut files = sorted_entries(driver)?;
        for directory in self.sources {
            files.extend(sorted_entries(&package.join(directory))?);
        }
        files.retain(|file| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            extensions.iter().any(|it| name.ends_with(it))
                && !self.unwanted.iter().any(|it| name.contains(it))
        });
        files.sort_by_cached_key(|file| std::cmp::Reverse(file.metadata().map_or(0, |m| m.len())));

        let flags = ["-O2", "-w"]
            .iter()
            .chain(self.flags)
            .map(|flag| flag.to_string());
        let include = |directory| format!("-I{}", package.join(directory).display());
        Ok(Sources {
            compiler,
            files,
            compile_flags: flags.chain(self.includes.iter().map(include)).collect(),
            link_flags: ["-O2", "-fuse-ld=lld", "-lm"].map(String::from).into(),
        })
    }
}

impl Sources {
    /// The compiler with the flags that `file` needs. The caller adds `-c`, `-o` and so on.
    pub fn compile(&self, file: &Path) -> Command {
        let mut command = Command::new(self.compiler);
        command.args(&self.compile_flags).arg(file);
        command
    }

    pub(crate) fn build(&self, name: &str, flags: &[&OsStr]) -> Result<PathBuf> {
        let key = Key::new(name).text(output(Command::new(self.compiler).arg("--version"))?);
        // The paths of the sources hold the version of the package and the hash of the driver.
        let key = self.files.iter().fold(key, Key::text);
        let key = key
            .flags(&self.compile_flags)?
            .flags(&self.link_flags)?
            .flags(flags)?;
        let directory = key.directory(|directory| {
            let objects = self.compile_all(flags, directory)?;
            let mut link = Command::new(self.compiler);
            link.args(&objects).args(&self.link_flags).args(flags);
            output(link.arg("-o").arg(directory.join(name)))?;
            Ok(objects.iter().try_for_each(fs::remove_file)?)
        })?;
        Ok(directory.join(name))
    }

    /// Uses plain threads: a caller on a work-stealing pool could steal a job that waits for the
    /// very lock that it holds.
    fn compile_all(&self, flags: &[&OsStr], directory: &Path) -> Result<Vec<PathBuf>> {
        let object = |index| directory.join(format!("{index}.o"));
        let objects: Vec<PathBuf> = (0..self.files.len()).map(object).collect();
        let jobs = Mutex::new(self.files.iter().zip(&objects));
        let next_job = || jobs.lock().expect("taking a job cannot panic").next();
        let work = || {
            while let Some((file, object)) = next_job() {
                output(
                    self.compile(file)
                        .args(flags)
                        .args(["-c", "-o"])
                        .arg(object),
                )?;
            }
            anyhow::Ok(())
        };
        let cores = thread::available_parallelism()?.get();
        thread::scope(|scope| {
            let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().expect("a worker panicked"))
        })?;
        Ok(objects)
    }
}
