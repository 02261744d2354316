//! Listing the binaries of a recording, and picking one when `--binary` is not given.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::bail;
use reheat_binary::{Binary, Store};
use reheat_generate::{Options, RecordedBinary, Recording, recorded_binaries};
use serde_json::json;

use super::explain;

/// A binary is the obvious one if it has this many times the samples of the next.
const LEAD: u64 = 3;
const LISTED: usize = 10;

pub fn list(recordings: &[Recording], options: &Options, json: bool) -> anyhow::Result<()> {
    let binaries = find(recordings, options)?;
    if json {
        let row = |binary: &RecordedBinary| {
            json!({
                "path": binary.path,
                "build_id": binary.build_id.as_deref().map(hex),
                "samples": binary.samples,
                "share": binary.share,
            })
        };
        super::report::print(format_args!(
            "{:#}\n",
            json!(binaries.iter().map(row).collect::<Vec<_>>())
        ))
    } else {
        super::report::print(table(&binaries))
    }
}

pub fn pick(recordings: &[Recording], options: &Options) -> anyhow::Result<PathBuf> {
    if recordings.iter().any(|recording| {
        recording
            .path()
            .metadata()
            .is_ok_and(|file| !file.is_file())
    }) {
        bail!("--binary is needed when the recording comes through a pipe");
    }
    let binaries = find(recordings, options)?;
    eprint!("{}", table(&binaries[..binaries.len().min(LISTED)]));
    let mut usable = binaries.iter().filter(|binary| is_usable(binary, options));
    match (usable.next(), usable.next()) {
        (None, _) => {
            bail!("none of these binaries is here with debug info; name one with --binary")
        }
        (Some(first), Some(second)) if first.samples < LEAD * second.samples => bail!(
            "both {} and {} have many samples; choose with --binary",
            first.path.display(),
            second.path.display()
        ),
        (Some(first), _) => {
            eprintln!("using --binary {}", first.path.display());
            Ok(first.path.clone())
        }
    }
}

fn find(recordings: &[Recording], options: &Options) -> anyhow::Result<Vec<RecordedBinary>> {
    let binaries = recorded_binaries(recordings, options).map_err(explain)?;
    if binaries.is_empty() {
        bail!(
            "the recording has no sample in a file that it names; give --binary, or run `perf script` with --show-mmap-events"
        );
    }
    Ok(binaries)
}

fn is_usable(recorded: &RecordedBinary, options: &Options) -> bool {
    let store = Store::default();
    recorded.path.is_file()
        && Binary::open(&store, &recorded.path, &options.debug_files)
            .is_ok_and(|binary| binary.has_debug_info() || binary.probe_sections().is_some())
}

fn table(binaries: &[RecordedBinary]) -> String {
    let mut table = format!("{:>6}  {:>10}  binary\n", "share", "samples");
    for RecordedBinary {
        path,
        samples,
        share,
        ..
    } in binaries
    {
        _ = writeln!(
            table,
            "{:5.1}%  {samples:>10}  {}",
            100.0 * share,
            path.display()
        );
    }
    table
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
