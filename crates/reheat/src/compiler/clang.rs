//! A build's flags for clang, as one configuration file.
//!
//! A file serves compiling and linking alike: clang does not warn of its unused options, and its
//! paths may hold spaces.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use md5::{Digest, Md5};
use reheat_loader::Policy;

use super::tuning::Locations;
use super::{Build, Stage, cache};

/// The first clang that takes `$` before an option to mean "only when linking".
const LINK_ONLY_SINCE: u32 = 20;

/// Writes the file for a clang of that major version, and returns its path. The path changes with
/// the flags, the profile and the plugin, so build systems and compiler caches notice.
pub fn config_file(build: &Build, version: u32) -> anyhow::Result<PathBuf> {
    let mut config = Config {
        text: format!("# Written by reheat for {}\n", build.settings.fingerprint),
        link_prefix: if version >= LINK_ONLY_SINCE { "$" } else { "" },
    };
    config.add_flags(build, version)?;
    let name = format!("clang-{:x}.cfg", Md5::digest(&config.text));
    cache::store(&name, config.text.as_bytes())
}

struct Config {
    text: String,
    link_prefix: &'static str,
}

impl Config {
    fn add_flags(&mut self, build: &Build, version: u32) -> anyhow::Result<()> {
        let uses_lld = !build.tuning.no_lld && has_lld(version);
        if uses_lld {
            self.add(["-fuse-ld=lld"]);
        }
        match &build.stage {
            Stage::Record => self.mark_locations(build.locations, uses_lld),
            Stage::Sampled(profile, _) => {
                // The same marks make the code match the profile, and let it be recorded again.
                self.mark_locations(build.locations, uses_lld);
                self.add([&format!("-fprofile-sample-use={}", text(profile)?)]);
            }
            Stage::Instrumented(profile) => {
                self.add([&format!("-fprofile-use={}", text(profile)?)])
            }
        }
        for option in build.llvm_options {
            self.add_for_llvm(option, uses_lld);
        }
        if matches!(build.stage, Stage::Record) {
            return Ok(());
        }

        // lld orders sections by the call graph that clang leaves in each object.
        self.add(["-ffunction-sections"]);
        if uses_lld {
            self.add_for_linker(["-z", "keep-text-section-prefix"]);
        }
        if matches!(build.stage, Stage::Instrumented(_)) && build.settings.policy == Policy::Tuned {
            self.add_for_llvm("-enable-ext-tsp-block-placement", uses_lld);
        }
        if let Some(plugin) = &build.plugin {
            self.add_plugin(build, text(plugin)?, uses_lld)?;
        }
        Ok(())
    }

    fn mark_locations(&mut self, locations: Locations, uses_lld: bool) {
        self.add(["-gline-tables-only", "-fdebug-info-for-profiling"]);
        self.add_for_linker(["--build-id"]);
        match locations {
            Locations::Lines => {}
            Locations::FlowSensitive => {
                self.add_for_llvm("-enable-fs-discriminator", uses_lld);
                self.add_for_llvm("-improved-fs-discriminator", uses_lld);
            }
            // With probes clang would hash the source's path into the name of each static
            // function, and a checkout in another directory would match none of them.
            Locations::Probes => self.add([
                "-fpseudo-probe-for-profiling",
                "-fno-unique-internal-linkage-names",
            ]),
        }
    }

    fn add_plugin(&mut self, build: &Build, plugin: &str, uses_lld: bool) -> anyhow::Result<()> {
        let mut build = build.clone();
        if build.settings.policy == Policy::Llvm {
            // Here clang's default differs from opt's. The user's own choice comes later and wins.
            let inference = ("inference".to_owned(), "min-cost-flow".to_owned());
            build.settings.knobs.insert(0, inference);
        }
        self.add([&format!("-fpass-plugin={plugin}")]);
        self.add_for_llvm(
            &format!("-reheat-settings={}", build.settings_json()?),
            false,
        );
        if uses_lld {
            self.add_for_linker([&format!("--load-pass-plugin={plugin}")]);
        }
        Ok(())
    }

    /// Passes an option to LLVM in the compiler, and in the linker's LTO if `also_in_lld`.
    fn add_for_llvm(&mut self, option: &str, also_in_lld: bool) {
        // A plain `-mllvm` would reach the assembler too, which loads no plugin.
        self.add(["-Xclang", "-mllvm", "-Xclang", option]);
        if also_in_lld {
            self.add_for_linker(["-mllvm", option]);
        }
    }

    fn add_for_linker<const N: usize>(&mut self, arguments: [&str; N]) {
        let prefix = self.link_prefix;
        for argument in arguments {
            // `-Wl,` would split a path at its commas.
            self.add([&format!("{prefix}-Xlinker"), &format!("{prefix}{argument}")]);
        }
    }

    fn add<const N: usize>(&mut self, arguments: [&str; N]) {
        let escape = |argument: &str| {
            let is_special = |it: char| it.is_whitespace() || "\\\"'".contains(it);
            let escaped = argument
                .chars()
                .flat_map(|it| [is_special(it).then_some('\\'), Some(it)]);
            escaped.flatten().collect::<String>()
        };
        self.text += &arguments.map(escape).join(" ");
        self.text.push('\n');
    }
}

/// A path as a configuration file can hold it.
fn text(path: &Path) -> anyhow::Result<&str> {
    let refusal = || format!("clang's configuration files cannot name {path:?}; rename it");
    let text = path.to_str().with_context(refusal)?;
    ensure!(
        !text.contains(['\n', '\r']) && !text.contains("<CFGDIR>"),
        refusal()
    );
    Ok(text)
}

fn has_lld(version: u32) -> bool {
    [format!("ld.lld-{version}"), "ld.lld".to_owned()]
        .iter()
        .any(|name| which::which(name).is_ok())
}
