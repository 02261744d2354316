//! `reheat doctor` and `reheat completions`.

use crate::Home;

#[test]
fn doctor_runs_the_plugin_and_the_recorder() {
    let checks = Home::new(&[]).succeed("reheat doctor --json").json();
    for subject in ["plugin", "clang", "rustc", "recorder"] {
        let mut checks = checks.as_array().unwrap().iter();
        let check = checks.find(|check| check["subject"] == subject).unwrap();
        assert_eq!(check["ok"], true, "{check}");
    }
}

#[test]
fn doctor_gives_the_fix_for_a_missing_compiler() {
    let ran = Home::new(&[]).run("PATH=../bin reheat doctor");
    assert!(!ran.succeeded);
    assert!(
        ran.stdout.contains("apt install clang-22"),
        "{}",
        ran.stdout
    );
}

#[test]
fn bash_completes_a_subcommand() {
    let script = r#"eval "$(reheat completions bash)"
        COMP_WORDS=(reheat opt) COMP_CWORD=1; _reheat reheat opt reheat; echo "${COMPREPLY[@]}""#;
    let home = Home::new(&[("complete.bash", script)]);
    assert_eq!(home.succeed("bash complete.bash").stdout, "optimize\n");
}
