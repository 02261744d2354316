//! Choosing what to run, and running it as cargo would.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{env, iter};

use anyhow::{Context, Result, bail};
use cargo_metadata::Artifact;

use super::project::{Build, Project};
use crate::driver;

#[derive(clap::Args)]
#[group(skip)]
pub struct Workload {
    /// A shell command to run instead, such as a script that starts a server, loads it and stops
    /// it. The executables that were built come first in its PATH, and are in
    /// $REHEAT_BUILD_DIR.
    #[arg(long, value_name = "CMD", conflicts_with = "args")]
    run: Option<String>,
    /// Arguments for the program
    #[arg(last = true)]
    args: Vec<OsString>,
}

impl Workload {
    pub fn commands(&self, project: &Project, build: &Build) -> Result<Vec<Command>> {
        if let Some(script) = &self.run {
            return Ok(vec![shell(script, build)?]);
        }
        let command = |artifact| self.command(artifact, project);
        choose(project, build)?.into_iter().map(command).collect()
    }

    fn command(&self, artifact: &Artifact, project: &Project) -> Result<Command> {
        let package = project.package(artifact)?;
        let directory = package
            .manifest_path
            .parent()
            .context("a manifest is in no directory")?;
        let mut command = Command::new(artifact.executable.as_ref().context("nothing to run")?);
        command.args(&self.args).envs(project.environment());
        command.env("CARGO_MANIFEST_DIR", directory);
        command.env("CARGO_MANIFEST_PATH", &package.manifest_path);
        command.env("CARGO_PKG_NAME", package.name.as_str());
        command.env("CARGO_PKG_VERSION", package.version.to_string());
        if is_harness(artifact) {
            command.current_dir(directory);
            if project.flags.has("bench") || project.flags.has("benches") {
                command.arg("--bench");
            }
        }
        Ok(command)
    }
}

/// A shell command that finds the executables of `build` by name.
pub fn shell(script: &str, build: &Build) -> Result<Command> {
    let binaries = build.binaries();
    let directories: BTreeSet<PathBuf> = binaries
        .iter()
        .filter_map(|it| Some(it.parent()?.into()))
        .collect();
    let path = env::var_os("PATH").unwrap_or_default();
    let mut command = driver::shell(script);
    // A directory sorts before its `deps` and `examples`.
    command.envs(directories.first().map(|first| ("REHEAT_BUILD_DIR", first)));
    command.env(
        "PATH",
        env::join_paths(iter::chain(directories, env::split_paths(&path)))?,
    );
    Ok(command)
}

fn is_harness(artifact: &Artifact) -> bool {
    artifact.profile.test || artifact.target.is_bench() || artifact.target.is_test()
}

/// All tests and benchmarks that were asked for, or else the program that `cargo run` would pick.
fn choose<'a>(project: &Project, build: &'a Build) -> Result<Vec<&'a Artifact>> {
    let runnable = build
        .artifacts
        .iter()
        .filter(|artifact| artifact.executable.is_some());
    let (harnesses, programs): (Vec<_>, Vec<_>) =
        runnable.partition(|artifact| is_harness(artifact));
    if !harnesses.is_empty() {
        return Ok(harnesses);
    }
    let is_default = |artifact: &&Artifact| {
        let package = project.package(artifact);
        package.is_ok_and(|package| package.default_run.as_ref() == Some(&artifact.target.name))
    };
    let defaults: Vec<_> = programs.iter().copied().filter(is_default).collect();
    match (programs.len(), defaults.len()) {
        (1, _) => Ok(programs),
        (_, 1) => Ok(defaults),
        (0, _) => bail!(
            "the build has no program to run\n\
             help: choose a workload with --example, --bench, --test or --run"
        ),
        _ => {
            let names: Vec<&str> = programs
                .iter()
                .map(|artifact| &*artifact.target.name)
                .collect();
            bail!(
                "the build has several programs: {}\n\
                 help: choose one with --bin or --example, or run them from a script with --run",
                names.join(", ")
            )
        }
    }
}
