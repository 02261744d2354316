//! `cargo xtask dist`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;
use reheat_corpus::output;

use crate::setup;
use crate::tools::{self, cargo};

const DOCUMENTS: [&str; 4] = ["README.md", "LICENSE-APACHE", "LICENSE-MIT", "docs"];

/// Each shell, and where under `share/` it looks for completions.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "bash-completion/completions/reheat"),
    ("zsh", "zsh/site-functions/_reheat"),
    ("fish", "fish/vendor_completions.d/reheat.fish"),
];

#[derive(clap::Args)]
pub struct Args {
    /// Also unpack the archive outside the checkout, and run the end-to-end tests on that
    #[arg(long)]
    check: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    setup::install(setup::LLVM)?;
    let (arch, os) = (std::env::consts::ARCH, std::env::consts::OS);
    let name = format!("reheat-{}-{arch}-{os}", env!("CARGO_PKG_VERSION"));
    let staging = tempfile::tempdir()?;
    stage(&staging.path().join(&name))?;
    let archive = pack(staging.path(), &name)?;
    if args.check {
        check(&archive, &name)?;
    }
    println!("{}", archive.display());
    Ok(ExitCode::SUCCESS)
}

/// Installs the last commit as a user would, so that a release holds nothing uncommitted.
fn stage(prefix: &Path) -> Result<()> {
    let mut install = cargo();
    install.args(["install", "reheat", "--locked", "--no-track", "--git"]);
    install.arg(format!("file://{}", tools::root().display()));
    // It shares no build directory with the checkout: cargo would take one's crates for the other's.
    install.env_remove("CARGO_TARGET_DIR");
    install.env_remove("REHEAT_PLUGIN_TARGET_DIR");
    tools::run(install.arg("--root").arg(prefix))?;

    let reheat = prefix.join("bin/reheat");
    // This fails if the plugin is missing, which an install only warns of.
    tools::run(Command::new(&reheat).arg("doctor"))?;
    for (shell, file) in COMPLETIONS {
        let file = prefix.join("share").join(file);
        fs::create_dir_all(file.with_file_name(""))?;
        fs::write(
            file,
            output(Command::new(&reheat).args(["completions", shell]))?,
        )?;
    }
    let documents = prefix.join("share/doc/reheat");
    fs::create_dir_all(&documents)?;
    tools::run(
        Command::new("cp")
            .arg("-R")
            .args(DOCUMENTS)
            .arg(documents)
            .current_dir(tools::root()),
    )
}

fn pack(staging: &Path, name: &str) -> Result<PathBuf> {
    let directory = tools::target_directory()?.join("dist");
    fs::create_dir_all(&directory)?;
    let archive = directory.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--owner=0", "--group=0", "--sort=name", "-czf"])
        .arg(&archive);
    tools::run(tar.arg(name).current_dir(staging))?;
    Ok(archive)
}

fn check(archive: &Path, name: &str) -> Result<()> {
    setup::install(setup::TEST_TOOLS)?;
    let unpacked = tempfile::tempdir()?;
    tools::run(
        Command::new("tar")
            .arg("-xzf")
            .arg(archive)
            .current_dir(&unpacked),
    )?;
    let mut test = cargo();
    test.args(["test", "--package", "reheat", "--test", "optimize"]);
    tools::run(test.env("REHEAT_INSTALLED", unpacked.path().join(name).join("bin")))
}
