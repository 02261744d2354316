//! Building a program as a row says. Every step is cached.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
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
                let marks_only = [row.train_flags.0.clone(), vec!["--policy=llvm".into()]].concat();
                let mut flags = self.reheat_flags(&marks_only, None)?;
                flags.push(format!(
                    "-fprofile-sample-use={}",
                    self.profile(row)?.display()
                ));
                flags
            }
            Method::Reheat => self.reheat_flags(&row.flags.0, Some(&self.profile(row)?))?,
        };
        flags.extend(row.compiler_flags(self.program.language()));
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
        let executable = self.build_to_record(row)?;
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

    fn build_to_record(&self, row: &Row) -> Result<PathBuf> {
        let trainee = row.trainee(self.program)?;
        if trainee.language() != Language::Rust {
            return trainee.build(&self.reheat_flags(&row.train_flags.0, None)?);
        }
        // `cargo reheat` builds for recording only on its way to a profile, which we do not keep.
        let mut args = vec!["record".to_owned(), "--profile-file=unused.prof".into()];
        args.extend_from_slice(&row.train_flags.0);
        args.push("--".into());
        let brief_run = trainee.command(Path::new(""), Workload::Train, 2)?;
        args.extend(brief_run.get_args().map(|it| it.display().to_string()));
        self.cargo_reheat(self.profile_key()?, &trainee, &args, &[], "reheat-record")
    }

    fn cargo_reheat_build(&self, row: &Row) -> Result<PathBuf> {
        let profile = format!("--profile-file={}", self.profile(row)?.display());
        let mut args = vec!["build".to_owned(), profile];
        args.extend_from_slice(&row.flags.0);
        if row.method == Method::Llvm {
            args.push("--no-plugin".into());
        }
        let key = Key::new(self.program.name).content(self.reheat)?;
        let rustflags = row.compiler_flags(Language::Rust);
        self.cargo_reheat(key, self.program, &args, &rustflags, "reheat")
    }

    /// Runs `cargo reheat` and returns the executable that it leaves under `target/{place}`.
    fn cargo_reheat(
        &self,
        key: Key,
        program: &Program,
        args: &[String],
        rustflags: &[String],
        place: &str,
    ) -> Result<PathBuf> {
        let (name, package) = (program.name, program.driver()?);
        let key = key.text(&package).flags(args)?.flags(rustflags)?;
        let directory = key.directory(|directory| {
            Key::new("target").text(&package).borrow(|target| {
                let mut cargo = Command::new(self.reheat.with_file_name("cargo-reheat"));
                cargo.arg("reheat").args(args).current_dir(&package);
                cargo.env("CARGO_ENCODED_RUSTFLAGS", rustflags.join("\x1f"));
                let said = cargo.env("CARGO_TARGET_DIR", target).output()?;
                let messages = String::from_utf8_lossy(&said.stderr);
                ensure!(said.status.success(), "{cargo:?} failed\n{messages}");
                fs::write(directory.join("messages"), &*messages)?;
                let built = target.join(place).join("release").join(name);
                Ok(fs::copy(built, directory.join(name)).map(drop)?)
            })
        })?;
        Ok(directory.join(name))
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
