//! Real programs, recorded and turned into every kind of profile.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use reheat_corpus::{LUA, LUAU, Language, Program};
use reheat_profile::{Attributes, Profile};

use super::inputs::{self, Build, PROFGEN, generate};
use super::verdict::{self, Verdict};

const SCALE: u32 = 10;

const TAIL_CALLS: &str = "only in the frames that are inferred for tail calls";
const COLD_ORDER: &str = "by under 0.1%: the pre-inliners take functions that no warm call orders \
    in different turns, and llvm-profgen loses counts of recursive calls";
const SIZES: &str = "llvm-profgen gives a function without code of its own the size of an \
    unrelated one; without sizes they differ by under 0.1%";

/// A kind of profile, whether it needs stacks, and its flags.
type Mode = (&'static str, bool, &'static [&'static str]);

const MODES: [Mode; 6] = [
    ("flat", false, &["--populate-profile-symbol-list"]),
    (
        "lines, MD5, trimmed",
        false,
        &[
            "--use-dwarf-correlation",
            "--use-md5",
            "--trim-cold-profile",
            "--update-total-samples",
        ],
    ),
    ("addresses by context", true, &["--skip-symbolization"]),
    (
        "all contexts",
        true,
        &[
            "--csspgo-preinliner=0",
            "--gen-cs-nested-profile=0",
            "--csprof-merge-cold-context=0",
        ],
    ),
    (
        "cold contexts merged",
        true,
        &["--csspgo-preinliner=0", "--format=text"],
    ),
    ("pre-inlined", true, &["--csspgo-preinliner=1"]),
];

pub fn compare(names: &[String], reheat: &Path, scratch: &Path) -> Result<Vec<Verdict>> {
    let mut verdicts = Vec::new();
    for name in names {
        let program = Program::named(name)?;
        let builds: &[Build] = match program.language() {
            Language::Rust => &[Build::Lines],
            _ if program.name == LUAU.name => &[Build::Large],
            _ if program.name == LUA.name => &[Build::Lines, Build::FlowSensitive, Build::Probes],
            _ => &[Build::Lines, Build::Probes],
        };
        for &build in builds {
            for mode in MODES {
                let stem = scratch.join(format!(
                    "{name}-{build:?}-{}",
                    mode.0.replace([' ', ','], "")
                ));
                let verdict = compare_one(program, build, mode, reheat, &stem)?;
                println!("{name}, {build:?}, {}: {verdict}", mode.0);
                verdicts.push(verdict);
            }
        }
    }
    Ok(verdicts)
}

fn compare_one(
    program: &Program,
    build: Build,
    (_, stacks, flags): Mode,
    reheat: &Path,
    stem: &Path,
) -> Result<Verdict> {
    let executable = inputs::build(program, build)?;
    // Rust's contexts are so deep that a longer run would take gigabytes to spell out.
    let is_deep = stacks && program.language() == Language::Rust;
    let scale = if is_deep { 1 } else { SCALE };
    let recorded = inputs::record(reheat, program, &executable, scale, stacks)?;
    let mut input = ("--perfdata", recorded.data);
    let mut script = recorded.script;
    if is_deep {
        let shortened = stem.with_extension("perf");
        std::fs::write(
            &shortened,
            without_start_up(&std::fs::read_to_string(script)?),
        )?;
        script = shortened;
        input = ("--perfscript", script.clone());
    }
    let run = |mut tool: Command, (kind, file): (&str, &Path), flags: &[&str], extension| {
        tool.arg("--binary").arg(&executable).arg(kind).arg(file);
        verdict::run(tool, flags, &stem.with_extension(extension))
    };
    let (input, script) = (
        (input.0, input.1.as_path()),
        ("--perfscript", script.as_path()),
    );
    let theirs = run(Command::new(PROFGEN), script, flags, "llvm")?;
    let ours = run(generate(reheat), input, flags, "reheat")?;
    ensure!(
        theirs.is_ok(),
        "llvm-profgen fails on {}: {theirs:?}",
        program.name
    );
    let profiles =
        [&ours, &theirs].map(|outcome| Profile::read(outcome.as_deref().unwrap_or_default()).ok());
    ensure!(
        !stacks || profiles[1].as_ref().is_none_or(has_callers),
        "llvm-profgen found no callers in {}",
        program.name
    );
    if run(
        generate(reheat),
        script,
        &[flags, &["--threads=1"]].concat(),
        "script",
    )? != ours
    {
        return Ok(Verdict::Different(
            "one thread on the script and many on perf.data disagree".into(),
        ));
    }

    let verdict = verdict::judge(&ours, &theirs)?;
    let (Verdict::Different(_), [Some(ours), Some(theirs)], true) = (&verdict, profiles, stacks)
    else {
        return Ok(verdict);
    };
    // A cause is shown by switching it off in both tools.
    let without = |cause: &str| -> Result<[verdict::Outcome; 2]> {
        let flags = [flags, &[cause]].concat();
        Ok([
            run(generate(reheat), input, &flags, "reheat-without")?,
            run(Command::new(PROFGEN), script, &flags, "llvm-without")?,
        ])
    };
    if ours.flavour().probes {
        let [ours, theirs] = without("--infer-missing-frames=0")?;
        if !matches!(verdict::judge(&ours, &theirs)?, Verdict::Different(_)) {
            return Ok(Verdict::Explained(TAIL_CALLS));
        }
    }
    if ours.flavour().pre_inlined {
        if nearly_equal(&ours, &theirs) {
            return Ok(Verdict::Explained(COLD_ORDER));
        }
        if let [Ok(ours), Ok(theirs)] = without("--use-context-cost-for-preinliner=0")?
            && nearly_equal(&Profile::read(&ours)?, &Profile::read(&theirs)?)
        {
            return Ok(Verdict::Explained(SIZES));
        }
    }
    Ok(verdict)
}

/// Drops the four outermost frames of each stack. One is Rust's `main`, which has no debug info,
/// and llvm-profgen drops all that runs under such a function.
fn without_start_up(script: &str) -> String {
    let lines: Vec<&str> = script.split_inclusive('\n').collect();
    let is_frame = |line: &&str| line.starts_with('\t');
    let kept = lines.chunk_by(|line, next| is_frame(line) && is_frame(next));
    kept.flat_map(|lines| &lines[..lines.len().saturating_sub(4).max(1)])
        .copied()
        .collect()
}

/// Whether the totals of the functions differ by less than a thousandth of their sum.
fn nearly_equal(ours: &Profile, theirs: &Profile) -> bool {
    let mut totals = BTreeMap::<String, [u64; 2]>::new();
    for (side, profile) in [ours, theirs].into_iter().enumerate() {
        for function in profile.functions() {
            totals
                .entry(profile.label(function).to_string())
                .or_default()[side] = function.total();
        }
    }
    let apart: u64 = totals
        .values()
        .map(|&[one, other]| one.abs_diff(other))
        .sum();
    1000 * apart < totals.values().map(|totals| totals[1]).sum()
}

/// Whether some context goes through a call that the binary had not inlined.
fn has_callers(profile: &Profile) -> bool {
    profile.functions().any(|function| {
        let own = (function.context().len() > 1).then_some(function);
        let mut callees = own.into_iter().chain(function.descendants().skip(1));
        callees.any(|callee| !callee.attributes().contains(Attributes::WAS_INLINED))
    })
}
