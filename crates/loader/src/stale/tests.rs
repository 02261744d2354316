use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use reheat_profile::{Format, Location, Profile};

use super::rust_name::RustName;
use super::{Callee, Changes, Presence, Scope, Shapes, Site};

/// `module` has a line for each function: its name, then sites such as `3`, `4.1=g` or `5=*`.
/// A name in brackets is only inlined.
fn compare(profile: &str, module: &str) -> (Changes, Profile) {
    let mut profile = Profile::read(profile.as_bytes()).unwrap();
    let (mut sites, mut defined) = (Vec::new(), Vec::new());
    for line in module.lines() {
        let mut words = line.split_whitespace();
        let name = words.next().unwrap();
        let function = profile.intern(name.trim_matches(['[', ']']));
        defined.extend((!name.starts_with('[')).then_some(function));
        for word in words {
            let (place, callee) = match word.split_once('=') {
                Some((place, "*")) => (place, Callee::Indirect),
                Some((place, name)) => (place, Callee::Named(profile.intern(name))),
                None => (word, Callee::None),
            };
            let (line, discriminator) = place.split_once('.').unwrap_or((place, "0"));
            let location = Location::new(line.parse().unwrap(), discriminator.parse().unwrap());
            sites.push((function, Site { location, callee }));
        }
    }
    let mut code: Shapes = sites.into_iter().collect();
    defined
        .into_iter()
        .for_each(|name| code.declare(name, Presence::Whole));
    let scope = Scope {
        locations: true,
        names: true,
    };
    (Changes::find(&code, &profile, scope), profile)
}

fn translated(profile: &str, module: &str) -> String {
    let (changes, profile) = compare(profile, module);
    let tree = changes.translate(&profile);
    let fresh = tree.freeze(profile.names().clone(), profile.flavour());
    String::from_utf8(fresh.to_bytes(&Format::Text.into()).unwrap()).unwrap()
}

fn renames(profile: &str, module: &str) -> Vec<[String; 2]> {
    let (changes, profile) = compare(profile, module);
    let text = |name| profile.names().spelling(name).to_string();
    let mut pairs: Vec<_> = changes.renames().map(|(a, b)| [text(a), text(b)]).collect();
    pairs.sort();
    pairs
}

#[test]
fn an_unchanged_function_is_left_alone_though_few_of_its_calls_were_sampled() {
    let profile = "f:9:1\n 4: 9 log:9\n 6: 9 handler:9\n 7: 9 memcpy:9\n";
    let (changes, _) = compare(profile, "f 1=log 2=log 3 4=log 5=log 6=* 7 8=log");
    assert!(changes.is_empty() && !changes.suspects_renames());
}

#[test]
fn lines_follow_their_calls_down() {
    assert_eq!(
        translated(
            "f:9:1\n 0: 1\n 1: 2 a:2\n 3: 3\n 5: 5\n 4: b:4\n  1: 4\n",
            "f 0 1=a 2=new 3=new 6 7=b 8\nb 1",
        ),
        "f:9:1\n 0: 1\n 1: 2 a:2\n 6: 3\n 8: 5\n 7: b:4\n  1: 4\n",
    );
}

#[test]
fn blocks_may_change_places() {
    assert_eq!(
        translated(
            "f:9:1\n 1: 1 a:1\n 2: 2 b:2\n 3: 3\n 5: 5 c:5\n 6: 6 d:6\n",
            "f 1=c 2=d 4=a 5=b 6",
        ),
        "f:9:1\n 1: 5 c:5\n 2: 6 d:6\n 4: 1 a:1\n 5: 2 b:2\n 6: 3\n",
    );
}

#[test]
fn a_function_without_calls_is_matched_by_its_discriminators_and_gaps() {
    assert_eq!(
        translated(
            "f:9:1\n 0: 1\n 1.1: 2\n 1.2: 3\n 2: 4\n 4: 5\n 7: 6\n",
            "f 0 1 3.1 3.2 4 6 9",
        ),
        "f:9:1\n 0: 1\n 3.1: 2\n 3.2: 3\n 4: 4\n 6: 5\n 9: 6\n",
    );
}

#[test]
fn a_deleted_call_gives_its_context_back_to_the_callee() {
    let profile =
        "[f]:9:1\n 1: 1 a:1\n 3: 3 b:3\n 4: 4 c:4\n[f:2 @ gone]:5:5\n 1: 5\n[f:4 @ c]:4:4\n 1: 4\n";
    assert_eq!(
        translated(profile, "f 1=a 2=b 3=c"),
        "[f]:9:1\n 1: 1 a:1\n 2: 3 b:3\n 3: 4 c:4\n[gone]:5:5\n 1: 5\n[f:3 @ c]:4:4\n 1: 4\n",
    );
}

