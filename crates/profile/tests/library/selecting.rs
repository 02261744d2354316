use proptest::prelude::*;
use proptest::sample::subsequence;
use reheat_profile::Profile;

use crate::random::{NAMES, config, profiles};
use crate::{encodings, parse, text};

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn reading_a_part_equals_reading_all_and_dropping_the_rest(profile in profiles(), wanted in subsequence(&NAMES[..], 0..3)) {
        for bytes in encodings().filter_map(|options| profile.to_bytes(&options).ok()) {
            let (part, mut whole) = (Profile::read_for(&bytes, &wanted)?, Profile::read_whole(&bytes)?);
            prop_assert_eq!((part.summary(), part.flavour()), (whole.summary(), whole.flavour()));
            whole.retain(|whole, function| {
                let mut names = function.context().iter().map(|frame| frame.name).chain([function.name()]);
                names.any(|name| wanted.iter().any(|text| whole.names().find(text) == Some(name)))
            });
            prop_assert_eq!(text(&part), text(&whole));
        }
    }
}

#[test]
fn with_a_symbol_list_a_part_knows_the_names_that_other_functions_mention() {
    let mut profile = parse("main:9:1\n 1: 4 called:4\n 2: inlined:5\n  1: 5\n");
    profile.set_symbols(["called", "inlined", "cold"].into_iter().collect());
    let bytes = profile.to_bytes(&Default::default()).unwrap();
    let wanted = ["called", "inlined", "cold"];
    let part = Profile::read_for(&bytes, &wanted).unwrap();
    assert!(part.is_empty() && part.symbols().contains("cold"));
    assert_eq!(
        wanted.map(|name| part.names().find(name).is_some()),
        [true, true, false]
    );
}
