use proptest::prelude::*;
use reheat_profile::{
    Flavour, Format, Names, Profile, SymbolList, Tree, WriteError, WriteOptions, identify,
};

use crate::random::{NAMES, config, profiles};
use crate::{encodings, parse, text};

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn every_encoding_gives_back_the_profile(profile in profiles()) {
        for options in encodings() {
            let is_plain = profile.flavour() == Flavour::default();
            let holds_it = is_plain || matches!(options.format, Format::Text | Format::ExtBinary);
            let written = profile.to_bytes(&options);
            if !holds_it {
                let refused = matches!(written, Err(WriteError::Unsupported { .. }));
                prop_assert!(refused);
                continue;
            }
            let bytes = written?;
            let (header, read) = (identify(&bytes)?, Profile::read(&bytes)?);
            let mut expected = profile.clone();
            if options.md5 {
                expected.hash_names();
            }
            prop_assert_eq!(text(&read), text(&expected));
            prop_assert_eq!(read.summary(), expected.summary());
            prop_assert_eq!(read.flavour(), profile.flavour());
            prop_assert_eq!(
                (header.format, header.flavour, header.md5, header.split),
                (options.format, profile.flavour(), options.md5, options.split)
            );
        }
    }

    #[test]
    fn md5_names_survive_text(mut profile in profiles()) {
        profile.hash_names();
        let read = parse(&text(&profile));
        prop_assert_eq!(text(&read), text(&profile));
        for name in NAMES {
            prop_assert_eq!(read.find(name).is_some(), profile.find(name).is_some());
        }
    }

    #[test]
    fn text_refuses_a_name_or_gives_it_back(name in "(vtables )?[a1 :@.#!\\[\\]\r\n\t-]{0,6}", contexts: bool) {
        let (mut names, mut tree) = (Names::new(), Tree::new());
        let (main, odd) = (names.intern("main"), names.intern(&name));
        let root = tree.root_or_insert(odd);
        let callee = tree.child_or_insert(root, Default::default(), odd);
        tree[callee].add_target(Default::default(), odd, 2);
        tree[callee].add_target(Default::default(), main, 1);
        let profile = tree.freeze(names, Flavour { contexts, ..Flavour::default() });
        if let Ok(bytes) = profile.to_bytes(&Format::Text.into()) {
            let binary = WriteOptions::default();
            prop_assert_eq!(Profile::read(&bytes)?.to_bytes(&binary)?, profile.to_bytes(&binary)?);
        }
    }

    #[test]
    fn a_size_limit_keeps_as_many_of_the_hottest_as_fit(profile in profiles(), share in 0.0..1.1) {
        let whole = text(&profile);
        let limit = (whole.len() as f64 * share) as usize;
        let mut shrunk = profile.clone();
        shrunk.shrink_to_fit(limit as u64, &Format::Text.into())?;
        prop_assert!(text(&shrunk).len() <= limit && whole.starts_with(&text(&shrunk)));
        let (mut one_more, mut ranks) = (profile.clone(), 0..);
        one_more.retain(|_, _| ranks.next() <= Some(shrunk.len()));
        prop_assert!(shrunk.len() == profile.len() || text(&one_more).len() > limit);
    }

    #[test]
    fn a_symbol_list_is_a_set(listed in proptest::collection::vec("[abé]{0,3}", 0..20), other in "[abé]{0,3}") {
        let mut profile = parse("main:1:1\n");
        profile.set_symbols(listed.iter().map(String::as_str).collect::<SymbolList>());
        let read = Profile::read(&profile.to_bytes(&WriteOptions::default())?)?;
        prop_assert!(listed.iter().all(|symbol| read.symbols().contains(symbol)));
        prop_assert_eq!(read.symbols().contains(&other), listed.contains(&other));
    }
}

#[test]
fn a_large_profile_is_the_same_on_any_number_of_threads() {
    let function = |n: u32| {
        let (name, callee) = (n.wrapping_mul(7919) % 20_000, n % 500);
        format!("_ZN9namespace5ClassI{name}E:{n}:1\n 1: {n} g{callee}:1\n 2: g{callee}:5\n  1: 5\n")
    };
    let source: String = (0..30_000).map(function).collect();
    let convert = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.unwrap().install(|| {
            let binary = parse(&source).to_bytes(&WriteOptions::default()).unwrap();
            (text(&Profile::read(&binary).unwrap()), binary)
        })
    };
    let alone = convert(1);
    assert!(alone == convert(5));
    assert!(alone.0 == text(&parse(&source)));
    assert_eq!(parse(&alone.0).len(), 20_000);
}

#[test]
fn the_suffix_flag_outlives_the_names() {
    let md5 = WriteOptions {
        md5: true,
        ..WriteOptions::default()
    };
    for (source, expected) in [("f.__uniq.1:1:1\n", true), ("f:1:1\n", false)] {
        let once = parse(source).to_bytes(&md5).unwrap();
        let twice = Profile::read(&once).unwrap().to_bytes(&md5).unwrap();
        assert_eq!(identify(&twice).unwrap().unique_suffixes, expected);
    }
}

#[test]
fn numbers_of_every_length_are_read_exactly() {
    let counts = (0..20).flat_map(|digits| {
        [
            10u64.pow(digits) - 1,
            10u64.pow(digits),
            u64::MAX / 10u64.pow(digits),
        ]
    });
    let lines: String = counts
        .zip(0..)
        .map(|(count, line)| format!(" {line}: {count}\n"))
        .collect();
    let source = format!("größe:1:1\n{lines}");
    assert_eq!(text(&parse(&source)), source);
}
