//! `reheat order`, beside the order in which `opt-22` annotates functions.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;

const FUNCTIONS: usize = 400;

fn order(directory: &Path, flags: &[&str]) -> Vec<String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_reheat"));
    command.current_dir(directory).args(["order", "a.prof"]);
    let output = reheat_corpus::output(command.args(flags)).unwrap();
    let names = String::from_utf8_lossy(output.as_ref());
    names.lines().map(String::from).collect()
}

fn order_of(profile: &str, flags: &[&str]) -> Vec<String> {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("a.prof"), profile).unwrap();
    order(directory.path(), flags)
}

#[test]
fn the_policies_differ_inside_a_cycle() {
    let profile = "a:19:1\n 1: 19 b:10 c:9\nb:1:1\n 1: 1 a:1\nc:8:1\n 1: 8 b:8\n";
    assert_eq!(order_of(profile, &[]), ["a", "c", "b"]);
    assert_eq!(order_of(profile, &["--policy", "llvm"]), ["a", "b", "c"]);
}

#[test]
fn a_context_weighs_the_larger_of_its_target_and_its_entry_count() {
    let with = |target: u64, head: u64| {
        let forth = format!("[a]:9:1\n 1: 9 b:{target}\n[a:1 @ b]:9:{head}\n 1: 9\n");
        order_of(&(forth + "[b]:9:1\n 1: 9\n[b:1 @ a]:9:50\n 1: 9\n"), &[])
    };
    assert_eq!(with(40, 40), ["b", "a"]);
    assert_eq!(with(60, 40), ["a", "b"]);
    assert_eq!(with(40, 60), ["a", "b"]);
}

#[test]
fn names_can_be_demangled() {
    assert_eq!(order_of("_Z1fi:1:1\n 1: 1\n", &["--demangle"]), ["f(int)"]);
}

/// Calls go mostly to neighbours, which makes cycles of all sizes, and many weights are equal.
fn random_profile(rng: &mut Rng, contexts: bool) -> Result<String, std::fmt::Error> {
    let mut profile = String::new();
    let mut records = String::new();
    for caller in 0..FUNCTIONS {
        match contexts {
            true => writeln!(profile, "[f{caller}]:9:1\n 1: 9")?,
            false => writeln!(profile, "f{caller}:9:1\n 1: 9")?,
        }
        for line in 2..rng.u8(2..7) {
            let [callee, next] = [(); 2].map(|()| (caller + rng.usize(..9)).saturating_sub(3));
            let [called, entered] = [(); 2].map(|()| rng.u8(1..5));
            let context = format!("f{caller}:{line} @ f{callee}");
            match (contexts, rng.bool()) {
                (false, false) => {
                    writeln!(profile, " {line}: f{callee}:9\n  1: {entered} f{next}:2")?
                }
                (true, false) => writeln!(records, "[{context}:1 @ f{next}]:9:{entered}\n 1: 9")?,
                (_, true) => {
                    writeln!(profile, " {line}: 9 f{callee}:{called}")?;
                    if contexts {
                        writeln!(records, "[{context}]:9:{}\n 1: 2", entered - 1)?;
                    }
                }
            }
        }
    }
    Ok(profile + &records)
}

/// Function `fN` has one sampled instruction, on line `N + 2`, which `opt` makes a remark about.
fn order_in_llvm(directory: &Path) -> Vec<String> {
    let mut ir = String::from(
        r#"!llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!2}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
        !1 = !DIFile(filename: "a.c", directory: "")
        !2 = !{i32 2, !"Debug Info Version", i32 3}
        "#,
    );
    for function in 0..FUNCTIONS {
        let (id, start, line) = (function + 3, function + 1, function + 2);
        ir += &format!(
            r#"define void @f{function}() "use-sample-profile" !dbg !{id} {{
              ret void, !dbg !DILocation(line: {line}, scope: !{id})
            }}
            !{id} = distinct !DISubprogram(name: "f{function}", file: !1, line: {start},
              type: !DISubroutineType(types: !{{}}), spFlags: DISPFlagDefinition, unit: !0)
            "#
        );
    }
    fs::write(directory.join("a.ll"), ir).unwrap();
    let output = Command::new("opt-22")
        .current_dir(directory)
        .args(["-passes=sample-profile", "-sample-profile-file=a.prof"])
        .args([
            "-pass-remarks-analysis=sample-profile",
            "-disable-output",
            "a.ll",
        ])
        .output()
        .expect("opt-22 is installed");
    let remarks = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{remarks}");
    let applied = remarks.lines().filter(|remark| remark.contains("Applied"));
    let lines = applied.filter_map(|remark| remark.split(':').nth(2)?.parse::<usize>().ok());
    lines.map(|line| format!("f{}", line - 2)).collect()
}

#[test]
fn the_llvm_policy_gives_llvms_order() {
    for seed in 0..6 {
        let directory = tempfile::tempdir().unwrap();
        let profile = random_profile(&mut Rng::with_seed(seed), seed % 2 == 1).unwrap();
        fs::write(directory.path().join("a.prof"), profile).unwrap();
        let mut ours = order(directory.path(), &["--policy", "llvm"]);
        ours.retain(|name| name[1..].parse::<usize>().unwrap() < FUNCTIONS);
        assert_eq!(ours, order_in_llvm(directory.path()), "seed {seed}");
    }
}
