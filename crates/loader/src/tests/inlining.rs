//! Which direct calls are inlined, and where the samples of the others go.

use reheat_profile::guid;

use super::toy::Toy;
use super::{llvm, refusals};
use crate::compiler::Phase;
use crate::journal::Refusal;

#[test]
fn replay_inlines_hot_instances_at_any_depth() {
    let functions = [
        ("main", "1:f >1 | 2:g"),
        ("f", "1:g 2:h"),
        ("g", "1"),
        ("h", "1"),
    ];
    let profile = "main:600:1\n 1: f:590\n  1: g:590\n   1: 590\n 2: g:10\n  1: 10\n";
    assert_eq!(llvm().on(&functions, profile).callees("main"), "h g");
}

#[test]
fn returned_counts_change_an_entry_count() {
    let functions = [("main", "1 2:f"), ("f", "1")];
    let profile = "main:140:1\n 1: 100\n 2: f:40\n  1: 40\nf:7:7\n 1: 7\n";
    let entries = |run: super::Run| run.on(&functions, profile).function("f").entry_count;
    assert_eq!(entries(llvm()), Some(7 + 40 + 1));
    assert_eq!(
        entries(llvm().with("profile-summary-hot-count", "40")),
        Some(7 + 1)
    );
}

#[test]
fn duplicates_of_a_call_return_its_counts_once() {
    let functions = [("main", "1 2:f 2:f"), ("f", "1")];
    let mut toy = llvm().on(&functions, "main:140:1\n 1: 100\n 2: f:40\n  1: 40\n");
    assert_eq!(toy.function("f").entry_count, Some(40 + 1));
}

#[test]
fn returned_counts_let_the_callee_inline() {
    let functions = [("main", "1 2:f"), ("f", "1 2:g"), ("g", "1")];
    let profile = "main:600:1\n 2: f:600\n  1: 100\n  2: g:500\n   1: 500\n";
    for (returns, left) in [("true", ""), ("false", "g")] {
        let mut toy = Toy::new(&functions);
        toy.function("f").cost = 3000;
        let events = llvm()
            .with("sample-profile-merge-inlinee", returns)
            .load_into(&mut toy, profile);
        let (cost, threshold) = (3000, 3000);
        assert_eq!(
            refusals(&events),
            [("f", &Refusal::TooCostly { cost, threshold })]
        );
        assert_eq!(toy.callees("f"), left);
    }
}

#[test]
fn contexts_that_stay_calls_are_merged_with_all_beneath_them() {
    let functions = [("main", "1:f 2:f 3:f"), ("f", "1 2:g"), ("g", "1")];
    let profile = "[main]:9:1\n 1: 9\n\
        [main:1 @ f]:900:900\n 1: 900\n\
        [main:2 @ f]:60:60\n 1: 60\n[main:2 @ f:2 @ g]:60:60\n 1: 60\n\
        [main:3 @ f]:70:70\n 1: 70\n[main:3 @ f:2 @ g]:70:70\n 1: 70\n";
    let mut toy = llvm().on(&functions, profile);
    assert_eq!(toy.callees("main"), "g f f");
    assert_eq!(toy.function("f").entry_count, Some(130));
    assert_eq!(
        toy.callees("f"),
        "",
        "two cold contexts add up to a hot one"
    );
}

#[test]
fn the_hottest_calls_use_up_the_growth_limit() {
    let functions = [
        ("main", "1:f 2:g 3:h"),
        ("f", "1 1 1"),
        ("g", "1 1 1"),
        ("h", "1 1 1"),
    ];
    let profile = "[main]:9:1\n 1: 9\n[main:1 @ f]:300:300\n 1: 300\n\
        [main:2 @ g]:200:200\n 1: 200\n[main:3 @ h]:400:400\n 1: 400\n";
    let run = llvm().with("sample-profile-inline-limit-min", "7");
    let mut toy = Toy::new(&functions);
    let events = run
        .with("sample-profile-inline-limit-max", "7")
        .load_into(&mut toy, profile);
    assert_eq!(toy.callees("main"), "g");
    assert_eq!(
        refusals(&events),
        [("g", &Refusal::CallerTooLarge { limit: 7 })]
    );
}

#[test]
fn deep_recursion_stops_at_the_growth_limit() {
    let functions = [("main", "1:f"), ("f", "1:f 1:f")];
    let context = |depth| format!("[main:1 @ {}f]:500:500\n 1: 500\n", "f:1 @ ".repeat(depth));
    let profile = "[main]:9:1\n 1: 9\n".to_owned() + &(0..60).map(context).collect::<String>();
    for run in [llvm(), super::tuned()] {
        let calls = run.on(&functions, &profile).calls_in("main").len();
        assert!((2..=1000).contains(&calls), "{calls}");
    }
}

#[test]
fn a_mark_from_the_preinliner_outweighs_the_cost() {
    for (attributes, left) in [("  !Attributes: 2\n", ""), ("", "f")] {
        let mut toy = Toy::new(&[("main", "1:f"), ("f", "1")]);
        toy.function("f").cost = 9999;
        let run = llvm().with("sample-profile-use-preinliner", "true");
        run.load_into(
            &mut toy,
            format!("main:500:1\n 1: f:500\n  1: 500\n{attributes}"),
        );
        assert_eq!(toy.callees("main"), left);
    }
}

#[test]
fn thin_lto_imports_the_hot_functions_of_other_modules() {
    let functions = [("main", "1:f"), ("f", "")];
    let profile = "main:900:1\n 1: f:900\n  1: 390 hot:385 rare:5\n  2: g:500\n   1: 500\n  3: cold:10\n   1: 10\n";
    let mut toy = llvm().during(Phase::ThinPreLink).on(&functions, profile);
    let (mut imports, mut expected) = (
        toy.function("main").imports.clone(),
        ["f", "g", "hot"].map(guid),
    );
    imports.sort_unstable();
    expected.sort_unstable();
    assert_eq!(imports, expected);
    assert!(
        llvm()
            .on(&functions, profile)
            .function("main")
            .imports
            .is_empty()
    );
}
