//! Undoing what a stop does to a system call.
//!
//! To the kernel a stop is like a signal. Most calls are restarted after it, but some fail with
//! `EINTR` (see `signal(7)`), and a transfer that has made progress returns early.

use std::collections::VecDeque;
use std::fs;
use std::iter::once;
use std::ops::Range;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use libc::user_regs_struct;

use super::tracee::{State, Tracee};
use crate::procfs::{self, Status};
use crate::x86::Source;

/// The kernel restarts a call that returns this, unless a handler runs: then it becomes `EINTR`.
const ERESTARTNOHAND: i64 = 514;
const RESTART_CODES: Range<i64> = -516..-511;
pub const SYSCALL_LENGTH: u64 = 2;

/// Those of the calls that can fail with `EINTR` which have then done nothing. `close` has.
const RESTARTABLE: [i64; 26] = {
    use libc::*;
    const SYS_IO_PGETEVENTS: i64 = 333;
    [
        SYS_epoll_wait,
        SYS_epoll_pwait,
        SYS_epoll_pwait2,
        SYS_rt_sigtimedwait,
        SYS_semop,
        SYS_semtimedop,
        SYS_io_getevents,
        SYS_IO_PGETEVENTS,
        SYS_io_uring_enter,
        SYS_accept,
        SYS_accept4,
        SYS_connect,
        SYS_read,
        SYS_readv,
        SYS_preadv2,
        SYS_recvfrom,
        SYS_recvmsg,
        SYS_recvmmsg,
        SYS_write,
        SYS_writev,
        SYS_pwritev2,
        SYS_sendto,
        SYS_sendmsg,
        SYS_sendmmsg,
        SYS_sendfile,
        SYS_splice,
    ]
};

/// Whether a stopped thread is in a system call that has no result yet.
pub fn is_unfinished(registers: &user_regs_struct) -> bool {
    let code = registers.rax as i64;
    registers.orig_rax as i64 >= 0
        && (code == -i64::from(libc::EINTR) || RESTART_CODES.contains(&code))
}

pub fn restart_if_interrupted(tracee: Tracee, registers: &user_regs_struct) -> nix::Result<()> {
    let was_interrupted = registers.rax as i64 == -i64::from(libc::EINTR);
    if was_interrupted && RESTARTABLE.contains(&(registers.orig_rax as i64)) {
        let rax = -ERESTARTNOHAND as u64;
        tracee.set_user_registers(user_regs_struct { rax, ..*registers })?;
    }
    Ok(())
}

/// A blocking transfer that would have moved all its bytes. The thread moves the rest with further
/// calls, and then gets back its registers with the total.
pub struct Transfer {
    /// What the thread will see: `rax` counts the bytes moved so far.
    result: user_regs_struct,
    /// The call for one more buffer, and its flags.
    call: i64,
    flags: u64,
    rest: VecDeque<Range<u64>>,
    is_in_call: bool,
}

impl Transfer {
    pub fn cut_short(tracee: Tracee, registers: &user_regs_struct) -> Option<Self> {
        let moved = u64::try_from(registers.rax as i64)
            .ok()
            .filter(|&moved| moved > 0)?;
        let (first, second, third) = (registers.rdi, registers.rsi, registers.rdx);
        let single = |start: u64, length| Some(once(start..start.checked_add(length)?).collect());
        let waits_for_all =
            |flags: u64| flags as i32 & (libc::MSG_WAITALL | libc::MSG_PEEK) == libc::MSG_WAITALL;
        let (call, flags, rest) = match registers.orig_rax as i64 {
            call @ (libc::SYS_write | libc::SYS_read) => (call, 0, single(second, third)?),
            libc::SYS_sendto => (libc::SYS_sendto, registers.r10, single(second, third)?),
            libc::SYS_recvfrom if waits_for_all(registers.r10) => {
                (libc::SYS_recvfrom, registers.r10, single(second, third)?)
            }
            libc::SYS_getrandom => (libc::SYS_getrandom, third, single(first, second)?),
            libc::SYS_writev => (libc::SYS_write, 0, buffers(tracee, [second, third])?),
            libc::SYS_sendmsg => (libc::SYS_sendto, third, message_buffers(tracee, second)?),
            libc::SYS_recvmsg if waits_for_all(third) => {
                (libc::SYS_recvfrom, third, message_buffers(tracee, second)?)
            }
            _ => return None,
        };
        let mut transfer = Self {
            result: user_regs_struct {
                rax: 0,
                ..*registers
            },
            call,
            flags,
            rest,
            is_in_call: false,
        };
        transfer.count(moved);
        (!transfer.rest.is_empty() && transfer.was_blocking(tracee)?).then_some(transfer)
    }

