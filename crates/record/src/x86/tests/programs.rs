//! Bursts in real programs, against single-stepping through the same instructions.

use std::process::Command;
use std::time::Duration;

use iced_x86::{FlowControl, Instruction};
use nix::sys::ptrace;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitStatus, waitpid};
use reheat_corpus::{LUA, Workload};
use reheat_trace::Branch;
use rustc_hash::FxHashMap;

use super::{Subject, difference};
use crate::x86::code::decoder;
use crate::x86::{Burst, Code, Memory, Registers, Source, look_ahead};

/// Lets the program run a little, to a place outside the kernel. Returns false if it has ended.
fn skip_ahead(subject: &Subject) -> bool {
    loop {
        ptrace::cont(subject.pid, None).unwrap();
        std::thread::sleep(Duration::from_micros(fastrand::u64(..3000)));
        kill(subject.pid, Signal::SIGSTOP).unwrap();
        if !matches!(waitpid(subject.pid, None).unwrap(), WaitStatus::Stopped(..)) {
            return false;
        }
        if (subject.tracee.user_registers().unwrap().orig_rax as i64) < 0 {
            return true;
        }
    }
}

fn single_step(subject: &Subject, count: u64) -> Vec<Branch> {
    let mut decoded = FxHashMap::<u64, Instruction>::default();
    let mut branches = Vec::new();
    let mut from = subject.registers().rip;
    for _ in 0..count {
        let instruction = decoded.entry(from).or_insert_with(|| {
            let mut bytes = [0; 15];
            subject.tracee.read(from, &mut bytes);
            decoder(&bytes, from).decode()
        });
        let to = subject.step(instruction).expect("a fault");
        let may_fall_through = matches!(
            instruction.flow_control(),
            FlowControl::Next | FlowControl::ConditionalBranch
        );
        if to != instruction.next_ip() || !may_fall_through {
            branches.push(Branch { from, to });
        }
        from = to;
    }
    branches
}

/// Checks bursts all over a program, from its very first instruction, until it has seen enough.
fn check(command: Command, instructions: u64) {
    let scale = std::env::var("REHEAT_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let mut checked = 0;
    while checked < instructions * scale {
        // A command that was started once would ask to be traced twice.
        let subject = Subject::start(Command::new(command.get_program()).args(command.get_args()));
        let (mut code, mut burst) = (Code::default(), Burst::default());
        loop {
            let mut ours: Registers = subject.registers();
            let mut memory = Memory::new(subject.tracee);
            look_ahead(&mut ours, &mut memory, &mut code, 8000, &mut burst);
            assert_eq!(burst.branches, single_step(&subject, burst.instructions));
            assert_eq!(difference(&ours, &subject.registers()), None);
            checked += burst.instructions;
            if checked >= instructions * scale || !skip_ahead(&subject) {
                break;
            }
        }
    }
}

#[test]
fn lua_takes_the_branches_that_we_foresee() {
    let lua = LUA.build(&["-g", "-fdebug-info-for-profiling"]).unwrap();
    check(LUA.command(&lua, Workload::Train, 4).unwrap(), 500_000);
}

#[test]
fn clang_takes_the_branches_that_we_foresee() {
    let mut clang = Command::new("clang-22");
    clang.args([
        "-O2",
        "-S",
        "-o",
        "-",
        "-xc++",
        "-include",
        "regex",
        "/dev/null",
    ]);
    check(clang, 300_000);
}

#[test]
fn rustfmt_takes_the_branches_that_we_foresee() {
    // A large Rust program that works on one thread, and not through rustup's proxy.
    let found = Command::new("rustc")
        .args(["--print", "sysroot"])
        .output()
        .unwrap();
    let sysroot = String::from_utf8(found.stdout).unwrap();
    let mut rustfmt = Command::new(format!("{}/bin/rustfmt", sysroot.trim()));
    rustfmt.args([
        "--edition=2024",
        "--emit=stdout",
        concat!(env!("CARGO_MANIFEST_DIR"), "/src/lib.rs"),
    ]);
    check(rustfmt, 200_000);
}
