use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use reheat_profile::{
    Comparison, Flavour, Format, Location, MAX_CONTEXT_FRAMES, MAX_INLINE_DEPTH, MAX_NAME_BYTES,
    Names, Problem, Profile, ReadError, Tree, WriteOptions, identify, sections,
};

use crate::random::{config, profiles};
use crate::{encodings, parse, text};

const CLEAN: &str = "main:30:2\n 1: 10 f:6 g:4\n 2: f:20\n  1: 20\nf:6:6\n 1: 6\n";

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn a_binary_profile_cut_at_any_byte_is_an_error_with_the_offset(profile in profiles()) {
        let binary = encodings().filter(|options| options.format != Format::Text);
        for bytes in binary.filter_map(|options| profile.to_bytes(&options).ok()) {
            // Fewer than four bytes of GCC's magic number are just letters.
            let least = if bytes.starts_with(b"adcg") { 4 } else { 1 };
            for offset in least..bytes.len() {
                let expected = ReadError::Binary { offset, problem: Problem::Truncated };
                prop_assert_eq!(Profile::read(&bytes[..offset]).err(), Some(expected));
            }
        }
    }
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn damage_gives_an_error_or_a_sound_profile(profile in profiles(), damage in vec(any::<(Index, u8)>(), 1..4)) {
        for mut bytes in encodings().filter_map(|options| profile.to_bytes(&options).ok()) {
            for (place, byte) in &damage {
                *place.get_mut(&mut bytes) = *byte;
            }
            let (_, part) = (identify(&bytes), Profile::read_for(&bytes, &["f"]));
            for read in [part, Profile::read(&bytes)].into_iter().flatten() {
                if !read.is_empty() && let Ok(once) = read.to_bytes(&WriteOptions::default()) {
                    prop_assert_eq!(Profile::read(&once)?.to_bytes(&WriteOptions::default())?, once);
                }
            }
        }
    }
}

#[test]
fn text_as_people_save_it_reads_as_the_clean_file() {
    let variants = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "  \n\n"),
        CLEAN.replace('\n', "\n# note\n   # indented note\n"),
        CLEAN.replace("\nf:6", "\n\u{feff}f:6"),
        format!("\u{feff}# title\n{CLEAN}"),
        CLEAN.trim_end().into(),
        // A function listed twice, a line listed twice, and lines out of order.
        "main:10:1\n 2: f:5\n  1: 5\n 1: 4 g:4\nf:6:6\n 1: 6\nmain:20:1\n 1: 3 f:2\n 2: f:15\n  1: 15\n 1: 3 f:4\n".into(),
    ];
    for variant in variants {
        let profile = parse(&variant);
        assert_eq!(text(&profile), CLEAN, "{variant:?}");
        assert_eq!(profile.summary(), parse(CLEAN).summary());
    }
}