#[test]
fn a_rewritten_function_loses_its_lines() {
    let profile = "f:9:1\n 1: 1 a:1\n 2: 0 b:2\n 3: 0 c:3\n 4: 0 d:3\n";
    let module = "f 1 2 3 4 5\ng 1=a 2=b 3=c 4=d";
    assert_eq!(translated(profile, module), "f:9:1\n");
}

const CALLER: &str = "main:9:1\n 1: 9 old:9\n";
const CALLEE: &str = "old:9:9\n 1: 9\n 3: 9 puts:9\n 4.1: 9\n";

#[test]
fn a_renamed_function_is_found_by_its_place_and_shape() {
    let (profile, module) = (format!("{CALLER}{CALLEE}"), "main 1=new\nnew 1 3=puts 4.1");
    assert_eq!(translated(&profile, module), profile.replace("old", "new"));
    assert!(compare(CALLER, module).0.suspects_renames());
    assert!(renames(&profile, "main 1=new\nnew 2=exit").is_empty());
}

#[test]
fn shape_alone_serves_unless_two_fit() {
    let body = "9:9\n 1: 9 a:9\n 2: 9 b:9\n 4: 9 c:9\n";
    let module = "new 1=a 2=b 3=d 4=c";
    assert_eq!(renames(&format!("old:{body}"), module), [["old", "new"]]);
    assert!(renames(&format!("old:{body}twin:{body}"), module).is_empty());
}

/// Legacy names, v0 names, and v0 names after a change of version, as rustc made them.
const GO: [&str; 3] = [
    "_ZN1a2go17h088cda3e1547d586E",
    "_RNvCs4Q2Qx8jI5j6_1a2go",
    "_RNvCs6wXry9DQMRX_1a2go",
];
const GET_U8: [&str; 3] = [
    "_ZN1a10W$LT$T$GT$3get17hb6203e9831df15deE",
    "_RNvMs0_Cs4Q2Qx8jI5j6_1aINtB5_1WhE3getB5_",
    "_RNvMs0_Cs6wXry9DQMRX_1aINtB5_1WhE3getB5_",
];
const GET_U16: [&str; 3] = [
    "_ZN1a10W$LT$T$GT$3get17hbefe45b032161cb6E",
    "_RNvMs0_Cs4Q2Qx8jI5j6_1aINtB5_1WtE3getB5_",
    "_RNvMs0_Cs6wXry9DQMRX_1aINtB5_1WtE3getB5_",
];

#[test]
fn generic_instances_stay_apart_across_hashes_and_schemes() {
    for (old, new) in [(0, 1), (1, 0), (1, 2)] {
        let [go, narrow, wide] = [GO, GET_U8, GET_U16].map(|names| names[old]);
        let profile = format!("{go}:9:1\n 1: 9 {narrow}:9\n 2: {wide}:9\n  1: 9\n");
        let [go, narrow, wide] = [GO, GET_U8, GET_U16].map(|names| names[new]);
        let module = format!("{go} 1={narrow} 2={wide}\n{narrow} 1\n[{wide}] 1");
        let mut expected = [GO, GET_U8, GET_U16].map(|names| [names[old], names[new]]);
        expected.sort();
        assert_eq!(renames(&profile, &module), expected);
    }
}

#[test]
fn new_hashes_are_noticed_beside_a_function_that_kept_its_name() {
    let inline = "_RNvNtCsgEmfK2I1SDS_4core3mem4swap";
    let [go, stop] = ["2go", "4stop"].map(|name| format!("_RNvCs4Q2Qx8jI5j6_1a{name}"));
    let module = format!("{inline} 1\n{go} 1\n{stop} 1");
    let profile = |name: &str| format!("{name}:9:1\n 1: 9\n");
    assert!(compare(&profile(inline), &module).0.suspects_renames());
    assert!(!compare(&profile(&go), &module).0.suspects_renames());
}

#[test]
fn an_instance_never_takes_the_profile_of_another() {
    let profile = |name: &str| format!("{name}:9:1\n 1: 9\n");
    assert!(renames(&profile(GET_U8[1]), &format!("{} 1", GET_U16[2])).is_empty());
    let both = format!("{} 1\n{} 1", GET_U8[1], GET_U16[1]);
    assert!(renames(&profile(GET_U8[0]), &both).is_empty());
}

