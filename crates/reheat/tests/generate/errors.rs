//! What cannot give a profile says why, fails, and leaves the old profile alone.

use crate::fixture::{BY_LINES, CLANG, Folder, LINES};

#[track_caller]
fn assert_refused(folder: &Folder, flags: &str, phrases: &[&str]) {
    folder.write("old.prof", "old");
    let output = folder.try_sh(&format!("reheat generate --output old.prof {flags}"));
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{flags}: {said}");
    assert!(
        phrases.iter().all(|phrase| said.contains(phrase)),
        "{flags}: {said}"
    );
    assert_eq!(folder.read("old.prof"), "old");
}

#[test]
fn unusable_files() {
    let folder = BY_LINES.copy();
    folder.sh("head -c 3000 app.data > cut.data; echo 1 > cut.raw; : > empty; llvm-objcopy-22 --only-keep-debug app symbols");
    for (flags, phrases) in [
        (
            "--binary nothing --perfdata app.data",
            &["nothing", "No such file"][..],
        ),
        (
            "--binary app --perfdata nothing.data",
            &["nothing.data", "No such file"],
        ),
        (
            "--binary main.c --perfdata app.data",
            &["main.c is not an ELF file"],
        ),
        (
            "--binary symbols --perfdata app.data",
            &["no linked code", "--debug-binary"],
        ),
        (
            "--binary app --perfdata app.script",
            &["not a perf.data", "--perfscript"],
        ),
        (
            "--binary app --perfscript app.data",
            &["is a perf.data", "--perfdata"],
        ),
        (
            "--binary app --perfdata cut.data",
            &["cut.data", "cut short at byte 3000"],
        ),
        ("--binary app --perfscript empty", &["no samples"]),
        (
            "--binary app --unsymbolized-profile cut.raw",
            &["cut.raw:1: expected an address range"],
        ),
        (
            "--binary app --perfdata old.prof",
            &["old.prof is an input"],
        ),
        (
            "--binary app --perfdata app.data --show-disassembly-only",
            &["--show-disassembly-only", "does not have"],
        ),
    ] {
        assert_refused(&folder, flags, phrases);
    }
}

#[test]
fn another_binary() {
    let folder = BY_LINES.copy();
    let build_id = || folder.sh("llvm-readelf-22 -n app | sed -n 's/.*Build ID: //p'");
    let recorded = build_id();
    folder.sh(&format!(
        "{CLANG} {LINES} -O1 -fstack-protector-all main.c other.c -o app; cp app another"
    ));
    for binary in ["app", "another"] {
        assert_refused(
            &folder,
            &format!("--binary {binary} --perfdata app.data"),
            &[recorded.trim(), build_id().trim(), "help: "],
        );
    }
    assert_refused(
        &folder,
        "--binary app --perfscript app.script",
        &["not the binary that was recorded"],
    );
}

#[test]
fn too_little_debug_info() {
    let folder = BY_LINES.copy();
    for (build, phrase) in [
        (
            format!("{CLANG} main.c other.c -o app"),
            "has no debug info",
        ),
        (
            format!("{CLANG} -gline-tables-only main.c other.c -o app"),
            "lacks linkage names or declaration lines",
        ),
        (
            format!(
                "echo 'void f(){{}}' | {CLANG} -g -xc -c - -o f.o; {CLANG} main.c other.c f.o -o app"
            ),
            "code without debug info",
        ),
    ] {
        folder.sh(&build);
        folder.record("./app");
        assert_refused(
            &folder,
            "--binary app --perfdata app.data",
            &[phrase, "reheat flags"],
        );
    }
    folder.sh(&format!(
        "{CLANG} {LINES} -gsplit-dwarf main.c other.c -o app; rm *.dwo"
    ));
    folder.record("./app");
    assert_refused(
        &folder,
        "--binary app --perfdata app.data",
        &[".dwo is missing", "--dwp"],
    );
}

#[test]
fn no_sample_in_the_binary() {
    let folder = BY_LINES.copy();
    folder.sh("grep PERF_RECORD app.script > idle.script; echo '    7000 0x6000/0x7000/P/-/-/0' >> idle.script");
    assert_refused(
        &folder,
        "--binary app --perfscript idle.script",
        &["none of the 1 samples is in app", "help: "],
    );
}
