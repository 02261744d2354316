//! What `generate` tells the user.

use std::fmt::Display;
use std::io::Write;

use reheat_generate::{Error, Samples, Summary};
use reheat_profile::Flavour;
use serde_json::json;

use crate::output::print_with;

const REBUILD: &str = "rebuild with the flags of `reheat flags` (for Rust, use `cargo reheat record`) and record again";

/// Shares below which a flaw is normal and not worth a warning.
const UNDESCRIBED_NORMAL: f64 = 0.1;
const MISPLACED_NORMAL: f64 = 0.02;
const CUT_STACKS_NORMAL: f64 = 0.1;

/// Adds the fix to an error.
pub fn explain(error: Error) -> anyhow::Error {
    use reheat_binary::Error as Binary;
    use reheat_trace::Error as Trace;
    let fix = match &error {
        Error::NoDebugInfo { .. } => &format!(
            "if it was stripped, pass its debug file with --debug-binary; otherwise {REBUILD}"
        ),
        Error::MostlyUndescribed { .. } | Error::MinimalDebugInfo { .. } => REBUILD,
        Error::MissingSplitDwarf { .. } => {
            "put the .dwo files back, or pass their package with --dwp"
        }
        Error::OtherBinary { .. } | Error::OtherCode { .. } => {
            "pass the very binary that was recorded, or record this one"
        }
        Error::NoSamples => {
            "record a longer run; a script must come from `perf script --show-mmap-events -F ip,brstack`"
        }
        Error::NoSamplesInBinary { .. } => {
            "leave out --binary and --output to list where the samples are, or record a longer run"
        }
        Error::EmptyProfile { .. } => "record a longer run",
        Error::Recording {
            source: Trace::NotPerfData,
            ..
        } => "for the text of `perf script`, use --perfscript",
        Error::Recording {
            source: Trace::NotScript(_),
            ..
        } => {
            "use --perfdata for a perf.data; a script must be plain UTF-8, and can be piped to `--perfscript -`"
        }
        Error::Recording {
            source: Trace::Unfinished | Trace::Truncated { .. } | Trace::Damaged { .. },
            ..
        } => "copy the file again, or record again and let the recorder finish",
        Error::Binary(Binary::NoCode { .. }) => {
            "pass the linked binary as --binary, and a separate debug file as --debug-binary"
        }
        _ => return error.into(),
    };
    let fix = fix.to_owned();
    anyhow::anyhow!("{:#}\nhelp: {fix}", anyhow::Error::from(error))
}

pub fn print(text: impl Display) -> anyhow::Result<()> {
    print_with("-".as_ref(), |out| write!(out, "{text}"))
}

pub fn samples(samples: &Samples, json: bool) -> anyhow::Result<()> {
    if json {
        return print(format_args!("{:#}\n", json!({ "samples": samples })));
    }
    describe_samples(samples);
    Ok(())
}

pub fn summary(summary: &Summary, flavour: Flavour, json: bool) -> anyhow::Result<()> {
    if json {
        let mut object = json!(summary);
        object["flavour"] = flavour.to_string().into();
        return print(format_args!("{object:#}\n"));
    }
    describe_samples(&summary.samples);
    eprintln!("profile: {} functions; {flavour}", summary.functions);
    match summary.record_longer {
        Some(factor) => eprintln!(
            "density: {:.1}; a recording {factor:.1} times as long would give a better profile",
            summary.density
        ),
        None if summary.density > 0.0 => eprintln!(
            "density: {:.1}; the recording is long enough",
            summary.density
        ),
        None => {}
    }
    if summary.undescribed_share > UNDESCRIBED_NORMAL {
        let missing = if flavour.probes {
            "pseudo probes"
        } else {
            "debug info"
        };
        eprintln!(
            "warning: {:.0}% of the code that ran has no {missing}, and is not in the profile",
            100.0 * summary.undescribed_share
        );
    }
    if let [first, ..] = &summary.missing_split_files[..] {
        let count = summary.missing_split_files.len();
        eprintln!(
            "warning: {count} files of split debug info are missing, such as {}; see --dwp",
            first.display()
        );
    }
    Ok(())
}

fn describe_samples(samples: &Samples) {
    if samples.total == 0 {
        return;
    }
    let dropped = list(&[
        (samples.outside, "outside the binary"),
        (samples.in_prologue, "in a prologue or epilogue"),
        (samples.without_branches, "without branches"),
    ]);
    let dropped = dropped
        .map(|causes| format!("; dropped {causes}"))
        .unwrap_or_default();
    let evidence = match samples.timer_only {
        true => "addresses only; `reheat record` gives branches, and a better profile".into(),
        false => format!("{} branches", samples.branches),
    };
    eprintln!(
        "samples: {} of {} used ({evidence}){dropped}",
        samples.used, samples.total
    );
    let ignored = list(&[
        (samples.kernel_branches, "kernel branches"),
        (samples.repeated_branches, "repeated top entries"),
        (samples.impossible_runs, "impossible address ranges"),
        (samples.unreadable_lines, "unreadable lines"),
        (samples.lost, "samples lost while recording"),
    ]);
    if let Some(ignored) = ignored {
        eprintln!("ignored: {ignored}");
    }
    let share = |part: u64, whole: u64| part as f64 / whole.max(1) as f64;
    if share(samples.misplaced_branches, samples.branches) > MISPLACED_NORMAL {
        eprintln!(
            "warning: {} branches start at instructions that cannot branch; was the binary rebuilt?",
            samples.misplaced_branches
        );
    }
    if share(samples.with_cut_stack, samples.with_stack) > CUT_STACKS_NORMAL {
        eprintln!(
            "warning: {} call stacks end early; build with -fno-omit-frame-pointer",
            samples.with_cut_stack
        );
    }
}

fn list(counts: &[(u64, &str)]) -> Option<String> {
    let items: Vec<_> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    (!items.is_empty()).then(|| items.join(", "))
}