#[test]
fn legacy_and_v0_names_of_one_function_agree_and_others_do_not() {
    let pairs = [
        (GO[0], GO[1]),
        (GET_U8[0], GET_U8[1]),
        (
            "_ZN1a10W$LT$T$GT$3get28_$u7b$$u7b$closure$u7d$$u7d$17h094f847748a7c74fE",
            "_RNCNvMs0_Cs4Q2Qx8jI5j6_1aINtB7_1WhE3get0B7_",
        ),
        (
            "_ZN1a1m31_$LT$impl$u20$a..W$LT$T$GT$$GT$3far17h7f8cafffa00e9b16E",
            "_RNvMs_NtCs4Q2Qx8jI5j6_1a1mINtB6_1WhE3farB6_",
        ),
        (
            "_ZN1a1m38_$LT$impl$u20$a..Tr$u20$for$u20$u8$GT$3req17h9dcef9b61813a732E",
            "_RNvXNtCs4Q2Qx8jI5j6_1a1mhNtB4_2Tr3req",
        ),
        (
            "_ZN31_$LT$$RF$T$u20$as$u20$a..Tr$GT$3req17h2054a07153d5b5a0E",
            "_RNvXCs4Q2Qx8jI5j6_1aRhNtB2_2Tr3reqB2_",
        ),
        (
            "_ZN1a2Tr8provided17h3af01abeb05e45f6E",
            "_RNvYINtCs4Q2Qx8jI5j6_1a1WhENtB5_2Tr8providedB5_",
        ),
        (
            "_ZN4core3ptr35drop_in_place$LT$a..W$LT$u8$GT$$GT$17hfc86496f41b34b0fE",
            "_RINvNtCsgEmfK2I1SDS_4core3ptr13drop_in_placeINtCs4Q2Qx8jI5j6_1a1WhEEBJ_",
        ),
    ];
    let parse = |symbol| RustName::parse(symbol).unwrap();
    for (row, (legacy, _)) in pairs.iter().enumerate() {
        for (column, (_, v0)) in pairs.iter().enumerate() {
            assert_eq!(
                parse(legacy).may_be(&parse(v0)),
                row == column,
                "{legacy} {v0}"
            );
        }
    }
    assert!(RustName::parse("_ZN3foo3barE").is_none());
}

/// Lines with gaps between them, some calling one of a few functions.
fn bodies() -> impl Strategy<Value = Vec<(u32, Option<u8>)>> {
    let gap = prop_oneof![9 => 1..4u32, 1 => 1..2000u32];
    prop::collection::vec((gap, prop::option::of(0..6u8)), 1..30).prop_map(|steps| {
        let place = |line: &mut u32, (gap, callee)| {
            *line += gap;
            Some((*line, callee))
        };
        steps.into_iter().scan(0, place).collect()
    })
}

fn compare_bodies(old: &[(u32, Option<u8>)], new: &[(u32, Option<u8>)]) -> Vec<Option<u32>> {
    let call = |callee: &Option<u8>, before: &str, after: &str| {
        callee.map_or(String::new(), |id| format!("{before}g{id}{after}"))
    };
    let lines = old
        .iter()
        .map(|(at, to)| format!(" {at}: 1{}\n", call(to, " ", ":1")));
    let sites = new
        .iter()
        .map(|(at, to)| format!(" {at}{}", call(to, "=", "")));
    let profile = "f:9:1\n".to_owned() + &lines.collect::<String>();
    let (changes, profile) = compare(&profile, &("f".to_owned() + &sites.collect::<String>()));
    let f = profile.names().find("f").unwrap();
    let moved = |&(line, _): &(u32, _)| Some(changes.location(f, Location::new(line, 0))?.line);
    old.iter().map(moved).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_sample_of_a_function_maps_to_itself(body in bodies(), sampled: u32) {
        let old: Vec<_> = (0..).zip(&body).filter(|(i, _)| sampled >> i & 1 == 1).map(|(_, &l)| l).collect();
        let same: Vec<_> = old.iter().map(|&(line, _)| Some(line)).collect();
        prop_assert_eq!(compare_bodies(&old, &body), same);
    }

    #[test]
    fn no_two_lines_map_to_one(old in bodies(), new in bodies()) {
        let mut lines: Vec<u32> = compare_bodies(&old, &new).into_iter().flatten().collect();
        lines.sort_unstable();
        prop_assert!(lines.windows(2).all(|pair| pair[0] != pair[1]));
    }
}
