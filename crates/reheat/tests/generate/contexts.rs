//! Profiles with calling contexts.

use crate::fixture::{BY_LINES, BY_PROBES, Folder, calls, parse};

const SCRIPT: &str = "--binary app --perfscript app.script";
const WHOLE: &str = "--csspgo-preinliner=0 --gen-cs-nested-profile=0 --csprof-merge-cold-context=0";

fn has_context(text: &str, functions: &[&str]) -> bool {
    let profile = parse(text);
    profile.functions().any(|function| {
        let names = function
            .context()
            .iter()
            .map(|frame| profile.names().text(frame.name).unwrap());
        names.eq(functions.iter().copied())
    })
}

#[test]
fn contexts_equal_llvm_profgens() {
    for folder in [&BY_PROBES, &BY_LINES] {
        let text = folder.assert_same_as_llvm(&format!("{SCRIPT} {WHOLE}"));
        assert!(has_context(&text, &["main", "step", "recurse", "recurse"]));
        assert!(!has_context(
            &text,
            &["main", "step", "recurse", "recurse", "recurse", "recurse"]
        ));
    }
    for flags in [
        &format!("{WHOLE} --compress-recursion=0"),
        &format!("{WHOLE} --csprof-max-context-depth=1"),
        "--csspgo-preinliner=0 --gen-cs-nested-profile=0 --profile-summary-hot-count=5000",
        "--sample-profile-hot-inline-threshold=1 --trim-cold-profile --gen-cs-nested-profile=0",
    ] {
        BY_PROBES.assert_same_as_llvm(&format!("{SCRIPT} {flags}"));
    }
}

#[test]
fn the_llvm_policy_pre_inlines() {
    let text = BY_PROBES.ours(&format!("{SCRIPT} --policy llvm"));
    assert!(parse(&text).flavour().pre_inlined);
    assert_eq!(text, BY_PROBES.theirs(SCRIPT));
}

#[test]
fn probes_and_stacks_give_plain_contexts_on_any_number_of_threads() {
    let text = BY_PROBES.theirs(&format!(
        "{SCRIPT} --csspgo-preinliner=0 --gen-cs-nested-profile=0"
    ));
    for threads in [1, 5] {
        assert_eq!(
            BY_PROBES.ours(&format!(
                "--binary app --perfdata app.data --threads {threads}"
            )),
            text
        );
    }
}

#[test]
fn a_profile_can_be_pre_inlined_later() {
    let folder = BY_PROBES.copy();
    folder.write("whole", folder.ours(&format!("{SCRIPT} {WHOLE}")));
    assert_eq!(
        folder.ours("--binary app --llvm-sample-profile whole --policy llvm"),
        folder.theirs(SCRIPT)
    );
}

#[test]
fn the_frame_of_a_tail_call_is_put_back() {
    let inferred = BY_PROBES.ours(&format!("{SCRIPT} {WHOLE}"));
    assert!(has_context(&inferred, &["main", "step", "forward", "leaf"]));
    assert!(!has_context(&inferred, &["main", "step", "leaf"]));
    let as_seen = BY_PROBES.ours(&format!("{SCRIPT} {WHOLE} --infer-missing-frames=0"));
    assert!(has_context(&as_seen, &["main", "step", "leaf"]));
}

#[test]
fn stacks_are_understood_however_perf_prints_them() {
    let folder = BY_PROBES.copy();
    let expected = folder.ours("--binary app --perfdata app.data");
    for fields in [
        "ip,brstack",
        "comm,pid,tid,time,period,event,ip,sym,dso,brstack",
    ] {
        folder.sh(&format!(
            "perf script --no-inline --show-mmap-events -F {fields} -i app.data > app.script"
        ));
        assert_eq!(folder.ours(SCRIPT), expected, "{fields}");
    }
}

#[test]
fn static_functions_of_one_name_keep_their_own_probes() {
    let folder = Folder::new().with_recorded_app("-g -fpseudo-probe-for-profiling");
    let summary = folder.summary(SCRIPT);
    assert_eq!(summary["undescribed_share"], 0.0);
}

#[test]
fn code_that_rustc_inlined_counts_for_the_function_with_the_probes() {
    let folder = Folder::new();
    let flags = "-O -Cdebuginfo=1 -Cno-prepopulate-passes -Cpasses=pseudo-probe -Ccodegen-units=1";
    folder.sh(&format!("rustc {flags} early_inlining.rs -o app"));
    folder.record("./app");
    let profile = parse(&folder.ours("--binary app --perfdata app.data --ignore-stack-samples"));
    assert!(profile.flavour().probes);
    let name = |function: reheat_profile::Function| profile.names().text(function.name()).unwrap();
    assert!(
        profile
            .functions()
            .all(|function| function.callees().count() == 0)
    );
    let callers = profile.functions().filter(|&caller| {
        profile
            .functions()
            .any(|callee| calls(&profile, caller, name(callee)) > 0)
    });
    assert!(callers.count() > 0);
    assert!(
        parse(&folder.ours("--binary app --perfdata app.data --policy llvm"))
            .flavour()
            .pre_inlined
    );
}
