//! Indirect calls.

use reheat_profile::{Format, Profile, guid};

use super::toy::Toy;
use super::{llvm, refusals, tuned};
use crate::compiler::{Phase, Target};
use crate::journal::{Event, Refusal, Verdict};

const FUNCTIONS: [(&str, &str); 6] = [
    ("main", "1 2:*"),
    ("f", "1 2:in_f"),
    ("g", "1 2:in_g"),
    ("rare", "1"),
    ("in_f", ""),
    ("in_g", ""),
];
const TWO_TARGETS: &str =
    "main:1320:1\n 1: 500\n 2: 20 rare:20\n 2: f:300\n  1: 300\n 2: g:500\n  1: 500\n";

#[test]
fn two_targets_at_one_site_survive_a_binary_round_trip_and_are_inlined_hottest_first() {
    let profile = Profile::read(TWO_TARGETS.as_bytes()).unwrap();
    for format in [Format::Binary, Format::ExtBinary] {
        for run in [llvm(), tuned()] {
            let mut toy = run.on(&FUNCTIONS, profile.to_bytes(&format.into()).unwrap());
            assert_eq!(toy.callees("main"), "in_g in_f *");
        }
    }
}

#[test]
fn the_other_targets_stay_as_a_value_profile_beside_the_marks() {
    let calls = llvm().on(&FUNCTIONS, TWO_TARGETS).calls_in("main");
    let profile = &calls[2].profile;
    let count_of = |name| {
        profile
            .targets
            .iter()
            .find(|it| it.guid == guid(name))
            .map(|it| it.count)
    };
    assert_eq!(
        ["f", "g", "rare"].map(count_of),
        [Some(u64::MAX), Some(u64::MAX), Some(20)]
    );
    assert_eq!(profile.total, 820);
}

#[test]
fn the_link_promotes_no_target_again() {
    let mut toy = llvm()
        .during(Phase::FullPreLink)
        .on(&FUNCTIONS, TWO_TARGETS);
    let events = llvm()
        .during(Phase::FullPostLink)
        .load_into(&mut toy, TWO_TARGETS);
    assert_eq!(toy.callees("main"), "in_g in_f *");
    assert_eq!(
        refusals(&events),
        [
            ("g", &Refusal::PromotedEnough),
            ("f", &Refusal::PromotedEnough)
        ]
    );
}

#[test]
fn thin_lto_waits_for_the_link() {
    let mut toy = llvm()
        .during(Phase::ThinPreLink)
        .on(&FUNCTIONS, TWO_TARGETS);
    assert_eq!(toy.callees("main"), "*");
    let rare = Target {
        guid: guid("rare"),
        count: 20,
    };
    assert_eq!(toy.calls_in("main")[0].profile.targets, [rare]);
}

#[test]
fn an_illegal_target_and_the_caller_itself_are_left() {
    let mut toy = Toy::new(&FUNCTIONS);
    toy.function("g").is_foreign = true;
    let events = llvm().load_into(&mut toy, TWO_TARGETS.replace(" f:", " main:"));
    assert_eq!(toy.callees("main"), "*");
    let forbidden = Refusal::Forbidden("it has another signature".into());
    assert_eq!(
        refusals(&events),
        [("g", &forbidden), ("main", &Refusal::Recursive)]
    );
}

#[test]
fn a_minor_target_is_not_worth_its_test() {
    let profile =
        "[main]:9:1\n 1: 9\n[main:2 @ f]:900:900\n 1: 900\n[main:2 @ g]:200:200\n 1: 200\n";
    let mut toy = Toy::new(&FUNCTIONS);
    let events = llvm().load_into(&mut toy, profile);
    assert_eq!(toy.callees("main"), "in_f *");
    assert_eq!(refusals(&events), [("g", &Refusal::MinorTarget)]);
    let is_promotion = |it: &&Event| {
        matches!(
            it,
            Event::Call {
                verdict: Verdict::Promoted,
                count: 900,
                ..
            }
        )
    };
    assert_eq!(events.iter().filter(is_promotion).count(), 1);
}
