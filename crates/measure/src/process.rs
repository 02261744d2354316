//! Running one command, with the kernel's account of what it used.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Instant;

use crate::{Error, Run};

/// Runs `command` to its end. It is an error if the command fails.
///
/// Nothing reads from the command, so its streams must not be pipes.
pub fn run(command: &mut Command) -> Result<Run, Error> {
    let start = Instant::now();
    let ended = command.spawn().and_then(|child| wait(child.id()));
    let wall = start.elapsed().as_secs_f64();
    let command = format!("{command:?}");
    match ended {
        Ok((status, usage)) if status.success() => Ok(Run {
            wall,
            cpu: seconds(usage.ru_utime) + seconds(usage.ru_stime),
            peak_memory: usage.ru_maxrss as u64 * 1024,
        }),
        Ok((status, _)) => Err(Error::Failed { command, status }),
        Err(source) => Err(Error::Start { command, source }),
    }
}

fn seconds(time: libc::timeval) -> f64 {
    time.tv_sec as f64 + time.tv_usec as f64 / 1e6
}

/// Only `wait4` gives the peak memory of one child, and neither std nor nix wraps it.
#[allow(unsafe_code)]
fn wait(pid: u32) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals of the right type.
    while unsafe { libc::wait4(pid as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok((ExitStatus::from_raw(status), usage))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sleeping_takes_wall_time_and_memory() {
        let run = run(Command::new("sleep").arg("0.05")).unwrap();
        assert!(run.wall >= 0.05 && run.cpu < run.wall);
        assert!(run.peak_memory > 100_000);
    }

    #[test]
    fn failure_is_an_error() {
        let failed = run(&mut Command::new("false"));
        assert!(matches!(failed, Err(Error::Failed { .. })));
        let missing = run(&mut Command::new("/no/such/program"));
        assert!(matches!(missing, Err(Error::Start { .. })));
    }
}
