//! A cargo workspace, and building it.

use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::io::BufReader;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Message, Metadata, MetadataCommand, Package};
use walkdir::WalkDir;

use super::flags::CargoFlags;
use super::rustc::{LOG_EXTENSION, PLAN_VARIABLE, Plan, Toolchain};
use crate::compiler::{self, Stage};

pub struct Project {
    pub flags: CargoFlags,
    pub toolchain: Toolchain,
    metadata: Metadata,
    config: cargo_config2::Config,
}

/// What one run of cargo made, or found up to date.
pub struct Build {
    pub artifacts: Vec<Artifact>,
    directory: PathBuf,
}

impl Project {
    pub fn open(flags: CargoFlags) -> Result<Project> {
        ensure!(
            !flags
                .values("config")
                .any(|setting| setting.to_string_lossy().contains("rustc-wrapper")),
            "reheat cannot keep a wrapper that --config names\nhelp: set RUSTC_WRAPPER instead"
        );
        let mut query = MetadataCommand::new().no_deps().cargo_command();
        query.args(flags.args(|name| matches!(name, "manifest-path" | "config")));
        let output = query
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run cargo")?;
        ensure!(output.status.success(), "cargo cannot read the workspace");
        let config = cargo_config2::Config::load()?;
        Ok(Project {
            toolchain: Toolchain::of(config.build.rustc.as_deref().unwrap_or("rustc".as_ref()))?,
            metadata: MetadataCommand::parse(String::from_utf8(output.stdout)?)?,
            config,
            flags,
        })
    }

    pub fn root(&self) -> &Path {
        self.metadata.workspace_root.as_std_path()
    }

    pub fn package(&self, artifact: &Artifact) -> Result<&Package> {
        let package = self
            .metadata
            .packages
            .iter()
            .find(|it| it.id == artifact.package_id);
        package.with_context(|| format!("{} is not in the workspace", artifact.target.name))
    }

    /// What the `[env]` table of cargo's configuration gives to the programs that it runs.
    pub fn environment(&self) -> impl Iterator<Item = (&String, &OsString)> {
        let settings = self.config.env.iter();
        let in_force =
            settings.filter(|(name, setting)| setting.force || env::var_os(name).is_none());
        in_force.map(|(name, setting)| (name, &setting.value))
    }

    /// The user's own release build.
    pub fn build_plain(&self) -> Result<Build> {
        self.build(cargo(), self.target_directory()?)
    }

    /// Each stage has its own directory, so that going round the loop again builds only what changed.
    pub fn build_for(&self, build: &compiler::Build) -> Result<Build> {
        let name = if matches!(build.stage, Stage::Record) {
            "reheat-record"
        } else {
            "reheat"
        };
        let directory = self.target_directory()?.join(name);
        let plan = Plan::new(
            build,
            &self.toolchain,
            self.config.build.rustc_wrapper.clone(),
        )?;
        let mut cargo = cargo();
        cargo.env("RUSTC_WRAPPER", env::current_exe()?);
        cargo.env(PLAN_VARIABLE, serde_json::to_string(&plan)?);
        cargo.env("CARGO_BUILD_BUILD_DIR", &directory);
        // The incremental cache knows a profile only by its path.
        cargo.env("CARGO_INCREMENTAL", "0");
        self.build(cargo, directory)
    }

    fn target_directory(&self) -> Result<PathBuf> {
        Ok(match self.flags.values("target-dir").last() {
            Some(directory) => std::path::absolute(directory)?,
            None => self.metadata.target_directory.clone().into(),
        })
    }

    fn build(&self, mut cargo: Command, directory: PathBuf) -> Result<Build> {
        cargo.args(["build", "--message-format=json-render-diagnostics"]);
        cargo.args(
            self.flags
                .args(|name| !matches!(name, "target-dir" | "release")),
        );
        cargo.args((!self.flags.has("profile")).then_some("--release"));
        cargo.arg("--target-dir").arg(&directory);
        let mut child = cargo
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run cargo")?;
        let messages = BufReader::new(child.stdout.take().expect("it was piped"));
        let mut artifacts = Vec::new();
        for message in Message::parse_stream(messages) {
            match message? {
                Message::CompilerArtifact(artifact) => artifacts.push(artifact),
                Message::TextLine(line) => eprintln!("{line}"),
                _ => {}
            }
        }
        ensure!(child.wait()?.success(), "the build failed");
        ensure!(
            artifacts
                .iter()
                .any(|artifact| artifact.profile.opt_level != "0"),
            "the build does not optimise, so a profile would do nothing\n\
             help: choose a cargo profile whose opt-level is above 0"
        );
        // Cargo reports them in the order they finish.
        artifacts.sort_by(|a, b| a.filenames.cmp(&b.filenames));
        Ok(Build {
            artifacts,
            directory,
        })
    }
}

fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

impl Build {
    /// The executables, and the shared libraries that are not macros.
    pub fn binaries(&self) -> Vec<PathBuf> {
        let libraries = self
            .artifacts
            .iter()
            .filter(|artifact| !artifact.target.is_proc_macro());
        let files = libraries.flat_map(|artifact| &artifact.filenames);
        let shared = files.filter(|file| file.extension() == Some("so"));
        let executables = self
            .artifacts
            .iter()
            .filter_map(|it| it.executable.as_ref());
        executables.chain(shared).map(PathBuf::from).collect()
    }

    /// The plugin's logs for the crates of this build, cached or not. The directory also holds
    /// those of crates that are no longer used.
    pub fn logs(&self) -> Vec<PathBuf> {
        // Cargo reports some outputs by a hard link that lacks the hash in their name.
        let inode = |path: &Path| path.metadata().ok().map(|file| file.ino());
        let files = self
            .artifacts
            .iter()
            .flat_map(|artifact| &artifact.filenames);
        let outputs: HashSet<u64> = files.filter_map(|file| inode(file.as_ref())).collect();
        let is_ours = |log: &PathBuf| {
            let stem = log.file_stem().unwrap_or_default().display();
            let names = [
                format!("{stem}"),
                format!("lib{stem}.rlib"),
                format!("lib{stem}.so"),
                format!("lib{stem}.a"),
            ];
            let mut inodes = names
                .iter()
                .filter_map(|name| inode(&log.with_file_name(name)));
            inodes.any(|inode| outputs.contains(&inode))
        };
        let paths = WalkDir::new(&self.directory)
            .into_iter()
            .flatten()
            .map(|entry| entry.into_path());
        paths
            .filter(|path| path.extension() == Some(LOG_EXTENSION.as_ref()))
            .filter(is_ours)
            .collect()
    }
}
