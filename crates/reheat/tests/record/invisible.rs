//! A recorded program behaves as it would have.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::time::Duration;

use nix::sys::signal::{Signal, kill, killpg};
use reheat_corpus::output;

use super::{PROGRAMS, Patient, REHEAT, Scene, assert_fails_with, wait_until};

const UNDISTURBED: &str = "int 0, term 0, usr1 0, terminal 0";

fn survives_many_stops(program: &str) {
    let figures = Scene::with(&[program]).record(&[&format!("./{program}")]);
    assert!(figures["stops"].as_u64() > Some(30), "{figures}");
}

#[test]
fn waits_are_not_interrupted() {
    survives_many_stops("waits");
}

#[test]
fn transfers_are_not_cut_short() {
    survives_many_stops("transfers");
}

#[test]
fn signals_are_not_lost_added_or_reordered() {
    survives_many_stops("signals");
}

#[test]
fn memory_is_not_written_and_data_stays_out_of_the_file() {
    let scene = Scene::with(&["secret"]);
    scene.record(&["--no-compress", "./secret"]);
    assert!(scene.samples() > 10);
    let file = std::fs::read(scene.path().join("perf.data")).unwrap();
    assert!(!file.windows(6).any(|bytes| bytes == b"SECRET"));
}

#[test]
fn leak_sanitizer_works() {
    let scene = Scene::new();
    let source = format!("{PROGRAMS}/leak.c");
    for compiler in [
        "clang-22 -fsanitize=leak",
        "clang-22 -fsanitize=address",
        "gcc -fsanitize=address",
        "gcc -fsanitize=address -static-libasan",
    ] {
        let script = format!("{compiler} -O2 -s \"$0\"");
        output(scene.command("sh").args(["-c", &script, &source])).unwrap();
        // The shell is recorded until it becomes the program.
        let script = "for i in $(seq 20000); do :; done; exec ./a.out";
        let output = scene.recorder(&["sh", "-c", script]).output().unwrap();
        assert_fails_with(
            &output,
            &["LeakSanitizer: detected memory leaks", "was not recorded"],
        );
    }
}

#[test]
fn the_exit_status_is_the_programs() {
    let scene = Scene::new();
    for code in [0, 42] {
        let status = scene
            .recorder(&["sh", "-c", &format!("exit {code}")])
            .output()
            .unwrap()
            .status;
        assert_eq!(status.code(), Some(code));
    }
}

#[test]
fn a_crash_shows_as_one_and_leaves_a_whole_file() {
    let scene = Scene::with(&["calls"]);
    let status = scene
        .recorder(&["./calls", "0.05", "crash"])
        .output()
        .unwrap()
        .status;
    assert_eq!(status.signal(), Some(libc::SIGSEGV));
    assert!(scene.samples() > 0);
}

#[test]
fn job_control_and_the_terminal_work() {
    let scene = Scene::with(&["terminal", "patient"]);
    let job = [REHEAT, "record", "--overhead=100", "./patient"];
    let screen = output(scene.command("./terminal").args(job)).unwrap();
    assert_eq!(screen, "int 1, term 0, usr1 0, terminal 1\nexit 7\n");
    assert!(scene.samples() > 0);
}

#[test]
fn signals_to_the_recorder_or_its_group_reach_the_program_once() {
    let scene = Scene::with(&["patient"]);
    let recorder = Patient::start(scene.recorder(&["-q", "./patient"]).process_group(0));
    killpg(recorder.pid(), Signal::SIGUSR1).unwrap();
    std::thread::sleep(Duration::from_millis(100));
    kill(recorder.pid(), Signal::SIGTERM).unwrap();
    wait_until(|| scene.path().join("perf.data").exists());
    let (words, status) = recorder.finish();
    assert_eq!(words, "int 0, term 1, usr1 1, terminal 0");
    assert_eq!(status.code(), Some(7));
}

#[test]
fn the_program_outlives_killed_recorders() {
    let scene = Scene::with(&["patient"]);
    let mut recorder = Patient::start(&mut scene.recorder(&["./patient"]));
    recorder.0.kill().unwrap();
    assert_eq!(recorder.finish().0, UNDISTURBED);

    let patient = Patient::start(&mut scene.command("./patient"));
    for delay in 0..10 {
        let mut recorder = scene
            .recorder(&["--no-compress", "--pid", &patient.pid().to_string()])
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(20 + delay));
        recorder.kill().unwrap();
        recorder.wait().unwrap();
    }
    assert_eq!(patient.finish().0, UNDISTURBED);
}

#[test]
fn attaching_ends_on_time_on_ctrl_c_or_on_exit() {
    let scene = Scene::with(&["patient"]);
    let patient = Patient::start(&mut scene.command("./patient"));
    let pid = patient.pid().to_string();
    scene.record(&["--pid", &pid, "--duration=0.2"]);
    assert!(scene.samples() > 0);

    let attach = || {
        std::fs::remove_file(scene.path().join("perf.data")).unwrap();
        let recorder = scene
            .recorder(&["-q", "--no-compress", "--pid", &pid])
            .spawn()
            .unwrap();
        let is_growing = |file: std::fs::DirEntry| {
            file.path().extension() == Some("partial".as_ref())
                && file.metadata().unwrap().len() > 1000
        };
        wait_until(|| scene.path().read_dir().unwrap().flatten().any(is_growing));
        Patient(recorder)
    };
    let mut recorder = attach();
    kill(recorder.pid(), Signal::SIGINT).unwrap();
    assert!(recorder.0.wait().unwrap().success() && scene.samples() > 0);

    let mut recorder = attach();
    assert_eq!(patient.finish().0, UNDISTURBED);
    assert!(recorder.0.wait().unwrap().success() && scene.samples() > 0);
}
