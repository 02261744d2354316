//! The ptrace calls. See `ptrace(2)`.

#![allow(
    unsafe_code,
    reason = "nix lacks real-time signals and the XSAVE register set"
)]

use std::io::IoSliceMut;
use std::ops::Range;

use libc::user_regs_struct;
use nix::errno::Errno;
use nix::sys::ptrace;
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;

use crate::x86::{Registers, Source};

/// A thread, which most of these calls need to have been seized and to be stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tracee(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    /// Stopped because we asked.
    Interrupted,
    /// Stopped by job control.
    Suspended,
    /// Stopped on its way to take a signal.
    Signalled(i32),
    /// Stopped on entering or leaving a system call.
    AtSystemCall,
    /// Dead, which its parent learns only when we have reaped it.
    Dead,
    /// Not ours, under this id.
    Gone,
}

impl Tracee {
    fn pid(self) -> Pid {
        Pid::from_raw(self.0 as i32)
    }

    pub fn seize(self) -> nix::Result<()> {
        ptrace::seize(self.pid(), ptrace::Options::PTRACE_O_TRACESYSGOOD)
    }

    pub fn interrupt(self) {
        let _ = ptrace::interrupt(self.pid());
    }

    /// Leaves the report in place: taking it would lose the thread's signal if we were then killed.
    pub fn state(self) -> State {
        let Ok(report) = self.wait(libc::WSTOPPED | libc::WNOWAIT) else {
            return State::Gone;
        };
        match report {
            None => State::Running,
            Some((libc::CLD_TRAPPED, status)) => match (status >> 8, status & 0xff) {
                (0, signal) if signal == libc::SIGTRAP | 0x80 => State::AtSystemCall,
                (0, signal) => State::Signalled(signal),
                (_, libc::SIGTRAP) => State::Interrupted,
                _ => State::Suspended,
            },
            Some(_) => State::Dead,
        }
    }

    pub fn reap(self) {
        let _ = self.wait(0);
    }

    /// The code and the status of what there is to report.
    fn wait(self, flags: i32) -> nix::Result<Option<(i32, i32)>> {
        let flags = flags | libc::WEXITED | libc::WNOHANG | libc::__WALL | libc::__WNOTHREAD;
        // SAFETY: zeros are a valid `siginfo_t`, and `waitid` fills in the fields for a child.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            Errno::result(libc::waitid(libc::P_PID, self.0, &raw mut info, flags))?;
            Ok((info.si_pid() != 0).then(|| (info.si_code, info.si_status())))
        }
    }

    pub fn user_registers(self) -> nix::Result<user_regs_struct> {
        ptrace::getregs(self.pid())
    }

    pub fn set_user_registers(self, registers: user_regs_struct) -> nix::Result<()> {
        ptrace::setregs(self.pid(), registers)
    }

    /// The start of the XSAVE area, or the same bytes on a CPU that has none.
    pub fn vector_registers(self) -> nix::Result<[u8; Registers::XSAVE_SIZE]> {
        const NT_X86_XSTATE: i32 = 0x202;
        let mut area = [0; Registers::XSAVE_SIZE];
        let mut fetch = |set: i32| {
            let mut vector = libc::iovec {
                iov_base: area.as_mut_ptr().cast(),
                iov_len: area.len(),
            };
            // SAFETY: the kernel writes at most `iov_len` bytes to `area`.
            Errno::result(unsafe {
                libc::ptrace(
                    libc::PTRACE_GETREGSET,
                    self.0,
                    set as usize,
                    &raw mut vector,
                )
            })
        };
        fetch(NT_X86_XSTATE).or_else(|_| fetch(libc::NT_PRFPREG))?;
        Ok(area)
    }

    /// Lets the thread go, with the signal that it was about to take, or zero.
    pub fn detach(self, signal: i32) -> nix::Result<()> {
        self.resume(libc::PTRACE_DETACH as _, signal)
    }

    /// Runs the thread until it enters or leaves a system call.
    pub fn run_to_system_call(self, signal: i32) -> nix::Result<()> {
        self.resume(libc::PTRACE_SYSCALL as _, signal)
    }

    fn resume(self, request: u32, signal: i32) -> nix::Result<()> {
        // SAFETY: these requests take no pointer.
        let result = unsafe { libc::ptrace(request as _, self.0, 0_usize, signal as usize) };
        Errno::result(result).map(drop)
    }
}

impl Source for Tracee {
    fn read(&self, address: u64, buffer: &mut [u8]) -> bool {
        let (base, len) = (address as usize, buffer.len());
        let local = &mut [IoSliceMut::new(buffer)];
        process_vm_readv(self.pid(), local, &[RemoteIoVec { base, len }]) == Ok(len)
    }

    fn gather(&self, ranges: &[Range<u64>], mut buffer: &mut [u8]) -> bool {
        ranges.chunks(libc::UIO_MAXIOV as usize).all(|ranges| {
            let remote = |range: &Range<u64>| RemoteIoVec {
                base: range.start as usize,
                len: (range.end - range.start) as usize,
            };
            let remote: Vec<_> = ranges.iter().map(remote).collect();
            let length = remote.iter().map(|part| part.len).sum();
            buffer.split_off_mut(..length).is_some_and(|part| {
                process_vm_readv(self.pid(), &mut [IoSliceMut::new(part)], &remote) == Ok(length)
            })
        })
    }
}
