//! No profile may break the compiler or change what a program computes.

use std::fmt::Write;

use fastrand::Rng;

use crate::Project;

const NAMES: [&str; 9] = [
    "main",
    "step",
    "fail",
    "_ZL5buildRji",
    "_ZNK9Operation5valueEl",
    "_ZNK8Variable5valueEl",
    "_ZNK8Constant5valueEl",
    "_ZN5GuardD2Ev",
    "printf",
];

fn name(rng: &mut Rng) -> &'static str {
    NAMES[rng.usize(..NAMES.len())]
}

fn count(rng: &mut Rng) -> u64 {
    match rng.u8(..40) {
        0 => u64::MAX,
        1 => rng.u64(..),
        2..10 => 0,
        _ => rng.u64(..100_000),
    }
}

fn location(rng: &mut Rng) -> String {
    match rng.u8(..5) {
        0 => format!("{}.{}", rng.u8(..12), rng.u8(1..4)),
        _ => rng.u8(..8).to_string(),
    }
}

fn write_body(text: &mut String, rng: &mut Rng, depth: usize, nests: bool) {
    let indent = " ".repeat(depth);
    for _ in 0..rng.u8(1..12) {
        write!(text, "{indent}{}: {}", location(rng), count(rng)).unwrap();
        for _ in 0..rng.u8(..3) {
            write!(text, " {}:{}", name(rng), count(rng)).unwrap();
        }
        text.push('\n');
    }
    for _ in 0..if nests && depth < 4 { rng.u8(..9) } else { 0 } {
        writeln!(
            text,
            "{indent}{}: {}:{}",
            location(rng),
            name(rng),
            count(rng)
        )
        .unwrap();
        write_body(text, rng, depth + 1, nests);
    }
}

fn random_profile(rng: &mut Rng, has_contexts: bool, has_probes: bool) -> String {
    let mut text = String::new();
    for _ in 0..if has_contexts { 400 } else { 12 } {
        let mut label = name(rng).to_owned();
        if has_contexts {
            for _ in 0..rng.u8(..3) {
                label = format!("{label}:{} @ {}", location(rng), name(rng));
            }
            label = format!("[{label}]");
        }
        writeln!(text, "{label}:{}:{}", count(rng), count(rng)).unwrap();
        write_body(&mut text, rng, 1, !has_contexts);
        if has_probes {
            text.push_str(" !CFGChecksum: 7\n");
        }
    }
    text
}

#[test]
fn random_profiles_leave_valid_code_with_the_same_output() {
    let project = Project::with(&["machine.cpp"]);
    project.run("clang++-22 -O2 machine.cpp -o plain");
    let expected = project.run("./plain 500");
    let mut rng = Rng::with_seed(1);
    let mut remarks = String::new();
    for round in 0..16 {
        let (has_contexts, has_probes) = (round & 1 != 0, round & 6 == 6);
        project.write(
            "random.prof",
            random_profile(&mut rng, has_contexts, has_probes),
        );
        let policy = if round & 8 != 0 { "llvm" } else { "tuned" };
        let hot = rng.u64(1..50_000);
        let flags = project.flags(&format!(
            "--profile random.prof --policy {policy} --profile-summary-hot-count={hot}"
        ));
        let lto = ["", "", "-flto=thin", "-flto=full"][rng.usize(..4)];
        remarks += &project.run(&format!(
            "clang++-22 -O2 {flags} {lto} -Xclang -llvm-verify-each -Rpass=reheat machine.cpp -o app"
        ));
        assert_eq!(project.run("./app 500"), expected, "round {round}");
    }
    assert!(remarks.contains("remark: promoted") && remarks.contains("remark: inlined"));
}

#[test]
fn a_hot_target_that_cannot_take_the_call_is_not_forced_in() {
    let project = Project::with(&["targets.c"]);
    for target in ["other_signature", "wider", "wider_always", "through"] {
        for samples in [
            format!(" 1: {target}:9000\n  1: 9000\n"),
            format!(" 1: 9000 {target}:9000\n"),
        ] {
            project.write(
                "app.prof",
                format!("through:9000:9000\n 1: 9000\n{samples}"),
            );
            let flags = project.flags("--profile app.prof");
            let remarks = project.run(&format!(
                "clang-22 -O2 -w {flags} '-Rpass=reheat|inline' targets.c -o app"
            ));
            assert!(remarks.contains("through has counts"), "{remarks}");
            assert!(
                !remarks.contains("into through") && !remarks.contains("into 'through'"),
                "{remarks}"
            );
            assert_eq!(project.run("./app"), "4\n");
        }
    }
}
