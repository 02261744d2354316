//! When recording cannot be done.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use super::{Patient, REHEAT, Scene, assert_fails_with};

#[test]
fn mistakes_are_explained_and_leave_nothing_behind() {
    let scene = Scene::new();
    let cases: [(&[&str], &str); 6] = [
        (&["./missing"], "cannot run `./missing`"),
        (&["--pid=2000000000"], "there is no process 2000000000"),
        (
            &["-o", "no/such/file", "touch", "ran"],
            "cannot write no/such/file",
        ),
        (&["-o", ".", "touch", "ran"], "not a regular file"),
        (&["--duration=-1", "true"], "seconds above 0"),
        (&[], "<COMMAND>"),
    ];
    for (arguments, phrase) in cases {
        assert_fails_with(&scene.recorder(arguments).output().unwrap(), &[phrase]);
    }
    assert_eq!(scene.path().read_dir().unwrap().count(), 0);
}

/// A limit on the size of files fails writes as a full disk does, and needs no privilege.
#[test]
fn a_full_disk_spares_the_program_and_the_old_file() {
    let scene = Scene::with(&["calls"]);
    fs::write(scene.path().join("perf.data"), "old").unwrap();
    let script = r#"ulimit -f 20; exec "$0" record --overhead=100 --no-compress sh -c './calls 0.1 && echo done'"#;
    let output = scene
        .command("sh")
        .args(["-c", script, REHEAT])
        .output()
        .unwrap();
    assert_fails_with(&output, &["cannot write perf.data", "make room"]);
    assert_eq!(output.stdout, b"done\n");
    assert_eq!(fs::read(scene.path().join("perf.data")).unwrap(), b"old");
    assert_eq!(scene.path().read_dir().unwrap().count(), 2);
}

#[test]
fn a_sandbox_without_ptrace_is_named() {
    let scene = Scene::with(&["sandbox", "calls"]);
    let command = [REHEAT, "record", "--overhead=50", "./calls", "0.05"];
    let output = scene.command("./sandbox").args(command).output().unwrap();
    assert_fails_with(&output, &["not allowed to trace", "--with-perf"]);
    assert!(!scene.path().join("perf.data").exists());
}

#[test]
fn a_user_can_record_their_own_processes_unless_they_are_protected() {
    const NOBODY: u32 = 65534;
    let scene = Scene::with(&["patient"]);
    fs::copy(REHEAT, scene.path().join("reheat")).unwrap();
    fs::set_permissions(scene.path(), fs::Permissions::from_mode(0o777)).unwrap();
    let unprivileged = |program| {
        let mut command = scene.command(program);
        if nix::unistd::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    };
    let record = |arguments: &[&str]| {
        let patient = Patient::start(unprivileged("./patient").args(arguments));
        let mut recorder = unprivileged("./reheat");
        recorder.args([
            "record",
            "--overhead=50",
            "--duration=0.2",
            "--pid",
            &patient.pid().to_string(),
        ]);
        let output = recorder.output().unwrap();
        patient.finish();
        output
    };
    assert!(record(&[]).status.success() && scene.samples() > 0);
    assert_fails_with(&record(&["undumpable"]), &["undumpable", "CAP_SYS_PTRACE"]);
}
