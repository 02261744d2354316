//! Cold parts of functions.

use crate::Project;

const COMPILE: &str = "clang++-22 -O2 machine.cpp";

fn trained() -> Project {
    let project = Project::with(&["machine.cpp"]);
    project.train(COMPILE, "lines", "--ignore-stack-samples", "sampled.prof");
    project
}

#[test]
fn every_kind_of_profile_splits_as_llvm_does() {
    let project = trained();
    let instrument = |flags: &str, merged: &str| {
        project.run(&format!("{COMPILE} {flags} -o counting"));
        project.run("env LLVM_PROFILE_FILE=raw ./counting");
        project.run(&format!("llvm-profdata-22 merge raw {merged}"));
    };
    instrument("-fprofile-generate", "-o exact.prof");
    instrument(
        "-fprofile-use=exact.prof -fcs-profile-generate",
        "exact.prof -o contexts.prof",
    );

    for profile in ["sampled.prof", "exact.prof", "contexts.prof"] {
        let options = format!("--profile {profile} --policy llvm");
        project.run(&format!("{COMPILE} {} -o ours", project.flags(&options)));
        let unsplit = project.flags(&format!("{options} --split-machine-functions=false"));
        project.run(&format!(
            "{COMPILE} {unsplit} -fsplit-machine-functions -o theirs"
        ));
        assert!(project.has_symbol("theirs", "step.cold"), "{profile}");
        assert_eq!(project.code("ours"), project.code("theirs"), "{profile}");
    }
}

#[test]
fn exceptions_and_gdb_unwind_through_a_cold_part() {
    let project = trained();
    project.run(&format!("{COMPILE} -o plain"));
    let expected = project.run("./plain 500");
    assert!(expected.contains("after 501 destructors"));

    for lto in ["", "-flto=thin", "-flto=full"] {
        project.run(&format!(
            "{COMPILE} {} {lto} -o app",
            project.flags("--profile sampled.prof")
        ));
        assert!(
            project
                .run("llvm-objdump-22 -h app")
                .contains(".text.split")
        );
        assert_eq!(project.run("./app 500"), expected);

        let session = project.run(
            "gdb -nx -batch -ex 'break fail' -ex run -ex backtrace -ex up -ex 'info symbol $pc' --args ./app 500",
        );
        let frame = |number: &str| {
            session
                .lines()
                .find(|line| line.starts_with(number))
                .unwrap_or("")
        };
        assert!(
            frame("#1").contains("step") && frame("#2").contains("main"),
            "{session}"
        );
        assert!(
            session.contains("cold") && session.contains("in section .text.split"),
            "{session}"
        );
    }
}

#[test]
fn exception_code_is_split_from_functions_without_samples() {
    let project = Project::with(&["machine.cpp"]);
    project.write("other.prof", "other:1:1\n 1: 1\n");
    for (options, is_split) in [
        ("--mfs-split-ehcode", true),
        ("--mfs-split-ehcode=false", false),
    ] {
        let flags = project.flags(&format!("--profile other.prof {options}"));
        project.run(&format!("{COMPILE} {flags} -o app"));
        assert_eq!(project.has_symbol("app", "step.cold"), is_split);
        assert!(project.run("./app 500").contains("after 501 destructors"));
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn only_what_is_safe_to_move_moves() {
    let project = Project::with(&["unsafe.c"]);
    let samples = |name| format!("{name}:3000:1000\n 1: 1000\n 2: 1000\n 3: 0\n 4: 1000\n");
    project.write(
        "app.prof",
        ["plain", "placed", "untouched", "jumper"]
            .map(samples)
            .concat(),
    );
    project.run("clang-22 -O2 unsafe.c -o plain");
    project.run(&format!(
        "clang-22 -O2 {} unsafe.c -o app",
        project.flags("--profile app.prof")
    ));
    let is_split =
        ["plain", "placed", "untouched"].map(|it| project.has_symbol("app", &format!("{it}.cold")));
    assert_eq!(is_split, [true, false, false]);
    assert_eq!(project.run("./app"), project.run("./plain"));
}
