//! Builds the compiler plugin, for the executables to embed: `cargo install` installs nothing else.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use md5::{Digest, Md5};

/// The plugin's crate and those that it is built from.
const PLUGIN_CRATES: [&str; 4] = ["plugin", "loader", "flow", "profile"];

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let (plugin, absence) = match llvm_headers() {
        Ok(headers) => (build_plugin(&headers, &out), ""),
        Err(absence) => (Vec::new(), absence),
    };
    println!("cargo::rustc-env=REHEAT_PLUGIN_ABSENCE={absence}");
    println!(
        "cargo::rustc-env=REHEAT_PLUGIN_HASH={:x}",
        Md5::digest(&plugin)
    );
    fs::write(out.join("plugin.so"), plugin).expect("OUT_DIR can be written");
}

fn watched(variable: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={variable}");
    env::var(variable).ok()
}

/// The directory with LLVM 22's headers, or why there will be no plugin.
fn llvm_headers() -> Result<PathBuf, &'static str> {
    if watched("REHEAT_PLUGIN").is_some_and(|value| value == "off") {
        return Err("reheat was built with REHEAT_PLUGIN=off");
    }
    let candidates = match watched("LLVM_CONFIG") {
        Some(chosen) => vec![chosen],
        None => vec!["llvm-config-22".into(), "llvm-config".into()],
    };
    let headers = candidates.iter().find_map(|llvm_config| {
        let output = Command::new(llvm_config)
            .args(["--version", "--includedir"])
            .output();
        let answers = String::from_utf8(output.ok()?.stdout).ok()?;
        let (version, headers) = answers.trim_end().split_once('\n')?;
        let headers = PathBuf::from(headers);
        let is_usable = version.starts_with("22.") && headers.join("llvm/Plugins").is_dir();
        is_usable.then_some(headers)
    });
    headers.ok_or_else(|| {
        // No such file exists, so cargo asks again next time, when they may have been installed.
        println!("cargo::rerun-if-changed=llvm-headers");
        println!("cargo::warning=LLVM 22's headers were not found: building without the plugin");
        "reheat was built without LLVM 22's headers"
    })
}

fn build_plugin(headers: &Path, out: &Path) -> Vec<u8> {
    for name in PLUGIN_CRATES {
        println!("cargo::rerun-if-changed=../{name}");
    }
    watched("REHEAT_BRIDGE_WERROR");
    let directory = watched("REHEAT_PLUGIN_TARGET_DIR").map_or(out.join("target"), PathBuf::from);
    let target = env::var("TARGET").expect("cargo sets TARGET");
    let status = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"))
        .args(["build", "--manifest-path", "../plugin/Cargo.toml"])
        .args(["--features", "bridge", "--profile", "plugin"])
        .args(["--target", &target, "--target-dir"])
        .arg(&directory)
        .env("REHEAT_LLVM_HEADERS", headers)
        // Under clippy these would lint the plugin instead of building it.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS")
        .stdout(std::io::stderr())
        .status()
        .expect("cargo can be run");
    assert!(
        status.success(),
        "the plugin did not build; set REHEAT_PLUGIN=off to do without it"
    );
    fs::read(directory.join(target).join("plugin/libreheat_plugin.so")).expect("cargo built it")
}
