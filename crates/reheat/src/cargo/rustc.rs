//! A build's flags for rustc, and the wrapper that adds them.
//!
//! Flags from a wrapper leave the user's rustflags alone, and cargo does not mix them into symbol
//! names, so the build to record and the optimised build name their functions alike.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, iter};

use anyhow::{Context, Result, ensure};
use reheat_loader::{Policy, Settings};
use serde::{Deserialize, Serialize};

use crate::compiler::tuning::Locations;
use crate::compiler::{Build, LLVM_VERSION, Stage, plugin};

/// Carries the [`Plan`] through cargo to the wrapper.
pub const PLAN_VARIABLE: &str = "REHEAT_RUSTC_PLAN";
/// The extension of the directory, beside each crate's output, that has the plugin's log.
pub const LOG_EXTENSION: &str = "reheat";

/// What a rustc says of itself.
pub struct Toolchain {
    pub llvm_version: u32,
    is_nightly: bool,
}

impl Toolchain {
    pub fn of(rustc: &Path) -> Result<Toolchain> {
        let output = Command::new(rustc).arg("-vV").output();
        let output = output.with_context(|| format!("cannot run {}", rustc.display()))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name));
        let llvm_version =
            field("LLVM version: ").and_then(|it| it.split('.').next()?.parse().ok());
        Ok(Toolchain {
            llvm_version: llvm_version
                .with_context(|| format!("{} -vV names no LLVM", rustc.display()))?,
            is_nightly: field("release: ")
                .is_some_and(|it| it.ends_with("-nightly") || it.ends_with("-dev")),
        })
    }
}

/// What to do to each optimised crate of a build.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// The user's own wrapper.
    next_wrapper: Option<PathBuf>,
    is_nightly: bool,
    flags: Vec<String>,
    plugin: Option<PathBuf>,
    settings: Settings,
}

impl Plan {
    pub fn new(
        build: &Build,
        toolchain: &Toolchain,
        next_wrapper: Option<PathBuf>,
    ) -> Result<Plan> {
        let mut settings = build.settings.clone();
        settings.inserts_probes = build.locations == Locations::Probes;
        ensure!(
            build.plugin.is_some() || !settings.inserts_probes,
            "rustc gets pseudo probes only from reheat's plugin, which needs LLVM {LLVM_VERSION}\n\
             help: see `reheat doctor`, or record with `--locations lines`"
        );
        let needs_plugin = settings.inserts_probes || !matches!(build.stage, Stage::Record);
        Ok(Plan {
            next_wrapper,
            is_nightly: toolchain.is_nightly,
            flags: flags(build)?,
            plugin: build.plugin.clone().filter(|_| needs_plugin),
            settings,
        })
    }

    /// Adds to a rustc command that already has `args`. The plugin will write in `log`.
    pub fn apply(&self, rustc: &mut Command, args: &Arguments, log: &Path) -> Result<()> {
        if !self.is_nightly && env::var_os("RUSTC_BOOTSTRAP").is_none() {
            // This unlocks -Z flags. The language stays stable.
            rustc.env("RUSTC_BOOTSTRAP", "1").arg("-Zallow-features=");
        }
        // Less debug info has no linkage names.
        if !matches!(
            args.value("debuginfo"),
            Some("1" | "2" | "limited" | "full")
        ) {
            rustc.arg("-Cdebuginfo=limited");
        }
        // Unlike legacy names, these tell generic instances apart once the hashes have changed.
        if args.value("symbol-mangling-version").is_none() {
            rustc.arg("-Csymbol-mangling-version=v0");
        }
        rustc.args(&self.flags);
        // Calls to other crates become direct. Old versions of other linkers get this wrong.
        if self.settings.profile.is_some()
            && self.settings.policy == Policy::Tuned
            && self.plugin.is_some()
            && args.has_default_linker()
        {
            rustc.arg("-Zrelax-elf-relocations=yes");
        }
        if let Some((directory, name)) = self
            .plugin
            .as_ref()
            .and_then(|it| it.parent().zip(it.file_name()))
        {
            // rustc would split a path at its spaces.
            rustc.arg(format!("-Zllvm-plugins={}", name.display()));
            let theirs = env::var_os("LD_LIBRARY_PATH");
            let search =
                iter::once(directory.to_owned()).chain(theirs.iter().flat_map(env::split_paths));
            rustc.env("LD_LIBRARY_PATH", env::join_paths(search)?);
            let settings = Settings {
                log: Some(log.into()),
                ..self.settings.clone()
            };
            rustc.env(plugin::SETTINGS_VARIABLE, settings.to_json()?);
        }
        Ok(())
    }
}

