//! The interpreter against the real CPU, which single-steps a child process.

mod ends;
mod instructions;
mod programs;

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use nix::sys::ptrace;
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;

use super::Registers;
use super::flags::ALL;
use super::unknown::{HIGH_HALVES, LOW_HALVES};
use crate::sampler::tracee::Tracee;

/// A traced child, stopped at its first instruction.
struct Subject {
    child: Child,
    pid: Pid,
    tracee: Tracee,
}

impl Subject {
    #[allow(unsafe_code, reason = "tracing must begin between fork and exec")]
    fn start(command: &mut Command) -> Self {
        // SAFETY: `ptrace` is a plain system call.
        unsafe { command.pre_exec(|| Ok(ptrace::traceme()?)) };
        let child = command.stdout(Stdio::null()).spawn().unwrap();
        let pid = Pid::from_raw(child.id() as i32);
        waitpid(pid, None).unwrap();
        // A step takes half as long if no other CPU has to wake up for it.
        let mut here = nix::sched::CpuSet::new();
        here.set(nix::sched::sched_getcpu().unwrap()).unwrap();
        for pid in [pid, Pid::from_raw(0)] {
            nix::sched::sched_setaffinity(pid, &here).unwrap();
        }
        let tracee = Tracee(child.id());
        Self { child, pid, tracee }
    }

    fn registers(&self) -> Registers {
        let user = self.tracee.user_registers().unwrap();
        Registers::new(&user, &self.tracee.vector_registers().unwrap())
    }

    /// Runs one instruction, all its repetitions included, and returns the next one's address, or
    /// nothing if it faults.
    fn step(&self, instruction: &iced_x86::Instruction) -> Option<u64> {
        let repeats = instruction.is_string_instruction() || instruction.is_vsib();
        const RIP: usize = std::mem::offset_of!(libc::user_regs_struct, rip);
        loop {
            ptrace::step(self.pid, None).unwrap();
            if waitpid(self.pid, None).unwrap() != WaitStatus::Stopped(self.pid, Signal::SIGTRAP) {
                return None;
            }
            let to = ptrace::read_user(self.pid, RIP as _).unwrap() as u64;
            if to != instruction.ip() || !repeats {
                return Some(to);
            }
        }
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Names the first thing that we claim to know and that is not so.
fn difference(ours: &Registers, real: &Registers) -> Option<String> {
    let is_known = |bit: u32| ours.unknown.registers >> bit & 1 == 0;
    let differ = |name: String, ours: &[u8], real: &[u8]| {
        (ours != real).then(|| format!("{name}: {ours:02x?}, really {real:02x?}"))
    };
    let general = (0..16).filter(|&index| is_known(index)).find_map(|index| {
        let value = |registers: &Registers| registers.general[index as usize].to_be_bytes();
        differ(format!("register {index}"), &value(ours), &value(real))
    });
    let vector = (0..32).find_map(|half| {
        let (index, side) = (half / 2, half % 2);
        let bytes = |registers: &Registers| registers.vectors[index].0[16 * side..][..16].to_vec();
        is_known([LOW_HALVES, HIGH_HALVES][side] + index as u32).then_some(())?;
        differ(format!("vector {index}.{side}"), &bytes(ours), &bytes(real))
    });
    let mode = |registers: &Registers| {
        let unknown = if ours.mode.flags_are_unknown { 0x3f } else { 0 };
        (u64::from(registers.mode.x87_control) << 32 | u64::from(registers.mode.mxcsr & !unknown))
            .to_be_bytes()
    };
    let flags = |registers: &Registers| [registers.flags.set & ALL & !ours.flags.unknown];
    differ(
        "rip".into(),
        &ours.rip.to_be_bytes(),
        &real.rip.to_be_bytes(),
    )
    .or(general)
    .or(vector)
    .or_else(|| differ("mode".into(), &mode(ours), &mode(real)))
    .or_else(|| differ("flags".into(), &flags(ours), &flags(real)))
}
