//! `reheat doctor`: tries each part of the loop on this machine.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use reheat_loader::journal::Event;
use reheat_record::{Method, Target};
use serde::Serialize;

use crate::cargo::rustc::{Arguments, Plan, Toolchain};
use crate::compiler::tuning::Tuning;
use crate::compiler::{Build, LLVM_VERSION, clang, plugin};
use crate::driver::{self, applied};

const EXAMPLES: &str = "\
Examples:
  reheat doctor
  reheat doctor --json";

const PROFILE: &str = "sample:1000:100\n 0: 100\n";
const C_SOURCE: &str = "int sample(int x) { return x + 1; }\n";
const RUST_SOURCE: &str = "#[no_mangle] pub fn sample(x: i32) -> i32 { x + 1 }\n";
const BUSY_LOOP: &str = "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done";

/// Check the compilers, the plugin and the recorder, and say how to fix what is missing
///
/// It fails unless recording works and at least one compiler runs the plugin.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print the checks as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Check {
    subject: &'static str,
    ok: bool,
    /// What works, or what is wrong and the fix.
    detail: String,
}

impl Check {
    fn new(subject: &'static str, outcome: Result<String>) -> Check {
        let ok = outcome.is_ok();
        let detail = outcome.unwrap_or_else(|error| format!("{error:#}"));
        Check {
            subject,
            ok,
            detail,
        }
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let scratch = tempfile::tempdir()?;
    let scratch = scratch.path();
    let clang = Check::new("clang", try_clang(scratch));
    let rustc = Check::new("rustc", try_rustc(scratch));
    let recorder = Check::new("recorder", try_recorder(scratch));
    let is_healthy = recorder.ok && (clang.ok || rustc.ok);
    let checks = [
        Check::new("plugin", unpack_plugin()),
        clang,
        Check::new("lld", find_lld()),
        rustc,
        recorder,
        Check::new("attaching", may_attach()),
        Check::new("hardware", Ok(hardware().into())),
    ];
    if args.json {
        println!("{}", serde_json::to_string_pretty(&checks)?);
    } else {
        for Check {
            subject,
            ok,
            detail,
        } in checks
        {
            let detail = detail.replace('\n', &format!("\n{:15}", ""));
            println!("{:4}{subject:11}{detail}", if ok { "ok" } else { "NO" });
        }
    }
    Ok(ExitCode::from(u8::from(!is_healthy)))
}

fn unpack_plugin() -> Result<String> {
    match plugin::absence(LLVM_VERSION) {
        Some(absence) => bail!("{absence}\nuntil then, compilers use their own loader"),
        None => Ok(plugin::unpack()?.display().to_string()),
    }
}

fn try_clang(scratch: &Path) -> Result<String> {
    let name = format!("clang-{LLVM_VERSION}");
    let clang = [name.as_str(), "clang"]
        .into_iter()
        .find_map(|name| which::which(name).ok());
    let clang =
        clang.with_context(|| format!("not found\nhelp: for C and C++, apt install {name}"))?;
    try_plugin(
        &clang,
        LLVM_VERSION,
        &scratch.join("clang"),
        |command, build, log| {
            build.settings.log = Some(log.into());
            command.arg(format!(
                "--config={}",
                clang::config_file(build, LLVM_VERSION)?.display()
            ));
            command.args(["-O2", "-c", "-x", "c"]);
            Ok(C_SOURCE)
        },
    )
}

fn try_rustc(scratch: &Path) -> Result<String> {
    let rustc = which::which("rustc")
        .ok()
        .context("not found\nhelp: for Rust, install rustup")?;
    let toolchain = Toolchain::of(&rustc)?;
    try_plugin(
        &rustc,
        toolchain.llvm_version,
        &scratch.join("rustc"),
        |command, build, log| {
            Plan::new(build, &toolchain, None)?.apply(command, &Arguments::default(), log)?;
            command.args(["-O", "--crate-type=lib", "--emit=obj"]);
            Ok(RUST_SOURCE)
        },
    )
}

/// Compiles a function with a profile, since a compiler may ignore a plugin without a word.
/// `prepare` adds the flags and gives the source.
fn try_plugin(
    compiler: &Path,
    llvm_version: u32,
    scratch: &Path,
    prepare: impl FnOnce(&mut Command, &mut Build, &Path) -> Result<&'static str>,
) -> Result<String> {
    if let Some(absence) = plugin::absence(llvm_version) {
        bail!("{} will use its own loader: {absence}", compiler.display());
    }
    let [profile, source, object, log] =
        ["profile", "source", "object", "log"].map(|it| scratch.join(it));
    fs::create_dir_all(&log)?;
    fs::write(&profile, PROFILE)?;
    let mut build = Build::new(&Tuning::default(), Some(&profile), llvm_version)?;
    let mut command = Command::new(compiler);
    fs::write(&source, prepare(&mut command, &mut build, &log)?)?;
    let output = command.arg(source).arg("-o").arg(object).output()?;
    let events = applied::read_logs(&[log])?;
    let is_applied = |event: &Event| matches!(event, Event::Applied { guids } if !guids.is_empty());
    ensure!(
        output.status.success() && events.iter().any(is_applied),
        "{} did not run the plugin\n{}help: use a compiler that links LLVM {LLVM_VERSION} \
         dynamically, or pass --no-plugin",
        compiler.display(),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(format!("{} runs the plugin", compiler.display()))
}

fn find_lld() -> Result<String> {
    let lld = which::which(format!("ld.lld-{LLVM_VERSION}")).or_else(|_| which::which("ld.lld"));
    let lld = lld.ok().with_context(|| {
        format!("not found, so C and C++ functions will not be ordered\nhelp: apt install lld-{LLVM_VERSION}")
    })?;
    Ok(lld.display().to_string())
}

fn try_recorder(scratch: &Path) -> Result<String> {
    let options = reheat_record::Options {
        overhead_percent: 50.0,
        ..Default::default()
    };
    let target = Target::Launch(driver::shell(BUSY_LOOP));
    let recording = reheat_record::record(target, &scratch.join("perf.data"), &options);
    let recording = recording.map_err(super::record::with_fix)?;
    Ok(match recording.method {
        Method::LookAhead => {
            let branches = recording.statistics.branches;
            ensure!(
                branches > 0,
                "look-ahead saw no branch\nhelp: try `reheat record --with-perf`"
            );
            format!("ptrace works, and look-ahead saw {branches} branches")
        }
        Method::PerfBranches => "perf records branches".into(),
        Method::PerfTimer => "perf takes timer samples, which make a rougher profile".into(),
    })
}

fn may_attach() -> Result<String> {
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    match scope.trim() {
        "3" => bail!("kernel.yama.ptrace_scope is 3\nhelp: use `reheat record --with-perf --pid`"),
        scope @ ("1" | "2") if !nix::unistd::geteuid().is_root() => {
            bail!("kernel.yama.ptrace_scope is {scope}\nhelp: run `reheat record --pid` as root")
        }
        _ => Ok("Yama does not restrict `reheat record --pid`".into()),
    }
}

fn hardware() -> &'static str {
    // Intel's hybrid processors call their main unit `cpu_core`.
    let has_branches = ["cpu", "cpu_core"].iter().any(|unit| {
        let depth = fs::read_to_string(format!(
            "/sys/bus/event_source/devices/{unit}/caps/branches"
        ));
        depth.is_ok_and(|depth| depth.trim() != "0")
    });
    if has_branches {
        "the CPU has branch records, which `reheat record --with-perf` uses"
    } else {
        "the kernel lists no branch records; look-ahead on x86-64 needs none"
    }
}
