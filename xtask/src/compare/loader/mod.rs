//! `cargo xtask compare loader`: our loader under `--policy llvm` against LLVM's.

mod cases;
mod digest;
pub mod modules;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;
use reheat_corpus::{Program, output};

use crate::table::Table;
use crate::tools;
use digest::Agreement;
use modules::{KINDS, Kind, Programs};

/// The least share of profiled functions on which the two loaders must agree.
const REQUIRED_AGREEMENT: f64 = 0.99;

/// Our loader against `opt -passes=sample-profile`
#[derive(clap::Args)]
pub struct Args {
    /// LLVM's llvm/test/Transforms/SampleProfile, to compare on instead of real programs
    folder: Option<PathBuf>,
    #[command(flatten)]
    programs: Programs,
    /// Show how each differing function differs
    #[arg(long)]
    verbose: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let reheat = tools::reheat()?;
    if let Some(folder) = &args.folder {
        return cases::run(&reheat, folder, args.verbose);
    }
    let mut table = Table::new(["program", "profile", "profiled functions", "agree"]);
    let mut is_close = true;
    for program in args.programs.chosen {
        for kind in KINDS {
            let agreement = compare(&reheat, program, kind)?;
            if args.verbose {
                agreement.differences.iter().for_each(|it| println!("{it}"));
            }
            is_close &= agreement.share() >= REQUIRED_AGREEMENT;
            table.row([
                program.name.to_owned(),
                kind.name.to_owned(),
                agreement.profiled.to_string(),
                format!("{:.2}%", agreement.share() * 100.0),
            ]);
        }
    }
    println!("{table}");
    Ok(ExitCode::from(u8::from(!is_close)))
}

fn compare(reheat: &Path, program: &Program, kind: &Kind) -> Result<Agreement> {
    eprintln!("Comparing {}, {}", program.name, kind.name);
    let profile = kind.profile(reheat, program)?;
    let mut agreement = Agreement::default();
    for module in kind.modules(program)? {
        let mut ours = Command::new(reheat);
        ours.args(["apply", "--policy", "llvm", "-o", "-"])
            .args(kind.options);
        ours.arg("--profile").arg(&profile).arg(&module);
        let mut theirs = modules::llvm_loader(&profile, kind);
        theirs.arg("-S").arg(&module);
        agreement.add(&output(&mut ours)?, &output(&mut theirs)?);
    }
    Ok(agreement)
}