#[test]
fn a_text_error_points_at_the_fault() {
    let cases = [
        ("main:1\n", 1, "main", "name:total:head"),
        (" 1: 5\n", 1, "1: 5", "no indentation"),
        ("main:1:1\n\t1: 5\n", 2, "\t", "tabs"),
        ("main:1:1\n\n 70000: 5\n", 3, "70000: 5", "65535"),
        (
            "main:1:1\n 1: 18446744073709551616\n",
            2,
            "18446744073709551616",
            "too large",
        ),
        ("main:1:1\n 1: -5 f:3\n", 2, "-5 f:3", "a count"),
        ("main:1:1\n 1: 1,000 f:3\n", 2, "1,000 f:3", "a count"),
        ("main:1:1\n 1: 5 f:3 g\n", 2, "g", "call target"),
        (
            "main:1:1\n !Checksum: 1\n",
            2,
            "!Checksum: 1",
            "!CFGChecksum",
        ),
        ("f:1:1\rg:1:1\r", 1, "f:1:1\rg", "CR alone"),
        ("main:1:1\n[f]:1:1\n", 2, "[f]", "cannot be mixed"),
    ];
    for (source, expected_line, fault, words) in cases {
        let Err(ReadError::Text {
            line,
            span,
            problem,
        }) = Profile::read(source.as_bytes())
        else {
            panic!("{source:?} gave no text error");
        };
        assert_eq!((line, &source[span]), (expected_line, fault));
        assert!(problem.to_string().contains(words), "{problem}");
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    let cases: [(&[u8], ReadError); 6] = [
        (b"\n# nothing\n", ReadError::Empty),
        (b"\xfflprofi\x81\x0d\0\0\0", ReadError::Instrumented),
        (b"\x81rforpl\xff\x0a\0\0\0", ReadError::Instrumented),
        (
            b"# IR level Instrumentation Flag\n:ir\nmain\n",
            ReadError::Instrumented,
        ),
        (b"PERFILE2\x68\0\0\0", ReadError::Recording),
        (b"\xff\xfem\0a\0", ReadError::Foreign("UTF-16 text")),
    ];
    for (bytes, expected) in cases {
        assert_eq!(identify(bytes), Err(expected));
    }
}

fn chain(depth: usize, name: &str, contexts: bool) -> Profile {
    let (mut names, mut tree) = (Names::new(), Tree::new());
    let name = names.intern(name);
    let root = tree.root_or_insert(name);
    let leaf = (1..depth).fold(root, |node, _| {
        tree.child_or_insert(node, Location::new(1, 0), name)
    });
    tree[leaf].add_count(Location::new(1, 0), 1);
    tree.freeze(
        names,
        Flavour {
            contexts,
            ..Flavour::default()
        },
    )
}

#[test]
fn each_limit_is_exact_in_every_format() {
    type Make = fn(usize) -> Profile;
    let limits: [(Make, Problem); 3] = [
        (
            |over| chain(MAX_INLINE_DEPTH + over, "f", false),
            Problem::DeepInlining,
        ),
        (
            |over| chain(MAX_CONTEXT_FRAMES + over, "f", true),
            Problem::LongContext,
        ),
        (
            |over| chain(1, &"f".repeat(MAX_NAME_BYTES + over), false),
            Problem::LongName,
        ),
    ];
    for (make, expected) in limits {
        let (at_limit, beyond) = (make(0), make(1));
        for format in [Format::Text, Format::Binary, Format::ExtBinary, Format::Gcc] {
            let Ok(bytes) = at_limit.to_bytes(&format.into()) else {
                assert!(at_limit.flavour().contexts);
                continue;
            };
            let mut read = Profile::read(&bytes).unwrap();
            assert_eq!(Comparison::new(&read, &at_limit).unwrap().similarity, 1.0);
            read.flatten();
            assert_eq!(read.len(), 1);
            match Profile::read(&beyond.to_bytes(&format.into()).unwrap()) {
                Err(ReadError::Text { problem, .. } | ReadError::Binary { problem, .. }) => {
                    assert_eq!(problem, expected)
                }
                _ => panic!("{format} went beyond the limit of {expected:?}"),
            }
        }
    }
}

#[test]
fn contexts_too_deep_to_nest_start_again_at_the_top() {
    let context = |depth| format!("[{}f]:1:0\n 2: 1\n", "f:1 @ ".repeat(depth));
    let mut profile = parse(&(0..MAX_INLINE_DEPTH + 5).map(context).collect::<String>());
    profile.nest(false);
    assert_eq!(
        parse(&text(&profile)).summary().total_count,
        MAX_INLINE_DEPTH as u64 + 5
    );
}

#[test]
fn a_false_length_is_refused_before_anything_is_allocated() {
    let whole = parse(CLEAN).to_bytes(&Format::Binary.into()).unwrap();
    let names = whole
        .windows(3)
        .position(|bytes| bytes == b"\x03f\0")
        .unwrap();
    let bytes = [
        &whole[..names],
        b"\xff\xff\xff\xff\xff\xff\xff\x7f",
        &whole[names + 1..],
    ]
    .concat();
    assert!(matches!(
        Profile::read(&bytes),
        Err(ReadError::Binary {
            problem: Problem::Truncated,
            ..
        })
    ));
}

#[test]
fn a_section_with_bytes_left_over_is_damaged() {
    let mut bytes = parse(CLEAN).to_bytes(&WriteOptions::default()).unwrap();
    // The sixth number of the summary says how many cutoffs follow.
    let cutoffs = sections(&bytes).unwrap()[0].offset + 5;
    bytes[cutoffs] -= 1;
    let error = Profile::read(&bytes).unwrap_err();
    assert!(error.to_string().contains("the end of the section"));
}

#[test]
fn a_hole_of_zeros_is_not_taken_for_part_of_a_name() {
    let source = format!("{}ma{}in:1:1\n", CLEAN.repeat(100), "\0".repeat(512));
    assert!(matches!(
        Profile::read(source.as_bytes()),
        Err(ReadError::Text { line: 601, .. })
    ));
}
