//! `reheat flags`, and what clang makes of them.

use crate::Project;

const SOURCES: [&str; 3] = ["caller.c", "callee.c", "caller.prof"];

#[test]
fn one_flag_serves_every_step_of_a_strict_build() {
    let project = Project::with(&SOURCES);
    project.write("empty.S", ".section .note.GNU-stack\n");
    for options in ["", "--profile caller.prof"] {
        let clang = format!("clang-22 -O2 -Wall -Werror {}", project.flags(options));
        for step in [
            "-E caller.c -o caller.i",
            "-c caller.c",
            "-c callee.c",
            "-c empty.S",
        ] {
            assert_eq!(project.run(&format!("{clang} {step}")), "");
        }
        assert_eq!(
            project.run(&format!("{clang} caller.o callee.o empty.o -o app")),
            ""
        );
        assert_eq!(project.run("./app"), "2497500\n");
    }
}

#[test]
fn the_flag_changes_with_the_content_of_the_profile() {
    let project = Project::with(&SOURCES);
    let before = project.flags("--profile caller.prof");
    assert_eq!(project.flags("--profile caller.prof"), before);
    project.write("caller.prof", "main:5:1\n 1: 5\n");
    assert_ne!(project.flags("--profile caller.prof"), before);
}

#[test]
fn a_bad_profile_or_option_is_refused_by_name() {
    let project = Project::with(&SOURCES);
    project.write("damaged.prof", "main:5:1\n 1: five\n");
    project.write("zero.prof", "main:0:0\n 1: 0\n");
    for (options, complaint) in [
        ("--profile missing.prof", "cannot read missing.prof"),
        ("--profile damaged.prof", "damaged.prof:2"),
        ("--profile zero.prof", "has no samples"),
        (
            "--mfs-psi-cutoff=lots",
            "`lots` is no value for `--mfs-psi-cutoff`",
        ),
        ("--compiler gcc", "gcc is not clang"),
    ] {
        let said = project.refuse(&format!("reheat flags {options}"));
        assert!(said.contains(complaint), "{said}");
    }
}

#[test]
fn a_profile_damaged_afterwards_is_a_compiler_error() {
    let project = Project::with(&SOURCES);
    let flags = project.flags("--profile caller.prof");
    project.write("caller.prof", "main:5:1\n 1: five\n");
    let said = project.refuse(&format!("clang-22 -O2 {flags} -c caller.c"));
    assert!(
        said.contains("error: reheat: ") && said.contains("caller.prof"),
        "{said}"
    );
    assert!(!project.path("caller.o").exists());
}

#[test]
fn our_loader_replaces_llvms_unless_told_not_to() {
    let project = Project::with(&SOURCES);
    project.write("all.c", "#include \"caller.c\"\n#include \"callee.c\"\n");
    for (options, expected, unexpected) in [
        ("", "[-Rpass=reheat]", "sample-profile"),
        (
            "--no-plugin",
            "[-Rpass=sample-profile-inline]",
            "-Rpass=reheat",
        ),
    ] {
        let flags = project.flags(&format!("--profile caller.prof {options}"));
        let remarks = project.run(&format!(
            "clang-22 -O2 {flags} -c all.c '-Rpass=reheat|sample-profile'"
        ));
        assert!(
            remarks.contains(expected) && !remarks.contains(unexpected),
            "{remarks}"
        );
    }
}
