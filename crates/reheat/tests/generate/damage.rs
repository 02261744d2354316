//! Fuzzing: a damaged input gives a profile or an error, and never a panic.
//!
//! `REHEAT_FUZZ_ROUNDS` sets the number of rounds for each kind of input.

use std::fs;
use std::ops::Range;
use std::path::Path;

use fastrand::Rng;
use reheat_generate::{
    AddressBase, Error, Generated, Options, Recording, generate, symbolize_addresses,
};
use reheat_profile::{Format, Profile};

use crate::fixture::{BY_LINES, BY_PROBES, Folder};

const TELLING: [&[u8]; 10] = [
    &[0; 8],
    &[0xff; 8],
    &[0xff, 0xff, 0xff, 0x7f],
    &[0x80; 11],
    b"\n",
    b"\n\n\t",
    b"/0x",
    b"ffffffffffffffff",
    b"\n18446744073709551615\n",
    b"PERF_RECORD_MMAP2 1/1: [0(ffffffffffffffff) @ ffffffffffffff00]: x app\n",
];

fn mutate(bytes: &mut [u8], rng: &mut Rng) {
    for _ in 0..rng.usize(1..5) {
        // Headers come first and matter most.
        let limit = if rng.bool() {
            bytes.len()
        } else {
            bytes.len().min(1000)
        };
        let at = rng.usize(..limit);
        let patch = match rng.u8(..4) {
            0 => vec![rng.u8(..)],
            1 => vec![bytes[at] ^ 1 << rng.u8(..8)],
            2 => TELLING[rng.usize(..TELLING.len())].to_vec(),
            _ => bytes[rng.usize(..bytes.len())..]
                .iter()
                .take(rng.usize(1..64))
                .copied()
                .collect(),
        };
        bytes[at..]
            .iter_mut()
            .zip(patch)
            .for_each(|(byte, new)| *byte = new);
    }
}

/// Damages one of the `parts` of `file` in each round, or any of it if there are none.
fn fuzz(
    folder: &Folder,
    file: &str,
    parts: &[Range<usize>],
    run: impl Fn(&Path, &Options) -> Result<Generated, Error>,
) {
    let rounds = std::env::var("REHEAT_FUZZ_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let original = fs::read(folder.path.join(file)).unwrap();
    let mut survived = 0;
    for round in 0..rounds {
        let (mut bytes, mut rng) = (original.clone(), Rng::with_seed(round));
        mutate(
            &mut bytes[rng.choice(parts).cloned().unwrap_or(0..original.len())],
            &mut rng,
        );
        if parts.is_empty() && rng.u8(..8) == 0 {
            bytes.truncate(rng.usize(..bytes.len()));
        }
        folder.write(file, bytes);
        let options = Options {
            use_stacks: Some(rng.bool()),
            ..Options::default()
        };
        if let Ok(Generated { profile, .. }) = run(&folder.path, &options) {
            let written = profile.to_bytes(&Format::ExtBinary.into());
            if let Ok(bytes) = written {
                Profile::read(&bytes).unwrap_or_else(|error| panic!("round {round}: {error}"));
            }
            survived += 1;
        }
    }
    assert!(
        0 < survived,
        "every round was refused, so the later stages went untested"
    );
}

/// A copy whose script has only a few short samples.
fn with_short_script(folder: &Folder) -> Folder {
    let copy = folder.copy();
    let shorten = |line: &str| line.split_inclusive("/ ").take(40).collect::<String>() + "\n";
    copy.write(
        "app.script",
        copy.read("app.script")
            .lines()
            .take(120)
            .map(shorten)
            .collect::<String>(),
    );
    copy
}

fn from_script(folder: &Path, options: &Options) -> Result<Generated, Error> {
    generate(
        &[Recording::PerfScript(folder.join("app.script"))],
        &folder.join("app"),
        options,
    )
}

fn sections(folder: &Folder, prefix: &str) -> Vec<Range<usize>> {
    let listing = folder.sh("llvm-readelf-22 -SW app");
    let range = |line: &str| {
        let fields: Vec<_> = line[line.find(prefix)?..].split_whitespace().collect();
        let [offset, size] = [3, 4].map(|index| usize::from_str_radix(fields[index], 16).unwrap());
        Some(offset..offset + size)
    };
    let ranges: Vec<_> = listing.lines().filter_map(range).collect();
    assert!(!ranges.is_empty());
    ranges
}

#[test]
fn perf_data() {
    let folder = BY_PROBES.copy();
    for record in [
        "reheat record --overhead 30 -o app.data -- ./app",
        "reheat record --overhead 30 --no-compress -o app.data -- ./app",
        "perf record -q -N -e cpu-clock:u -e task-clock:u -F 300 -g -o - ./app fork > app.data",
    ] {
        folder.sh(record);
        fuzz(&folder, "app.data", &[], |folder, options| {
            generate(
                &[Recording::PerfData(folder.join("app.data"))],
                &folder.join("app"),
                options,
            )
        });
    }
}

#[test]
fn perf_script() {
    fuzz(
        &with_short_script(&BY_PROBES),
        "app.script",
        &[],
        from_script,
    );
}

#[test]
fn pseudo_probes() {
    let folder = with_short_script(&BY_PROBES);
    fuzz(
        &folder,
        "app",
        &sections(&folder, ".pseudo_probe"),
        from_script,
    );
}

#[test]
fn dwarf() {
    let folder = with_short_script(&BY_LINES);
    fuzz(&folder, "app", &sections(&folder, ".debug_"), from_script);
}

#[test]
fn elf() {
    fuzz(&with_short_script(&BY_PROBES), "app", &[], from_script);
}

#[test]
fn counts_of_addresses() {
    for folder in [&BY_LINES, &BY_PROBES].map(|folder| with_short_script(folder)) {
        folder.write(
            "addresses",
            folder.ours("--binary app --perfscript app.script --skip-symbolization"),
        );
        fuzz(&folder, "addresses", &[], |folder, options| {
            symbolize_addresses(
                &folder.join("addresses"),
                &folder.join("app"),
                AddressBase::Code,
                options,
            )
        });
    }
}
