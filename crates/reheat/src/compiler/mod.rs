//! Telling a compiler to build for recording, or with a profile.

pub mod cache;
pub mod clang;
pub mod plugin;
pub mod tuning;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use md5::{Digest, Md5};
use reheat_loader::{Policy, Settings};
use reheat_profile::{Flavour, ReadError};

use crate::input::Input;
use tuning::{Locations, Tuning};

/// The major version of LLVM that the plugin is for.
pub const LLVM_VERSION: u32 = 22;

/// Options of LLVM that keep it from merging blocks, or making them unconditional. A profile has no
/// counts for such blocks, and no inference can recover them.
const KEEP_BLOCKS: [&str; 5] = [
    "-enable-tail-merge=0",
    "-simplifycfg-sink-common=0",
    "-simplifycfg-hoist-common=0",
    "-phi-node-folding-threshold=0",
    "-two-entry-phi-node-folding-threshold=0",
];

/// What a build does with a profile.
#[derive(Clone, Debug)]
pub enum Stage {
    /// It has none yet, and makes a program to record.
    Record,
    /// It applies a sample profile.
    Sampled(PathBuf, Flavour),
    /// It applies exact counts from instrumentation, and reheat adds the layout.
    Instrumented(PathBuf),
}

/// Everything that decides the flags of one build, for any compiler.
#[derive(Clone, Debug)]
pub struct Build {
    pub stage: Stage,
    /// How the profile, to come or at hand, names places in the code.
    pub locations: Locations,
    /// The plugin, unless the compiler's own loader must do.
    pub plugin: Option<PathBuf>,
    /// What to tell the plugin.
    pub settings: Settings,
    /// Options for LLVM that the plugin cannot set, or is not there to.
    pub llvm_options: &'static [&'static str],
    pub tuning: Tuning,
}

impl Build {
    /// Checks the profile and the options, and unpacks the plugin for a compiler with that major
    /// version of LLVM. If a build with a profile must do without the plugin, says so in one line.
    pub fn new(tuning: &Tuning, profile: Option<&Path>, llvm_version: u32) -> anyhow::Result<Self> {
        let mut settings = tuning.loader.settings()?;
        let mut fingerprint = Md5::new_with_prefix(plugin::HASH);
        let stage = match profile {
            None => Stage::Record,
            Some(path) => {
                let input = Input::open(path)?;
                fingerprint.update(&*input);
                stage_of(&input, path)?
            }
        };
        settings.fingerprint = format!("{:x}", fingerprint.finalize());
        let locations = match &stage {
            Stage::Sampled(path, flavour) => {
                settings.profile = Some(path.clone());
                // The text format cannot say that it is flow-sensitive, so the user may.
                let mut flavour = *flavour;
                if tuning.locations == Locations::FlowSensitive {
                    flavour.flow_sensitive = true;
                    settings.knobs.push(("profile-isfs".into(), "true".into()));
                }
                Locations::of(flavour)
            }
            _ => tuning.locations,
        };

        let absence = plugin::absence(llvm_version);
        if let Some(absence) = absence
            .as_ref()
            .filter(|_| profile.is_some() && !tuning.no_plugin)
        {
            eprintln!("note: using the compiler's own loader: {absence}");
        }
        let has_plugin = absence.is_none() && !tuning.no_plugin;
        let keeps_blocks =
            profile.is_none() && settings.policy == Policy::Tuned && llvm_version == LLVM_VERSION;
        Ok(Self {
            llvm_options: if keeps_blocks { &KEEP_BLOCKS } else { &[] },
            plugin: has_plugin.then(plugin::unpack).transpose()?,
            tuning: tuning.clone(),
            stage,
            locations,
            settings,
        })
    }

    /// The settings as the plugin takes them: clang in `-reheat-settings`, and other hosts in the
    /// environment variable [`plugin::SETTINGS_VARIABLE`].
    pub fn settings_json(&self) -> anyhow::Result<String> {
        (self.settings.to_json()).context("the paths of the profile and the log must be UTF-8")
    }
}

/// Reads all of a profile, since a fault found now is one error and not one for each source file.
fn stage_of(input: &Input, path: &Path) -> anyhow::Result<Stage> {
    if !path.is_file() {
        bail!(
            "{}: the compiler needs the profile as a file",
            path.display()
        );
    }
    // The build may run in another directory.
    let absolute = std::path::absolute(path)?;
    if reheat_profile::identify(input) == Err(ReadError::Instrumented) {
        return Ok(Stage::Instrumented(absolute));
    }
    let profile = input.profile()?;
    if profile.functions().all(|function| function.total() == 0) {
        bail!(
            "{}: the profile has no samples\nhelp: record a longer run, and generate it again",
            path.display()
        );
    }
    Ok(Stage::Sampled(absolute, profile.flavour()))
}
