//! Building a program as a row says. Every step is cached.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use reheat_corpus::{Key, Language, Program, Workload, output};

use super::row::{Method, Row};
use crate::tools;

pub struct Builder<'a> {
    pub program: &'a Program,
    pub reheat: &'a Path,
    pub train_scale: u32,
    /// Whether a profile outlives the `reheat` that made it.
    pub keep_profiles: bool,
}

impl Builder<'_> {
    pub fn build(&self, row: &Row) -> Result<PathBuf> {
        let is_rust = self.program.language() == Language::Rust;
        let mut flags = match row.method {
            Method::Plain => Vec::new(),
            Method::Instrumented => {
                let option = if is_rust { "-Cprofile" } else { "-fprofile" };
                let profile = self.instrumented_profile(option)?;
                vec![format!("{option}-use={}", profile.display())]
            }
            Method::Llvm | Method::Reheat if is_rust => return self.cargo_reheat_build(row),
            Method::Llvm => {
                let mut flags = self.reheat_flags(&row.train_flags.0, None)?;
                flags.push(format!(
                    "-fprofile-sample-use={}",
                    self.profile(row)?.display()
                ));
                flags
            }
            Method::Reheat => self.reheat_flags(&row.flags.0, Some(&self.profile(row)?))?,
        };
        flags.extend_from_slice(if is_rust {
            &row.rustflags.0
        } else {
            &row.cflags.0
        });
        self.program.build(&flags)
    }

    pub fn instrumented_profile(&self, option: &str) -> Result<PathBuf> {
        let executable = self.program.build(&[format!("{option}-generate")])?;
        let directory = self
            .training_key("counts")?
            .text(&executable)
            .directory(|directory| {
                let raw = directory.join("raw");
                output(self.training(&executable)?.env("LLVM_PROFILE_FILE", &raw))?;
                let mut merge = Command::new("llvm-profdata-22");
                output(
                    merge
                        .arg("merge")
                        .arg(raw)
                        .arg("-o")
                        .arg(directory.join("counts")),
                )
                .map(drop)
            })?;
        Ok(directory.join("counts"))
    }

    pub fn reheat_flags(&self, args: &[String], profile: Option<&Path>) -> Result<Vec<String>> {
        let mut command = Command::new(self.reheat);
        command.arg("flags").args(args);
        if let Some(profile) = profile {
            command.arg("--profile").arg(profile);
        }
        shlex::split(&output(&mut command)?).context("reheat flags printed an open quote")
    }

    pub fn profile(&self, row: &Row) -> Result<PathBuf> {
        let executable = row
            .trainee(self.program)?
            .build(&self.reheat_flags(&row.train_flags.0, None)?)?;
        let key = self.profile_key()?.text(&executable).flags(&row.record.0)?;
        let recording = key.clone().directory(|directory| {
            let mut record = Command::new(self.reheat);
            record
                .arg("record")
                .args(&row.record.0)
                .arg("-o")
                .arg(directory.join("perf.data"));
            output(
                record
                    .arg("--")
                    .args(tools::words(&self.training(&executable)?)),
            )
            .map(drop)
        })?;
        let directory = key
            .text("generate")
            .flags(&row.generate.0)?
            .directory(|directory| {
                let mut generate = Command::new(self.reheat);
                generate
                    .arg("generate")
                    .args(&row.generate.0)
                    .arg("--binary")
                    .arg(&executable);
                generate.arg("--perfdata").arg(recording.join("perf.data"));
                output(generate.arg("--output").arg(directory.join("profile"))).map(drop)
            })?;
        Ok(directory.join("profile"))
    }

    fn cargo_reheat_profile(&self, row: &Row) -> Result<PathBuf> {
        let package = row.trainee(self.program)?.driver()?;
        let key = self
            .profile_key()?
            .text(&package)
            .flags(&row.train_flags.0)?;
        let directory = key.directory(|directory| {
            let mut record = self.cargo_reheat("record", directory, &directory.join("profile"));
            record.current_dir(package).args(&row.train_flags.0);
            output(
                record
                    .arg("--")
                    .args(self.training(Path::new(""))?.get_args()),
            )?;
            Ok(fs::remove_dir_all(directory.join("target"))?)
        })?;
        Ok(directory.join("profile"))
    }

    fn cargo_reheat_build(&self, row: &Row) -> Result<PathBuf> {
        let name = self.program.name;
        let profile = self.cargo_reheat_profile(row)?;
        let mut args = row.flags.0.clone();
        if row.method == Method::Llvm {
            args.push("--no-plugin".into());
        }
        let key = Key::new(name).content(self.reheat)?.content(&profile)?;
        let key = key
            .text(self.program.driver()?)
            .flags(&args)?
            .flags(&row.rustflags.0)?;
        let directory = key.directory(|directory| {
            let mut build = self.cargo_reheat("build", directory, &profile);
            build.env("CARGO_ENCODED_RUSTFLAGS", row.rustflags.0.join("\x1f"));
            output(build.current_dir(self.program.driver()?).args(&args))?;
            let target = directory.join("target");
            fs::copy(
                target.join("reheat/release").join(name),
                directory.join(name),
            )?;
            Ok(fs::remove_dir_all(target)?)
        })?;
        Ok(directory.join(name))
    }

    fn cargo_reheat(&self, action: &str, directory: &Path, profile: &Path) -> Command {
        let mut command = Command::new(self.reheat.with_file_name("cargo-reheat"));
        command
            .args(["reheat", action, "--locked", "--profile-file"])
            .arg(profile);
        command.env("CARGO_TARGET_DIR", directory.join("target"));
        command
    }

    fn training(&self, executable: &Path) -> Result<Command> {
        self.program
            .command(executable, Workload::Train, self.train_scale)
    }

    fn training_key(&self, kind: &str) -> Result<Key> {
        let key = Key::new(format!("{}-{kind}", self.program.name));
        key.text(self.train_scale.to_string())
            .content(&self.program.input(Workload::Train)?)
    }

    fn profile_key(&self) -> Result<Key> {
        let key = self.training_key("samples")?;
        if self.keep_profiles {
            Ok(key)
        } else {
            key.content(self.reheat)
        }
    }
}
