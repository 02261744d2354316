//! From a workload to a profile.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, bail, ensure};
use reheat_generate::{Error, RecordedBinary, Recording, generate, recorded_binaries};
use reheat_profile::{Format, Merger, Profile};
use reheat_record::{Method, Target};

use super::{announce, shown};
use crate::commands;
use crate::compiler::tuning::Locations;
use crate::output::Output;

/// A training run is short and nobody waits on its answers, so samples are worth more than speed.
const OVERHEAD_PERCENT: f64 = 100.0;
/// With fewer samples, even functions that matter may have none.
const FEW_SAMPLES: u64 = 500;

/// Leaves `command` nothing to read, and drops what it prints other than errors. Later runs for
/// timing could not read the same input again.
pub fn detached(mut command: Command) -> Command {
    command.stdin(Stdio::null()).stdout(Stdio::null());
    command
}

/// Records `workload` and writes one profile for those of `binaries` that it runs, which it returns.
pub fn train(
    workload: Vec<Command>,
    binaries: &[PathBuf],
    locations: Locations,
    path: &Path,
) -> Result<Vec<PathBuf>> {
    let mut output = Output::create(path)?;
    let scratch = tempfile::tempdir()?;
    let mut recordings = Vec::new();
    for (index, command) in workload.into_iter().enumerate() {
        let file = scratch.path().join(format!("{index}.data"));
        // Calling contexts go with probes. A profile by lines stays flat, as GCC needs.
        if record(command, locations == Locations::Probes, &file)? {
            recordings.push(Recording::PerfData(file));
        }
    }
    let (profile, trained) = profile_of(&recordings, binaries)?;
    profile.write(&mut output, &Format::ExtBinary.into())?;
    output.commit()?;
    commands::report::keep_sources(path, &profile, &trained);
    announce(
        "Wrote",
        format_args!(
            "{}, for {} functions",
            shown(path),
            profile.functions().count()
        ),
    );
    Ok(trained)
}

/// Returns whether there may be samples in `file`.
fn record(command: Command, call_stacks: bool, file: &Path) -> Result<bool> {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let words: Vec<_> = words.map(|word| shown(word.as_ref()).to_string()).collect();
    announce(
        "Recording",
        words.join(" ").trim_start_matches("/bin/sh -c "),
    );
    let options = reheat_record::Options {
        overhead_percent: OVERHEAD_PERCENT,
        call_stacks,
        ..Default::default()
    };
    let recording = reheat_record::record(Target::Launch(command), file, &options);
    let recording = recording.map_err(commands::record::with_fix)?;
    ensure!(
        !recording.interrupted,
        "interrupted\nhelp: for a server, give --run a script that stops it"
    );
    if recording.statistics.saw_leak_sanitizer {
        eprintln!("warning: {}", commands::record::SANITISED);
    }
    match recording.status {
        Some(status) if !status.success() => {
            bail!("the workload failed ({status}), so its profile would mislead")
        }
        _ => Ok(recording.method != Method::LookAhead || recording.statistics.bursts > 0),
    }
}

fn profile_of(recordings: &[Recording], binaries: &[PathBuf]) -> Result<(Profile, Vec<PathBuf>)> {
    let options = reheat_generate::Options::default();
    let recorded = recorded_binaries(recordings, &options).map_err(commands::generate::explain)?;
    let mut merger = Merger::new();
    let (mut trained, mut samples) = (Vec::new(), 0);
    for binary in binaries {
        let build_id = build_id(binary);
        let real_path = binary.canonicalize()?;
        let is_same = |it: &&RecordedBinary| {
            it.path == real_path || (build_id.is_some() && it.build_id == build_id)
        };
        let taken: u64 = recorded.iter().filter(is_same).map(|it| it.samples).sum();
        if taken == 0 {
            continue;
        }
        match generate(recordings, binary, &options) {
            Ok(generated) => merger.add(generated.profile)?,
            // A program may do little more than start a library, or the other way round.
            Err(Error::EmptyProfile { .. } | Error::NoSamplesInBinary { .. }) => continue,
            Err(error @ Error::NoDebugInfo { .. }) => {
                bail!("{error}\nhelp: stop the build from stripping it")
            }
            Err(error) => return Err(commands::generate::explain(error)),
        }
        trained.push(binary.clone());
        samples += taken;
    }
    if trained.is_empty() {
        let elsewhere = recorded
            .first()
            .map(|it| format!("; most are in {}", it.path.display()));
        bail!(
            "there are no samples in what the build made{}\n\
             help: the workload must keep that busy, at best for a second or more",
            elsewhere.unwrap_or_default()
        );
    }
    if samples < FEW_SAMPLES {
        eprintln!("warning: only {samples} samples; a longer workload gives a better profile");
    }
    Ok((merger.finish().profile, trained))
}

/// The workload may run a copy, such as an installed one.
fn build_id(binary: &Path) -> Option<Vec<u8>> {
    let file = object::ReadCache::new(std::fs::File::open(binary).ok()?);
    let id = object::Object::build_id(&object::File::parse(&file).ok()?);
    Some(id.ok()??.to_vec())
}
