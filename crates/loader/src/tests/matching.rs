//! Which function gets which samples, and what having none means.

use reheat_profile::{Format, Profile, WriteOptions, guid};

use super::toy::Toy;
use super::{llvm, tuned};
use crate::coverage::Coverage;

#[test]
fn suffixes_are_seen_through() {
    for symbol in [
        "f.llvm.123",
        "f.part.0",
        "f.cold",
        "f.cold.1",
        "f.7",
        "f.part.2.llvm.9",
    ] {
        for run in [llvm(), tuned()] {
            let mut toy = run.on(&[(symbol, "1")], "f:50:49\n 1: 50\n");
            assert_eq!(toy.function(symbol).entry_count, Some(50), "{symbol}");
        }
    }
}

#[test]
fn unique_suffixes_and_rust_symbols_keep_their_dots() {
    let names = [
        "f.__uniq.1",
        "f.__uniq.2",
        "_ZN8a..b..Ca3new17h01E",
        "_ZN8a..b..Cb3new17h02E",
    ];
    let profile = (10..)
        .zip(names)
        .map(|(count, name)| format!("{name}:{count}:0\n 1: {count}\n"));
    let symbols = names.map(|name| format!("{name}.llvm.5"));
    let mut toy = tuned().on(
        &symbols.each_ref().map(|it| (&it[..], "1")),
        profile.collect::<String>(),
    );
    assert_eq!(
        symbols.map(|it| toy.function(&it).entry_count),
        [10, 11, 12, 13].map(Some)
    );
}

#[test]
fn hashed_names_match_too() {
    let profile = Profile::read(b"main:500:1\n 1: f:500\n  1: 500\n").unwrap();
    let options = WriteOptions {
        md5: true,
        ..Format::ExtBinary.into()
    };
    let mut toy = llvm().on(
        &[("main", "1:f"), ("f", "1")],
        profile.to_bytes(&options).unwrap(),
    );
    assert_eq!(toy.callees("main"), "");
}

#[test]
fn a_renamed_callee_takes_the_instance_that_nothing_answers_to() {
    let profile = "main:1000:1\n 1: 500\n 2: old:500\n  1: 500\n";
    let run = || {
        tuned()
            .with("salvage-stale-profile", "false")
            .with("salvage-unused-profile", "false")
    };
    let renamed = [("main", "1 2:new"), ("new", "1")];
    assert_eq!(run().on(&renamed, profile).callees("main"), "");
    assert_eq!(llvm().on(&renamed, profile).callees("main"), "new");
    let both = [("main", "1 2:new"), ("new", "1"), ("old", "1")];
    assert_eq!(run().on(&both, profile).callees("main"), "new");
}

#[test]
fn no_samples_means_cold_only_for_a_function_that_the_profiled_program_had() {
    let functions = [
        ("main", "1"),
        ("unused", "1"),
        ("called", "1"),
        ("new", "1"),
    ];
    let mut profile = Profile::read(b"main:5:1\n 1: 5\nelsewhere:5:1\n 1: 5 called:5\n").unwrap();
    profile.set_symbols(["main", "unused", "called"].into_iter().collect());
    let bytes = profile.to_bytes(&Format::ExtBinary.into()).unwrap();
    let entries = |run: super::Run| {
        let mut toy = run.on(&functions, &bytes);
        ["unused", "called", "new"].map(|name| toy.function(name).entry_count)
    };
    assert_eq!(entries(llvm()), [Some(0), None, None]);
    assert_eq!(
        entries(llvm().with("profile-accurate-for-symsinlist", "false")),
        [None; 3]
    );
    assert_eq!(
        entries(llvm().with("profile-sample-accurate", "true")),
        [Some(0); 3]
    );
}

#[test]
fn samples_for_other_code_are_left_and_accounted_for() {
    let function = |name, count| format!("{name}:{count}:0\n 1: {count}\n !CFGChecksum: 7\n");
    let text = function("same", 60) + &function("changed", 30) + &function("gone", 10);
    let mut toy = Toy::new(&[("same", "1i"), ("changed", "1i")]);
    toy.checksums = vec![(guid("same"), 7), (guid("changed"), 8)];
    let run = llvm()
        .with("salvage-stale-profile", "false")
        .with("salvage-unused-profile", "false");
    let events = run.load_into(&mut toy, &text);
    assert_eq!(
        ["same", "changed"].map(|it| toy.function(it).entry_count),
        [Some(60), None]
    );

    let twice = events.iter().chain(&events);
    let coverage = Coverage::of(&Profile::read(text.as_bytes()).unwrap(), twice);
    assert_eq!(
        [coverage.applied, coverage.changed, coverage.absent],
        [60, 30, 10]
    );
}

#[test]
fn code_that_cannot_take_its_samples_gets_a_warning() {
    let probes = "f:5:0\n 1: 5\n !CFGChecksum: 7\n";
    assert!(tuned().on(&[("f", "1")], probes).warnings[0].contains("pseudo probes"));

    let mut toy = Toy::new(&[("f", "1")]);
    toy.function("f").facts.has_debug_info = false;
    llvm().load_into(&mut toy, "f:5:0\n 1: 5\n");
    assert!(toy.warnings[0].contains("no debug info"));
}
