//! Installing the system packages that a task needs.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::tools;

/// A Debian package, and a shell command that succeeds where it, or its like, is installed.
pub struct Package {
    name: &'static str,
    probe: &'static str,
}

const fn package(name: &'static str, probe: &'static str) -> Package {
    Package { name, probe }
}

/// What it takes to build the plugin and the benchmark programs.
pub const LLVM: &[Package] = &[
    package("g++", "command -v g++"),
    package("clang-22", "command -v clang-22"),
    package("lld-22", "command -v ld.lld-22"),
    package("llvm-22", "command -v llvm-profdata-22"),
    package(
        "llvm-22-dev",
        r#"test -f "$(llvm-config-22 --includedir)/llvm/IR/Module.h""#,
    ),
    package(
        "libclang-rt-22-dev",
        r#"test -d "$(clang-22 -print-resource-dir)/lib""#,
    ),
];

/// The oracles and build systems that only tests use.
pub const TEST_TOOLS: &[Package] = &[
    package("llvm-22-tools", "command -v FileCheck-22"),
    package("linux-perf", "perf --version"),
    package("chromium", "command -v ${REHEAT_CHROMIUM:-chromium}"),
    package("gdb", "command -v gdb"),
    package("make", "command -v make"),
    package("cmake", "command -v cmake"),
    package("meson", "command -v meson"),
    package("ninja-build", "command -v ninja"),
];

/// What counts blocks exactly, for the recorder's benchmark.
pub const VALGRIND: &[Package] = &[package("valgrind", "command -v valgrind")];

/// Installs those of `packages` that are missing on Debian, and names them elsewhere.
pub fn install<'a>(packages: impl IntoIterator<Item = &'a Package>) -> Result<()> {
    let is_missing = |package: &&Package| {
        reheat_corpus::output(Command::new("sh").args(["-c", package.probe])).is_err()
    };
    let missing = packages.into_iter().filter(is_missing);
    let names: Vec<&str> = missing.map(|package| package.name).collect();
    if names.is_empty() {
        return Ok(());
    }
    let list = names.join(" ");
    if !Path::new("/etc/debian_version").exists() {
        bail!("install what Debian calls {list}, then try again");
    }
    eprintln!("Installing {list}");
    tools::run(apt_get().arg("update"))?;
    tools::run(
        apt_get()
            .args(["install", "--yes", "--no-install-recommends"])
            .args(names),
    )
    .with_context(|| {
        format!("cannot install {list}; apt.llvm.org has LLVM 22 for releases that lack it")
    })
}

fn apt_get() -> Command {
    let is_root = nix::unistd::geteuid().is_root();
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    command
}
