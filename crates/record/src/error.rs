//! Why a recording failed.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

/// Why a recording failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("cannot run `{}`", program.display())]
    Launch {
        program: OsString,
        source: io::Error,
    },
    #[error("there is no process {0}")]
    NoProcess(u32),
    #[error("not allowed to trace process {pid}: {refusal}")]
    Forbidden { pid: u32, refusal: Refusal },
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot run `perf`")]
    NoPerf(#[source] io::Error),
    #[error("`perf record` failed:\n{0}")]
    Perf(String),
    #[error("cannot follow the program")]
    System(#[from] io::Error),
}

/// Why the kernel does not let us trace a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Refusal {
    #[error("process {0} traces it already")]
    AlreadyTraced(u32),
    #[error("it belongs to another user, is setuid, or has made itself undumpable")]
    NotOurs,
    #[error("kernel.yama.ptrace_scope is {0}")]
    Yama(u32),
    #[error("a seccomp filter or a security module forbids ptrace")]
    Sandbox,
}
