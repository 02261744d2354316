use proptest::collection::vec;
use proptest::prelude::*;
use reheat_profile::{Comparison, Merger, Profile};

use crate::random::{build, config, flavours, profiles, samples};
use crate::{parse, text};

fn merge<'a>(profiles: impl IntoIterator<Item = &'a Profile>) -> Profile {
    let mut merger = Merger::new();
    for profile in profiles {
        merger.add(profile.clone()).unwrap();
    }
    merger.finish().profile
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn merging_equals_recording_it_all_at_once(runs in vec(samples(), 1..8), flavour in flavours()) {
        let parts: Vec<_> = runs.iter().map(|run| build(run, flavour, 1)).collect();
        let expected = text(&build(&runs.concat(), flavour, 1));
        prop_assert_eq!(&text(&merge(&parts)), &expected);
        prop_assert_eq!(&text(&parse(&parts.iter().map(text).collect::<String>())), &expected);
    }

    #[test]
    fn order_and_grouping_do_not_matter_even_with_clashes_and_md5(
        runs in vec((samples(), 0..3u64, proptest::bool::weighted(0.1)), 3..7),
        flavour in flavours(),
    ) {
        let part = |(run, checksum, md5): &(Vec<_>, u64, bool)| {
            let mut profile = build(run, flavour, *checksum);
            if *md5 {
                profile.hash_names();
            }
            profile
        };
        let parts: Vec<_> = runs.iter().map(part).collect();
        let bytes = |profile: Profile| profile.to_bytes(&Default::default()).unwrap();
        let stages: Vec<_> = parts.chunks(2).rev().map(merge).collect();
        prop_assert_eq!(text(&merge(&parts)), text(&merge(parts.iter().rev())));
        prop_assert_eq!(bytes(merge(&parts)), bytes(merge(&stages)));
    }

    #[test]
    fn a_weight_is_repeated_addition(mut profile in profiles()) {
        let thrice = merge([&profile; 3]);
        profile.scale(3);
        prop_assert_eq!(text(&profile), text(&thrice));
    }

    #[test]
    fn similarity_is_symmetric_and_blind_to_md5(a in samples(), b in samples(), flavour in flavours()) {
        let (a, b) = (build(&a, flavour, 1), build(&b, flavour, 1));
        let mut hashed = a.clone();
        hashed.hash_names();
        let (forward, backward) = (Comparison::new(&a, &b)?, Comparison::new(&b, &hashed)?);
        prop_assert!((forward.similarity - backward.similarity).abs() < 1e-9);
        prop_assert_eq!(forward.samples.only_base, backward.samples.only_test);
    }
}

#[test]
fn the_greatest_checksum_wins_and_the_clash_is_reported() {
    let version = |count, checksum| {
        parse(&format!(
            "f:{count}:0\n 1: {count}\n !CFGChecksum: {checksum}\n"
        ))
    };
    let mut merger = Merger::new();
    for profile in [
        version(100, 7),
        version(1, 8),
        version(100, 7),
        version(2, 8),
    ] {
        merger.add(profile).unwrap();
    }
    let merged = merger.finish();
    assert_eq!(text(&merged.profile), text(&version(3, 8)));
    assert_eq!(merged.clashes, ["f"]);
}

#[test]
fn targets_are_reordered_when_a_later_input_brings_nothing_new() {
    let (first, second) = (
        parse("f:3:1\n 1: 3 a:2 b:1\n 2: 0\n"),
        parse("f:5:1\n 1: 5 b:5\n"),
    );
    assert_eq!(
        text(&merge([&first, &second])),
        "f:8:2\n 1: 8 b:6 a:2\n 2: 0\n"
    );
}
