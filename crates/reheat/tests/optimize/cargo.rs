//! `cargo reheat`.

use crate::Home;

const ENGINE: &str = r#"
pub trait Step {
    fn apply(&self, x: u32) -> u32;
}

impl Step for u32 {
    fn apply(&self, x: u32) -> u32 {
        x.wrapping_mul(*self).wrapping_add(1)
    }
}

impl Step for () {
    fn apply(&self, x: u32) -> u32 {
        !x
    }
}

#[inline(never)]
pub fn churn(rounds: u32) -> u32 {
    let steps: [&dyn Step; 2] = std::hint::black_box([&2654435761, &()]);
    let mut x = 1;
    for i in 0..rounds {
        assert!(x != 12345 || i != 7);
        x = steps[usize::from(i % 64 == 0)].apply(x);
    }
    x
}
"#;

const MAIN: &str = r#"
fn main() {
    let rounds = std::env::args().nth(1).unwrap().parse().unwrap();
    println!("{}", engine::churn(rounds));
}
"#;

const MANIFEST: &str = "
[package]
name = 'app'
version = '1.0.0'
edition = '2024'
[workspace]
[dependencies]
engine.path = 'engine'
";

const ENGINE_MANIFEST: &str = "[package]\nname = 'engine'\nversion = '1.0.0'\nedition = '2024'\n";

fn workspace(more_manifest: &str) -> Home {
    Home::new(&[
        ("Cargo.toml", &format!("{MANIFEST}{more_manifest}")),
        ("src/main.rs", MAIN),
        ("engine/Cargo.toml", ENGINE_MANIFEST),
        ("engine/src/lib.rs", ENGINE),
    ])
}

/// Fails if it can compile nightly code, as build scripts that look for a nightly would try.
const BUILD_SCRIPT: &str = r##"
use std::{env::var, process::Command};
fn main() {
    let probe = var("OUT_DIR").unwrap() + "/probe.rs";
    std::fs::write(&probe, "#![feature(never_type)]").unwrap();
    let mut rustc = Command::new(var("RUSTC_WRAPPER").unwrap());
    rustc.args([&var("RUSTC").unwrap(), "-Copt-level=3", "--crate-name=probe", "--crate-type=lib"]);
    assert!(!rustc.args(["--out-dir", &var("OUT_DIR").unwrap(), &probe]).status().unwrap().success());
}
"##;

const MACROS: &str = "
#[proc_macro]
pub fn same(input: proc_macro::TokenStream) -> proc_macro::TokenStream { input }
";

#[test]
fn optimize_keeps_the_users_flags_wrapper_macros_and_build_script() {
    let home = workspace("macros.path = 'macros'\n[profile.release]\nlto = 'thin'\n");
    let macros = ENGINE_MANIFEST.replace("engine", "macros") + "[lib]\nproc-macro = true";
    home.write("macros/Cargo.toml", &macros);
    home.write("macros/src/lib.rs", MACROS);
    home.write("build.rs", BUILD_SCRIPT);
    home.write("tools/wrap", "#!/bin/sh\nBY_WRAPPER=yes exec \"$@\"");
    let config = "[build]\nrustflags = ['--cfg=by_config']\nrustc-wrapper = 'tools/wrap'";
    home.write(".cargo/config.toml", config);
    let checks = r#"macros::same!(const _: () = assert!(cfg!(by_config) && !env!("BY_WRAPPER").is_empty()););"#;
    home.write("src/main.rs", &format!("{checks}{MAIN}"));

    let ran = home.succeed("cargo reheat optimize --rounds 6 --json -- 6000000");
    assert!((90.0..=100.0).contains(&ran.applied()));
    let binary = home.path("target/reheat/release/app");
    assert_eq!(ran.json()["binaries"][0], binary.to_str().unwrap());
    let output = |binary| home.succeed(&format!("{binary} 1000")).stdout;
    assert_eq!(
        output("target/reheat/release/app"),
        output("target/release/app")
    );
}