fn flags(build: &Build) -> Result<Vec<String>> {
    let mut flags = vec![
        "-Zdebug-info-for-profiling".to_owned(),
        "-Clink-arg=-Wl,--build-id".into(),
    ];
    let text = |path: &Path| {
        path.to_str()
            .map(str::to_owned)
            .context("rustc needs a profile's path in UTF-8")
    };
    let layout = "-Clink-arg=-Wl,-z,keep-text-section-prefix".to_owned();
    flags.extend(match &build.stage {
        Stage::Record => ["-Cstrip=none".into(), "-Csplit-debuginfo=off".into()],
        Stage::Sampled(profile, _) => [format!("-Zprofile-sample-use={}", text(profile)?), layout],
        Stage::Instrumented(profile) => [format!("-Cprofile-use={}", text(profile)?), layout],
    });
    flags.extend((build.llvm_options.iter()).map(|option| format!("-Cllvm-args={option}")));
    if build.locations == Locations::FlowSensitive {
        flags.push("-Cllvm-args=-enable-fs-discriminator -improved-fs-discriminator".into());
    }
    Ok(flags)
}

/// The arguments of a rustc command.
#[derive(Default)]
pub struct Arguments(Vec<String>);

impl Arguments {
    /// Cargo moves a very long command line to a file.
    fn expand(words: &[OsString]) -> Result<Arguments> {
        let mut args = Vec::new();
        for word in words.iter().map(|word| word.to_string_lossy()) {
            match word.strip_prefix('@') {
                Some(file) => args.extend(fs::read_to_string(file)?.lines().map(str::to_owned)),
                None => args.push(word.into_owned()),
            }
        }
        Ok(Arguments(args))
    }

    /// The last value of a `-C` option.
    fn value(&self, option: &str) -> Option<&str> {
        let mut options = self.0.iter().rev().map(|arg| arg.trim_start_matches("-C"));
        options.find_map(|arg| arg.strip_prefix(option)?.strip_prefix('='))
    }

    fn has_default_linker(&self) -> bool {
        let chooses = |arg: &String| {
            ["linker", "fuse-ld", "--target"]
                .iter()
                .any(|it| arg.contains(it))
        };
        !self.0.iter().any(chooses)
    }

    fn after(&self, flag: &str) -> Option<&str> {
        Some(&self.0.windows(2).find(|pair| pair[0] == flag)?[1])
    }

    /// The path of the outputs without their extension, if this compiles optimised code of the
    /// program. Cargo's own queries, build scripts, what those compile and macros are left alone.
    fn output_stem(&self) -> Option<PathBuf> {
        let name = env::var("CARGO_CRATE_NAME").ok()?;
        let is_for_program =
            !name.starts_with("build_script_") && self.after("--crate-type") != Some("proc-macro");
        let is_optimised = self.value("opt-level").is_some_and(|level| level != "0");
        let stem = Path::new(self.after("--out-dir")?)
            .join(name + self.value("extra-filename").unwrap_or(""));
        (is_for_program && is_optimised).then_some(stem)
    }
}

/// Runs as cargo's `RUSTC_WRAPPER`. `words` are rustc and its arguments.
pub fn wrap(plan_text: &str, words: &[OsString]) -> Result<ExitCode> {
    let plan: Plan =
        serde_json::from_str(plan_text).with_context(|| format!("{PLAN_VARIABLE} is damaged"))?;
    let mut line = plan
        .next_wrapper
        .iter()
        .map(|path| path.as_os_str())
        .chain(words.iter().map(AsRef::as_ref));
    let program = line.next().context("no compiler was named")?;
    let cannot_run = || format!("cannot run {}", program.display());
    let mut rustc = Command::new(program);
    rustc.args(line);
    let args = Arguments::expand(words)?;
    let Some(stem) = args.output_stem() else {
        return Err(rustc.exec()).with_context(cannot_run);
    };

    let log = stem.with_added_extension(LOG_EXTENSION);
    if log.exists() {
        fs::remove_dir_all(&log)?;
    }
    plan.apply(&mut rustc, &args, &log)?;
    let status = rustc.status().with_context(cannot_run)?;
    let code = status
        .code()
        .with_context(|| format!("rustc ended with {status}"))?;
    if code == 0 {
        depend_on_plan(&stem.with_added_extension("d"), plan_text)?;
    }
    Ok(ExitCode::from(code as u8))
}

/// Makes cargo compile the crate again when the plan changes, and with it the hash of the profile.
fn depend_on_plan(dep_info: &Path, plan_text: &str) -> Result<()> {
    let line = format!(
        "\n# env-dep:{PLAN_VARIABLE}={}\n",
        plan_text.replace('\\', r"\\")
    );
    let file = fs::File::options().append(true).open(dep_info);
    let written = file.and_then(|mut file| file.write_all(line.as_bytes()));
    written.with_context(|| format!("cannot write {}", dep_info.display()))
}
