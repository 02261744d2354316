//! Finding and reading what `report` and `explain` draw on.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use reheat_generate::{Thresholds, density};
use reheat_loader::journal::Event;
use reheat_profile::Profile;
use reheat_report::{Density, Evidence, Gain};
use serde_json::Value;

use super::sources::{self, Move, SourceMap};
use crate::driver::account::log_directory;
use crate::driver::applied::read_events;
use crate::{demangle, input};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The program or library that was recorded, to show its source; may be repeated
    /// [default: what `optimize` or `cargo reheat` noted of it]
    #[arg(long = "binary", value_name = "FILE")]
    pub binaries: Vec<PathBuf>,
    /// The log of a build with the profile, from `reheat flags --log`
    /// [default: that of the last `optimize` or `cargo reheat`]
    #[arg(long, value_name = "DIR")]
    log: Option<PathBuf>,
    /// Look for source that was compiled in the directory OLD in NEW; may be repeated
    #[arg(long, value_name = "OLD=NEW", value_parser = Move::parse)]
    source_prefix: Vec<Move>,
}

impl Options {
    /// Reads the profile at `path`, and all else that is known of it.
    pub fn gather(&self, path: &Path) -> Result<(Profile, Evidence)> {
        let profile = input::read_profile(path)?;
        ensure!(
            !profile.is_empty(),
            "{} has no functions\nhelp: record a workload that keeps the program busy",
            path.display()
        );
        let source_map = match self.binaries.as_slice() {
            [] => match fresh(path, &sources::kept_path(path)) {
                Some(kept) => read_json(&kept)?,
                None => SourceMap::default(),
            },
            binaries => SourceMap::of(&profile, binaries)?,
        };
        let (log, gain) = self.build(path)?;
        let thresholds = Thresholds::default();
        let evidence = Evidence {
            density: Density {
                found: density(&profile, thresholds.density_share),
                enough: thresholds.enough_density,
            },
            log,
            gain,
            files: source_map.read_files(&self.source_prefix),
            origins: source_map.origins,
            demangle: demangle::demangle,
        };
        Ok((profile, evidence))
    }

    /// What a build with the profile logged, and what it gained.
    fn build(&self, profile: &Path) -> Result<(Option<Vec<Event>>, Option<Gain>)> {
        const SUMMARY: &str = "summary.json";
        let directory = match &self.log {
            Some(directory) => directory.clone(),
            None => log_directory(profile),
        };
        if self.log.is_none() && fresh(profile, &directory.join(SUMMARY)).is_none() {
            return Ok((None, None));
        }
        let events = read_events(std::slice::from_ref(&directory), |_| true).map_err(|error| {
            anyhow::anyhow!(
                "{error:#}\nhelp: build again, with `reheat flags --log` and an empty directory"
            )
        })?;
        ensure!(
            self.log.is_none() || !events.is_empty(),
            "{} holds no log, so the compiler never ran reheat's plugin\n\
             help: build with `reheat flags --profile P --log DIR`, with optimisation and without \
             a compiler cache; see `reheat doctor`",
            directory.display()
        );
        let summary = Some(directory.join(SUMMARY)).filter(|file| file.exists());
        let summary = summary.as_deref().map(read_json).transpose()?;
        let events = Some(events).filter(|events| !events.is_empty());
        Ok((events, summary.as_ref().and_then(gain)))
    }
}

/// The gain in what `optimize --json` prints.
fn gain(summary: &Value) -> Option<Gain> {
    let number = |pointer| summary.pointer(pointer).and_then(Value::as_f64);
    let text = number("/text_bytes/optimised").zip(number("/text_bytes/plain"));
    Some(Gain {
        time: number("/time/ratio/estimate")?,
        interval: number("/time/ratio/interval/low").zip(number("/time/ratio/interval/high")),
        is_within_noise: summary.pointer("/time/within_noise")?.as_bool()?,
        text: text.map(|(optimised, plain)| optimised / plain),
    })
}

/// A file that was kept beside `profile`, if it is there and is not about an earlier one.
fn fresh(profile: &Path, kept: &Path) -> Option<PathBuf> {
    if modified(kept).ok()? < modified(profile).ok()? {
        eprintln!(
            "note: ignoring {}, which is older than the profile",
            kept.display()
        );
        return None;
    }
    Some(kept.into())
}

pub fn modified(path: &Path) -> std::io::Result<SystemTime> {
    fs::metadata(path)?.modified()
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}, which may be deleted", path.display()))
}
