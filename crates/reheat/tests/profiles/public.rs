//! Android's production profiles and LLVM's test inputs, through every format that can hold them.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use reheat_profile::{Format, Profile, WriteError, WriteOptions};

use crate::Scratch;

/// LLVM takes the first digit of `1:100`, which lacks a space, for that space and reads 0.
const MISREAD_BY_LLVM: &str = "inline-hot-callsite-threshold.prof";

#[test]
fn llvm_sees_the_same_content_after_every_conversion() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    if !data.is_dir() {
        // Written directly, since the test harness hides what `eprintln!` prints.
        return writeln!(
            std::io::stderr(),
            "SKIPPED the public profiles: {} is missing",
            data.display()
        )
        .unwrap();
    }
    let entries = ["android", "llvm"]
        .into_iter()
        .flat_map(|set| fs::read_dir(data.join(set)).unwrap());
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| !path.ends_with("LICENSE.txt"));
    assert!(paths.len() > 100);
    paths.par_iter().for_each(|path| check(path));
}

/// Starting LLVM takes most of the time, so it reads all conversions at once: their sum must be
/// that many times the original.
fn check(path: &Path) {
    let scratch = Scratch::new();
    let mut original = fs::read(path).unwrap();
    let profile = Profile::read(&original).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    if path.ends_with(MISREAD_BY_LLVM) {
        original = String::from_utf8(original)
            .unwrap()
            .replace(" 1:100", " 1: 100")
            .into();
    }
    scratch.write("original", original);
    let text = |profile: &Profile| profile.to_bytes(&Format::Text.into()).unwrap();
    let expected = text(&profile);

    let packed = WriteOptions {
        compress: true,
        split: true,
        ..WriteOptions::default()
    };
    let mut converted = Vec::new();
    for options in [
        Format::Text.into(),
        Format::Binary.into(),
        Format::ExtBinary.into(),
        packed,
    ] {
        let bytes = match profile.to_bytes(&options) {
            Err(WriteError::Unsupported {
                format: Format::Binary,
                ..
            }) => continue,
            result => result.unwrap(),
        };
        assert!(
            text(&Profile::read(&bytes).unwrap()) == expected,
            "{path:?} as {options:?}"
        );
        // LLVM prints MD5 names as text, but cannot read them back.
        if options.format != Format::Text || !profile.names().has_md5() {
            converted.push(converted.len().to_string());
            scratch.write(&converted[converted.len() - 1], bytes);
        }
    }
    let llvm =
        |inputs: &str| scratch.run(&format!("llvm-profdata-22 merge --sample --text {inputs}"));
    let weighted = format!("--weighted-input={},original", converted.len());
    assert!(llvm(&converted.join(" ")) == llvm(&weighted), "{path:?}");

    let mut hashed = profile.clone();
    hashed.hash_names();
    let md5 = WriteOptions {
        md5: true,
        ..WriteOptions::default()
    };
    scratch.write("md5", profile.to_bytes(&md5).unwrap());
    assert!(
        llvm("md5").as_bytes() == text(&hashed),
        "{path:?} with MD5 names"
    );

    check_gcc(path, profile);
}

/// LLVM cannot read version 2. It has no totals and no room for flow-sensitive discriminators.
fn check_gcc(path: &Path, mut profile: Profile) {
    profile.mask_discriminators(0xffff);
    let bytes = match profile.to_bytes(&Format::Gcc.into()) {
        Err(WriteError::Unsupported { .. }) => {
            return assert!(profile.to_bytes(&Format::Binary.into()).is_err());
        }
        result => result.unwrap(),
    };
    let with_sums = |profile: &Profile| {
        let mut tree = reheat_profile::Tree::from_profile(profile);
        for root in tree.roots().collect::<Vec<_>>() {
            tree.recompute_totals(root);
        }
        let summed = tree.freeze(profile.names().clone(), Default::default());
        summed.to_bytes(&Format::Binary.into()).unwrap()
    };
    assert!(
        with_sums(&Profile::read(&bytes).unwrap()) == with_sums(&profile),
        "{path:?} as GCC"
    );
}
