//! Real programs, recorded and turned into every kind of profile.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use reheat_corpus::{LUA, Language, Program};
use reheat_profile::{Attributes, Profile};

use super::inputs::{self, Build, PROFGEN, generate};
use super::verdict::{self, Verdict};

const SCALE: u32 = 10;

const PRE_INLINED_LINES: &str = "by under 0.1%: llvm-profgen loses counts of recursive calls, and \
    gives a function without code of its own the size of an unrelated one";

/// A kind of profile, whether it needs stacks, and its flags.
type Mode = (&'static str, bool, &'static [&'static str]);

const MODES: [Mode; 6] = [
    ("flat", false, &["--populate-profile-symbol-list"]),
    (
        "flat, MD5, trimmed",
        false,
        &["--use-md5", "--trim-cold-profile", "--update-total-samples"],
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
    let recorded = inputs::record(reheat, program, &executable, SCALE, stacks)?;
    let run = |tool, input: &str, file: &Path, extension| {
        let mut words: Vec<&OsStr> = vec![
            "--binary".as_ref(),
            executable.as_ref(),
            input.as_ref(),
            file.as_ref(),
        ];
        words.extend(flags.iter().map(OsStr::new));
        verdict::run(tool, &words, &stem.with_extension(extension))
    };
    let theirs = run(
        Command::new(PROFGEN),
        "--perfscript",
        &recorded.script,
        "llvm",
    )?;
    let ours = run(generate(reheat), "--perfdata", &recorded.data, "reheat")?;
    ensure!(
        theirs.is_ok(),
        "llvm-profgen fails on {}: {theirs:?}",
        program.name
    );
    if let Ok(profile) = Profile::read(theirs.as_deref().unwrap_or_default()) {
        ensure!(
            !stacks || has_callers(&profile),
            "llvm-profgen found no callers in {}",
            program.name
        );
    }

    let mut one_thread = generate(reheat);
    one_thread.arg("--threads=1");
    if run(one_thread, "--perfscript", &recorded.script, "script")? != ours {
        return Ok(Verdict::Different(
            "one thread on the script and many on perf.data disagree".into(),
        ));
    }
    let verdict = verdict::judge(&ours, &theirs)?;
    if let (Verdict::Different(_), Ok(ours), Ok(theirs)) = (&verdict, &ours, &theirs)
        && let (Ok(ours), Ok(theirs)) = (Profile::read(ours), Profile::read(theirs))
        && ours.flavour().pre_inlined
        && !ours.flavour().probes
        && nearly_equal(&ours, &theirs)
    {
        return Ok(Verdict::Explained(PRE_INLINED_LINES));
    }
    Ok(verdict)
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
