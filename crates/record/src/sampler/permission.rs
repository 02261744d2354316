//! Finding out why ptrace is refused.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;

use reheat_trace::write::Thread;

use crate::procfs::Status;
use crate::{Error, Refusal};

/// Asks, without touching the process, whether it is ours to trace. A sandbox may still refuse.
pub fn check(pid: u32) -> Result<(), Error> {
    match fs::File::open(format!("/proc/{pid}/mem")) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            Err(forbidden(Thread { pid, tid: pid }))
        }
        _ => Ok(()),
    }
}

pub fn forbidden(Thread { pid, tid }: Thread) -> Error {
    let refusal = diagnose(tid);
    Error::Forbidden { pid, refusal }
}

fn diagnose(tid: u32) -> Refusal {
    const CAP_SYS_PTRACE: u64 = 1 << 19;
    let is_privileged = Status::of(std::process::id()).bits("CapEff") & CAP_SYS_PTRACE != 0;
    // The kernel gives the files of an undumpable process to root.
    let owner = fs::metadata(format!("/proc/{tid}/mem")).map(|file| file.uid());
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let scope = scope.trim().parse().unwrap_or(0);
    match Status::of(tid).number("TracerPid") {
        Some(tracer @ 1..) => Refusal::AlreadyTraced(tracer),
        _ if !is_privileged && owner.ok() != Some(nix::unistd::geteuid().as_raw()) => {
            Refusal::NotOurs
        }
        _ if scope == 3 || scope > 0 && !is_privileged => Refusal::Yama(scope),
        _ => Refusal::Sandbox,
    }
}