#[test]
fn a_build_follows_the_content_of_its_profile() {
    let home = workspace("");
    home.fail("cargo reheat build", "cargo reheat record");
    home.succeed("cargo reheat record --run 'app 6000000 & wait'");
    home.succeed("touch -d yesterday reheat.prof");
    let first = home.succeed("cargo reheat build");
    assert!(first.applied() > 90.0);

    let cached = home.succeed("cargo reheat build");
    assert!(!cached.stderr.contains("Compiling"));
    assert_eq!(cached.applied(), first.applied());

    home.write(
        "engine/Cargo.toml",
        &ENGINE_MANIFEST.replace("1.0.0", "1.1.0"),
    );
    home.write(
        "engine/src/lib.rs",
        &ENGINE.replace("    let steps", "\n\n    let steps"),
    );
    assert!(home.succeed("cargo reheat build").applied() > 90.0);

    let optimised = home.read("target/reheat/release/app");
    home.write("reheat.prof", "elsewhere:100:1\n 1: 100\n");
    home.succeed("touch -d yesterday reheat.prof");
    let foreign = home.succeed("cargo reheat build");
    assert_eq!(foreign.applied(), 0.0);
    foreign.says("record again");
    assert_ne!(home.read("target/reheat/release/app"), optimised);

    home.write("reheat.prof", "elsewhere:100:1\n damaged\n");
    home.fail("cargo reheat build", "reheat.prof");
}

#[test]
fn a_benchmark_trains_the_program_under_fat_lto() {
    let home =
        workspace("[[bench]]\nname = 'speed'\nharness = false\n[profile.release]\nlto = 'fat'\n");
    let bench = r#"fn main() {
        assert!(std::env::args().any(|arg| arg == "--bench") && std::fs::exists("Cargo.toml").unwrap());
        println!("{}", engine::churn(std::env::var("ROUNDS").unwrap().parse().unwrap()));
    }"#;
    home.write("benches/speed.rs", bench);
    home.write(".cargo/config.toml", "env.ROUNDS = '6000000'");
    home.succeed("cd src && cargo reheat record --bench speed");
    assert!(home.succeed("cargo reheat build").applied() > 90.0);
}

#[test]
fn a_context_profile_with_probes_is_applied() {
    let home = workspace("");
    let expected = home
        .succeed("cargo reheat record --locations probes -- 6000000")
        .stdout;
    let text = home.succeed("reheat merge --text reheat.prof -o -").stdout;
    assert!(text.contains("!CFGChecksum"), "{text}");
    assert!(home.succeed("cargo reheat build").applied() > 90.0);
    assert_eq!(
        home.succeed("target/reheat/release/app 6000000").stdout,
        expected
    );
}

#[test]
fn tests_and_examples_are_workloads() {
    let home = workspace("");
    home.write("examples/demo.rs", MAIN);
    home.write(
        "tests/long.rs",
        "#[test] fn long() { assert!(engine::churn(6000000) > 0); }",
    );
    for workload in ["--example demo -- 6000000", "--test long"] {
        home.succeed(&format!(
            "cargo reheat record --profile-file one.prof {workload}"
        ));
        assert!(
            home.succeed("reheat show one.prof && rm one.prof")
                .stdout
                .contains("churn")
        );
    }
    home.fail("cargo reheat record --bins --examples", "several programs");
}

#[test]
fn a_profile_from_a_running_program_with_legacy_names_is_applied() {
    let home = workspace("[profile.release]\ndebug = 'limited'\n");
    home.succeed("cargo build --release");
    home.succeed(
        "target/release/app 4000000000 > printed &
         reheat record --overhead 30 --pid $! --duration 0.5; status=$?; kill $!; exit $status",
    );
    home.succeed("reheat generate --binary target/release/app --perfdata perf.data -o live.prof");
    let text = home.succeed("reheat merge --text live.prof -o -").stdout;
    assert!(text.contains("_ZN6engine5churn"), "{text}");
    let built = home.succeed("cargo reheat build --profile-file live.prof");
    assert!(built.applied() > 90.0, "{}", built.stderr);
}
