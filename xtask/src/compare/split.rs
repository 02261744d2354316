//! `cargo xtask compare split`: our splitter under `--policy llvm` against LLVM's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use reheat_corpus::{Key, Program, Workload, output};

use super::loader::modules::{KINDS, Programs, builder};
use crate::bench::programs::build::Builder;
use crate::table::Table;
use crate::tools;

/// Our splitter against `-fsplit-machine-functions`
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    programs: Programs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let reheat = tools::reheat()?;
    let mut table = Table::new(["program", "profile", "cold parts", "symbols that differ"]);
    let mut is_same = true;
    for program in args.programs.chosen {
        let builder = builder(&reheat, program);
        let counts = builder.instrumented_profile("-fprofile")?;
        for (kind, profile) in [
            ("sampled", KINDS[0].profile(&reheat, program)?),
            (
                "context-sensitive instrumented",
                with_contexts(program, &counts)?,
            ),
            ("instrumented", counts),
        ] {
            eprintln!("Comparing {}, {kind}", program.name);
            let (cold_parts, differing) = compare(&builder, &profile)?;
            is_same &= differing == 0;
            table.row([
                program.name,
                kind,
                &cold_parts.to_string(),
                &differing.to_string(),
            ]);
        }
    }
    println!("{table}");
    Ok(ExitCode::from(u8::from(!is_same)))
}

/// Adds the counts of a second training run, taken after inlining.
fn with_contexts(program: &Program, counts: &Path) -> Result<PathBuf> {
    let uses_counts = format!("-fprofile-use={}", counts.display());
    let executable = program.build(&[&uses_counts, "-fcs-profile-generate"])?;
    let directory = Key::new("contexts")
        .text(&executable)
        .directory(|directory| {
            let raw = directory.join("raw");
            output(
                program
                    .command(&executable, Workload::Train, 20)?
                    .env("LLVM_PROFILE_FILE", &raw),
            )?;
            let mut merge = Command::new("llvm-profdata-22");
            merge.arg("merge").arg(counts).arg(raw);
            output(merge.arg("-o").arg(directory.join("counts"))).map(drop)
        })?;
    Ok(directory.join("counts"))
}

/// The number of cold parts that LLVM makes, and of functions or parts whose size we differ on.
/// Both builds have our loader, so only the splitter can tell them apart.
fn compare(builder: &Builder<'_>, profile: &Path) -> Result<(usize, usize)> {
    let sizes = |ours: &[&str], clangs: &[&str]| {
        let ours: Vec<String> = ["--policy=llvm"]
            .iter()
            .chain(ours)
            .map(|&it| it.into())
            .collect();
        let mut flags = builder.reheat_flags(&ours, Some(profile))?;
        flags.extend(clangs.iter().map(|&it| it.into()));
        code_sizes(&builder.program.build(&flags)?)
    };
    let ours = sizes(&[], &[])?;
    let theirs = sizes(
        &["--split-machine-functions=false"],
        &["-fsplit-machine-functions"],
    )?;

    let cold_parts = theirs.keys().filter(|name| name.ends_with(".cold")).count();
    ensure!(
        cold_parts > 0,
        "LLVM split nothing, so there is nothing to compare"
    );
    let only_ours = ours.keys().filter(|&name| !theirs.contains_key(name));
    let unequal = theirs
        .keys()
        .filter(|&name| ours.get(name) != theirs.get(name));
    let differing = only_ours.chain(unequal);
    Ok((
        cold_parts,
        differing.inspect(|name| println!("{name} differs")).count(),
    ))
}

/// The size of each function and each cold part in an executable.
pub fn code_sizes(executable: &Path) -> Result<BTreeMap<String, u64>> {
    let mut list = Command::new("llvm-nm-22");
    let symbols = output(list.args(["--print-size", "--radix=d"]).arg(executable))?;
    let mut sizes = BTreeMap::new();
    for line in symbols.lines() {
        if let [_, size, "t" | "T" | "W", name] = line.split(' ').collect::<Vec<_>>()[..] {
            *sizes.entry(name.to_owned()).or_default() += size.parse::<u64>()?;
        }
    }
    Ok(sizes)
}
