//! `reheat record`, on small C programs that check their own behaviour.

#![cfg(target_arch = "x86_64")]

mod contents;
mod failures;
mod invisible;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Output, Stdio};

use nix::unistd::Pid;
use reheat_corpus::output;
use tempfile::TempDir;

const REHEAT: &str = env!("CARGO_BIN_EXE_reheat");
const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/programs");

/// A directory to work in. Recordings go to its `perf.data`.
struct Scene(TempDir);

impl Scene {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With the programs of these names compiled.
    fn with(programs: &[&str]) -> Self {
        let scene = Self::new();
        for name in programs {
            scene.compile(name, &["-o", name]);
        }
        scene
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path());
        command
    }

    fn compile(&self, name: &str, flags: &[&str]) {
        let source = format!("{PROGRAMS}/{name}.c");
        output(
            self.command("clang-22")
                .args(["-O2", "-g", "-pthread", &source])
                .args(flags),
        )
        .unwrap();
    }

    /// `reheat record`, as densely as it goes.
    fn recorder(&self, arguments: &[&str]) -> Command {
        // Tests that a shell runs in the background inherit an ignored SIGINT, which the recorder
        // would respect.
        let mut command = self.command("env");
        command.args(["--default-signal=INT", REHEAT]);
        command.args(["record", "--overhead=100"]).args(arguments);
        command
    }

    /// Records a program that must succeed, and returns the figures.
    fn record(&self, arguments: &[&str]) -> serde_json::Value {
        let printed = output(&mut self.recorder(&[&["--json"], arguments].concat())).unwrap();
        serde_json::from_str(printed.lines().last().unwrap()).unwrap()
    }

    fn perf(&self, arguments: &[&str]) -> String {
        output(
            self.command("perf")
                .args(arguments)
                .args(["--force", "--input=perf.data"]),
        )
        .unwrap()
    }

    /// How many samples have each value of a field of `perf script`.
    fn tally(&self, fields: &str) -> BTreeMap<String, usize> {
        let mut tally = BTreeMap::new();
        for line in self
            .perf(&["script", "--hide-call-graph", "-F", fields])
            .lines()
        {
            let last = line.split_whitespace().last().unwrap_or_default();
            *tally.entry(last.to_owned()).or_default() += 1;
        }
        tally
    }

    fn samples(&self) -> usize {
        self.tally("pid").values().sum()
    }
}

/// A running `patient.c`, or a recorder that has launched one.
struct Patient(Child);

impl Patient {
    fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        assert_eq!(line, "ready\n");
        Self(child)
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.0.id() as i32)
    }

    /// Its last words and how the child ended.
    fn finish(mut self) -> (String, ExitStatus) {
        drop(self.0.stdin.take());
        let mut words = String::new();
        self.0
            .stdout
            .take()
            .unwrap()
            .read_to_string(&mut words)
            .unwrap();
        (words.trim().to_owned(), self.0.wait().unwrap())
    }
}

fn assert_fails_with(output: &Output, phrases: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success(), "{message}");
    for phrase in phrases {
        assert!(message.contains(phrase), "no `{phrase}` in: {message}");
    }
}

fn wait_until(condition: impl Fn() -> bool) {
    for _ in 0..6000 {
        if condition() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    panic!("it never happened");
}