    fn was_blocking(&self, Tracee(tid): Tracee) -> Option<bool> {
        const MEMORY_DEVICES: u32 = 1;
        if self.call == libc::SYS_getrandom {
            return Some(true);
        }
        let descriptor = self.result.rdi as i32;
        let file = fs::metadata(format!("/proc/{tid}/fd/{descriptor}")).ok()?;
        // `/dev/zero` and `/dev/urandom` fill any buffer. Other reads may be short anyway.
        if self.call == libc::SYS_read {
            let is_device = file.file_type().is_char_device();
            return Some(is_device && libc::major(file.rdev()) == MEMORY_DEVICES);
        }
        if self.call == libc::SYS_recvfrom {
            // Datagram sockets ignore `MSG_WAITALL`.
            is_stream(tid, descriptor).then_some(())?;
        }
        let details = fs::read_to_string(format!("/proc/{tid}/fdinfo/{descriptor}")).ok()?;
        let mode = i32::from_str_radix(procfs::field(&details, "flags")?, 8).ok()?;
        let waits = mode & libc::O_NONBLOCK == 0 && self.flags as i32 & libc::MSG_DONTWAIT == 0;
        Some(waits && !file.is_file())
    }

    fn count(&mut self, mut moved: u64) {
        self.result.rax += moved;
        while let Some(buffer) = self.rest.front_mut() {
            let part = moved.min(buffer.end - buffer.start);
            (buffer.start, moved) = (buffer.start + part, moved - part);
            if !buffer.is_empty() {
                break;
            }
            self.rest.pop_front();
        }
    }

    pub fn abandon(&mut self) {
        self.rest.clear();
    }

    /// Deals with a stop. Returns true if the thread has its result, and has resumed it otherwise.
    pub fn advance(&mut self, tracee: Tracee, state: State) -> nix::Result<bool> {
        let mut signal = 0;
        match state {
            State::AtSystemCall if !self.is_in_call => {
                self.is_in_call = true;
                return tracee.run_to_system_call(0).map(|()| false);
            }
            State::AtSystemCall => {
                self.is_in_call = false;
                let registers = tracee.user_registers()?;
                match registers.rax as i64 {
                    moved @ 1.. => self.count(moved as u64),
                    _ if is_unfinished(&registers) => {}
                    _ => self.abandon(),
                }
            }
            // A handler or job control would have cut it short without us.
            State::Signalled(number) if !is_caught(tracee, number) => signal = number,
            State::Signalled(_) | State::Suspended => self.abandon(),
            _ => {}
        }

        let Some(buffer) = self.rest.front() else {
            return tracee.set_user_registers(self.result).map(|()| true);
        };
        let mut next = self.result;
        let length = buffer.end - buffer.start;
        (next.rax, next.rip) = (self.call as u64, next.rip - SYSCALL_LENGTH);
        if self.call == libc::SYS_getrandom {
            (next.rdi, next.rsi) = (buffer.start, length);
        } else {
            (next.rsi, next.rdx, next.r10) = (buffer.start, length, self.flags);
            (next.r8, next.r9) = (0, 0);
        }
        tracee.set_user_registers(next)?;
        tracee.run_to_system_call(signal).map(|()| false)
    }
}

fn is_caught(tracee: Tracee, signal: i32) -> bool {
    Status::of(tracee.0).bits("SigCgt") >> (signal - 1) & 1 != 0
}

/// Asks a socket for the name of its protocol.
#[allow(unsafe_code, reason = "nix has no getxattr")]
fn is_stream(tid: u32, descriptor: i32) -> bool {
    let path = format!("/proc/{tid}/fd/{descriptor}\0");
    let key = c"system.sockprotoname";
    let mut name = [0_u8; 32];
    // SAFETY: both strings end in a zero, and the kernel writes at most `name.len()` bytes.
    unsafe {
        libc::getxattr(
            path.as_ptr().cast(),
            key.as_ptr(),
            name.as_mut_ptr().cast(),
            name.len(),
        )
    };
    name.starts_with(b"TCP") || name.starts_with(b"UNIX-STREAM")
}

fn read_pair(tracee: Tracee, address: u64) -> Option<[u64; 2]> {
    let mut words = [[0; 8]; 2];
    let is_read = tracee.read(address, words.as_flattened_mut());
    is_read.then(|| words.map(u64::from_le_bytes))
}

/// The buffers of an array of `struct iovec`.
fn buffers(tracee: Tracee, [array, count]: [u64; 2]) -> Option<VecDeque<Range<u64>>> {
    let buffer = |index: u64| {
        let [start, length] = read_pair(tracee, array + 16 * index)?;
        Some(start..start.checked_add(length)?)
    };
    (0..count.min(libc::UIO_MAXIOV as u64))
        .map(buffer)
        .collect()
}

fn message_buffers(tracee: Tracee, header: u64) -> Option<VecDeque<Range<u64>>> {
    let offset = std::mem::offset_of!(libc::msghdr, msg_iov) as u64;
    buffers(tracee, read_pair(tracee, header + offset)?)
}
