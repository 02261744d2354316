//! Telling the user how much of a profile a build applied.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use reheat_loader::coverage::Coverage;
use reheat_loader::journal::Event;
use serde::Serialize;
use walkdir::WalkDir;

use crate::compiler::{Build, Stage};

/// Below this share, much of the gain is at stake.
const LOW: f64 = 0.8;

/// Shares of a profile's samples, from 0 to 1.
#[derive(Serialize)]
pub struct Applied {
    share: f64,
    changed: f64,
    without_debug_info: f64,
    absent: f64,
}

/// Ends a build with one line, from the plugin's `logs`. Without the plugin the share is unknown.
pub fn report(build: &Build, logs: &[PathBuf]) -> Result<Option<Applied>> {
    let Stage::Sampled(profile, _) = &build.stage else {
        return Ok(None);
    };
    if build.plugin.is_none() {
        report_unknown();
        return Ok(None);
    }
    let events = read_logs(logs)?;
    ensure!(
        !events.is_empty(),
        "the compiler never ran reheat's plugin, so the profile had no effect\n\
         help: the build must optimise, and not come from a compiler cache; see `reheat doctor`"
    );
    let coverage = Coverage::of(&crate::input::read_profile(profile)?, &events);
    let applied = Applied {
        share: coverage.share(coverage.applied),
        changed: coverage.share(coverage.changed),
        without_debug_info: coverage.share(coverage.without_debug_info),
        absent: coverage.share(coverage.absent),
    };
    super::announce("Applied", applied.line());
    Ok(Some(applied))
}

pub fn report_unknown() {
    super::announce(
        "Applied",
        "an unknown share of the profile: the compiler's own loader does not say",
    );
}

/// The plugin's files, at any depth in `directories`.
pub fn log_files(directories: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let entries = directories.iter().flat_map(WalkDir::new);
    let mut paths = entries
        .map(|entry| Ok(entry?.into_path()))
        .collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension() == Some("jsonl".as_ref()));
    Ok(paths)
}

/// The events that bear on coverage, from all logs in `directories`.
pub fn read_logs(directories: &[PathBuf]) -> Result<Vec<Event>> {
    read_events(directories, |event| {
        !matches!(event, Event::Call { .. } | Event::Split { .. })
    })
}

/// The events that `is_wanted` accepts, from all logs in `directories`.
pub fn read_events(directories: &[PathBuf], is_wanted: fn(&Event) -> bool) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    for path in log_files(directories)? {
        read_log(&path, is_wanted, &mut events)
            .with_context(|| format!("cannot read {}", path.display()))?;
    }
    Ok(events)
}

fn read_log(path: &Path, is_wanted: fn(&Event) -> bool, events: &mut Vec<Event>) -> Result<()> {
    for event in Event::parse_log(&fs::read_to_string(path)?) {
        events.extend(Some(event?).filter(is_wanted));
    }
    Ok(())
}

impl Applied {
    fn line(&self) -> String {
        let line = format!("{:.1}% of the profile's samples", 100.0 * self.share);
        if self.share >= LOW {
            return line;
        }
        let causes = [
            (self.changed, "that have changed: record again"),
            (
                self.without_debug_info,
                "compiled without debug info: take -g0 and `nodebug` away",
            ),
            (
                self.absent,
                "that this build does not compile: record again if they are gone or the profile is \
                 of another program; a prebuilt library gains only when built from source",
            ),
        ];
        let larger = |a: (f64, _), b: (f64, _)| if b.0 > a.0 { b } else { a };
        let (share, cause) = causes.into_iter().fold(causes[0], larger);
        format!(
            "only {line}; {:.0}% are in functions {cause}",
            100.0 * share
        )
    }
}
