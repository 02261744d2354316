//! Real modules as a loader gets them, and the kinds of profile to load into them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use reheat_corpus::{Key, Program, output};
use reheat_loader::Settings;

use crate::bench::programs::build::Builder;
use crate::bench::programs::row::Row;

/// The C and C++ programs that a task works on.
#[derive(clap::Args)]
pub struct Programs {
    /// The programs to use
    #[arg(long = "programs", value_delimiter = ',', value_parser = Program::named)]
    #[arg(value_name = "PROGRAMS", default_value = "lua,sqlite,luau")]
    pub chosen: Vec<&'static Program>,
}

/// One kind of profile, and the options to load it with.
pub struct Kind {
    pub name: &'static str,
    has_probes: bool,
    /// For `reheat generate`.
    generate: &'static str,
    /// For either loader.
    pub options: &'static [&'static str],
}

/// With probes LLVM also looks for renamed functions. That is no part of loading a fresh profile,
/// and it reads some contexts of a binary profile a second time, which doubles their counts.
const NO_RENAMES: &str = "--salvage-unused-profile=false";

pub const KINDS: &[Kind] = &[
    Kind {
        name: "lines, propagation",
        has_probes: false,
        generate: "--ignore-stack-samples",
        options: &[],
    },
    Kind {
        name: "lines, flow inference",
        has_probes: false,
        generate: "--ignore-stack-samples",
        options: &["--sample-profile-use-profi"],
    },
    Kind {
        name: "probes, pre-inlined",
        has_probes: true,
        generate: "--csspgo-preinliner=1 --gen-cs-nested-profile=1",
        options: &[NO_RENAMES],
    },
    Kind {
        name: "probes, contexts",
        has_probes: true,
        generate: "--csspgo-preinliner=0 --gen-cs-nested-profile=0",
        options: &[NO_RENAMES],
    },
];

impl Kind {
    pub fn profile(&self, reheat: &Path, program: &Program) -> Result<PathBuf> {
        let locations = if self.has_probes { "probes" } else { "lines" };
        let generate = self.generate;
        let row = format!(
            "kind --record='--overhead 30' --train-flags='--locations {locations}' \
             --generate='{generate}'"
        );
        builder(reheat, program).profile(&Row::from_text(&row)?)
    }

    /// The program's modules after the passes that clang runs before its loader.
    pub fn modules(&self, program: &Program) -> Result<Vec<PathBuf>> {
        let probes = if self.has_probes { "pseudo-probe," } else { "" };
        let passes = format!(
            "-passes=function(add-discriminators),{probes}inferattrs,coro-early,\
             function(lower-expect,simplifycfg,sroa,early-cse)"
        );
        let unoptimised = unoptimised_modules(program)?;
        let key = unoptimised.iter().fold(Key::new("modules"), Key::text);
        let name = |module: &PathBuf| module.file_name().unwrap_or_default().to_owned();
        let directory = key.text(&passes).directory(|directory| {
            unoptimised.iter().try_for_each(|module| {
                let mut opt = Command::new("opt-22");
                opt.arg(&passes).arg(module);
                output(opt.arg("-o").arg(directory.join(name(module)))).map(drop)
            })
        })?;
        Ok(unoptimised
            .iter()
            .map(|it| directory.join(name(it)))
            .collect())
    }
}

/// Builds and trains as the benchmark of optimised programs does, and shares its cache.
pub fn builder<'a>(reheat: &'a Path, program: &'a Program) -> Builder<'a> {
    Builder {
        program,
        reheat,
        train_scale: 100,
        keep_profiles: true,
    }
}

fn unoptimised_modules(program: &Program) -> Result<Vec<PathBuf>> {
    let sources = program.sources()?;
    let name =
        |file: &PathBuf| Path::new(file.file_name().unwrap_or_default()).with_extension("bc");
    let key = sources.files.iter().fold(Key::new("frontend"), Key::text);
    let directory = key.flags(&sources.compile_flags)?.directory(|directory| {
        // Only its presence matters: it makes clang mark each function for the loader.
        let profile = directory.join("empty.prof");
        fs::write(&profile, "")?;
        sources.files.iter().try_for_each(|file| {
            let mut clang = sources.compile(file);
            clang.arg(format!("-fprofile-sample-use={}", profile.display()));
            clang.args(["-gline-tables-only", "-fdebug-info-for-profiling"]);
            clang.args(["-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "-o"]);
            output(clang.arg(directory.join(name(file)))).map(drop)
        })
    })?;
    Ok(sources
        .files
        .iter()
        .map(|it| directory.join(name(it)))
        .collect())
}

/// `opt` with LLVM's loader. The caller adds the module and the output.
pub fn llvm_loader(profile: &Path, kind: &Kind) -> Command {
    let mut opt = Command::new("opt-22");
    opt.args(["-passes=sample-profile", "-sample-profile-file"])
        .arg(profile);
    opt.args(kind.options);
    opt
}

/// The plugin that a `reheat` carries.
pub struct Plugin(String);

impl Plugin {
    pub fn of(reheat: &Path) -> Result<Self> {
        let profile = tempfile::NamedTempFile::new()?;
        fs::write(&profile, "main:1:1\n 1: 1\n")?;
        let flag = output(
            Command::new(reheat)
                .args(["flags", "--profile"])
                .arg(profile.path()),
        )?;
        let config = fs::read_to_string(flag.trim_end().trim_start_matches("--config="))?;
        let words = shlex::split(&config).context("clang's configuration has bad quotes")?;
        let mut paths = words
            .iter()
            .filter_map(|word| word.strip_prefix("-fpass-plugin="));
        Ok(Self(
            paths.next().context("this reheat has no plugin")?.into(),
        ))
    }

    /// `opt` with the plugin loaded, and with the pass `reheat` for its loader.
    pub fn opt(&self, settings: &Settings) -> Result<Command> {
        let mut opt = Command::new("opt-22");
        opt.args(["-load-pass-plugin", &self.0]);
        opt.arg(format!("-reheat-settings={}", settings.to_json()?));
        Ok(opt)
    }
}

/// The name and value of an option in LLVM's spelling, where a bare switch is on.
pub fn split_option(option: &str) -> (String, String) {
    let option = option.trim_start_matches('-');
    let (name, value) = option.split_once('=').unwrap_or((option, "true"));
    (name.to_owned(), value.to_owned())
}
