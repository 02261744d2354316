//! The layout of `llvm-profdata overlap --sample`, for the scripts that parse it.

use std::io::{self, Write};

use reheat_profile::{Overlap, share};

use super::Diff;
use crate::commands::show::columns;

const COLUMNS: [usize; 9] = [0, 15, 30, 43, 53, 67, 81, 96, 111];
const TITLES: [&str; 9] = [
    "Base weight",
    "Test weight",
    "Similarity",
    "Overlap",
    "Base unique",
    "Test unique",
    "Base samples",
    "Test samples",
    "Function name",
];

pub fn write(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    let whole = &diff.comparison;
    let (base, test) = (diff.args.base.display(), diff.args.test.display());
    writeln!(
        out,
        "Profile overlap information for base_profile: {base} and test_profile: {test}"
    )?;
    writeln!(out, "Program level:")?;
    writeln!(
        out,
        "  Whole program profile similarity: {:.3}%",
        whole.similarity * 100.0
    )?;
    writeln!(
        out,
        "  Whole program sample overlap: {:.3}%",
        whole.samples.ratio() * 100.0
    )?;
    let sides = [
        ("base", whole.samples.only_base, whole.base_samples),
        ("test", whole.samples.only_test, whole.test_samples),
    ];
    for (side, unique, total) in sides {
        let percent = share(unique, total) * 100.0;
        writeln!(
            out,
            "    percentage of samples unique in {side} profile: {percent:.3}%"
        )?;
    }
    for (side, _, total) in sides {
        writeln!(out, "    total samples in {side} profile: {total}")?;
    }
    overlap("Function", "functions", whole.functions, out)?;
    overlap("Hot-function", "hot functions", whole.hot_functions, out)?;
    overlap("Hot-block", "hot blocks", whole.hot_lines, out)?;
    details(diff, out)
}

fn overlap(title: &str, items: &str, overlap: Overlap, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "  {title} overlap: {:.3}%", overlap.ratio() * 100.0)?;
    writeln!(out, "    overlap {items}: {}", overlap.both)?;
    writeln!(
        out,
        "    {items} unique in base profile: {}",
        overlap.only_base
    )?;
    writeln!(
        out,
        "    {items} unique in test profile: {}",
        overlap.only_test
    )
}

fn details(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    let changes = diff.detailed();
    if !changes.is_empty() {
        writeln!(out, "Function-level details:\n{}", columns(COLUMNS, TITLES))?;
    }
    for change in changes {
        let percent = |share: f64| format!("{:.2}%", share * 100.0);
        let (base_share, test_share) = diff.comparison.shares(change);
        let cells = [
            percent(base_share),
            percent(test_share),
            percent(change.similarity),
            percent(change.samples.ratio()),
            percent(share(change.samples.only_base, change.base_samples)),
            percent(share(change.samples.only_test, change.test_samples)),
            change.base_samples.to_string(),
            change.test_samples.to_string(),
            diff.symbol(change),
        ];
        writeln!(out, "{}", columns(COLUMNS, cells))?;
    }
    Ok(())
}
