//! What `diff` prints for people, and the same as JSON.

use std::io::{self, Write};

use reheat_profile::{FunctionChange, Overlap};
use serde_json::json;

use super::Diff;
use crate::commands::show::{Grouped, write_json};
use crate::demangle::readable_label;

/// Shares that differ by less than this differ by rounding.
const LEAST_CHANGE: f64 = 1e-12;

#[derive(serde::Serialize)]
struct Row {
    name: String,
    symbol: String,
    /// Absent where the profile lacks the function.
    base_share: Option<f64>,
    test_share: Option<f64>,
    similarity: f64,
}

impl<'a> Diff<'a> {
    fn row(&self, change: &FunctionChange<'a>) -> Row {
        let (profile, function) = self.function(change);
        let (base_share, test_share) = self.comparison.shares(change);
        Row {
            name: readable_label(profile.names(), function),
            symbol: self.symbol(change),
            base_share: change.base.map(|_| base_share),
            test_share: change.test.map(|_| test_share),
            similarity: change.similarity,
        }
    }

    /// The functions whose share moved furthest: up for a `sign` of 1, down for -1.
    fn movers(&self, sign: f64) -> Vec<Row> {
        let with_move = self.comparison.changes.iter().map(|change| {
            let (base, test) = self.comparison.shares(change);
            ((test - base) * sign, change)
        });
        let mut moved: Vec<_> = with_move.filter(|&(by, _)| by > LEAST_CHANGE).collect();
        moved.sort_by(|a, b| b.0.total_cmp(&a.0));
        let top = if self.args.top == 0 {
            usize::MAX
        } else {
            self.args.top
        };
        moved
            .iter()
            .take(top)
            .map(|(_, change)| self.row(change))
            .collect()
    }

    fn lists(&self) -> [Vec<Row>; 3] {
        let detailed = self.detailed().into_iter().map(|change| self.row(change));
        [self.movers(1.0), self.movers(-1.0), detailed.collect()]
    }
}

pub fn readable(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    let comparison = &diff.comparison;
    writeln!(out, "Similarity: {:.3}%\n", comparison.similarity * 100.0)?;
    writeln!(
        out,
        "Base: {}, {} counted on lines",
        diff.args.base.display(),
        Grouped(comparison.base_samples)
    )?;
    writeln!(
        out,
        "Test: {}, {} counted on lines",
        diff.args.test.display(),
        Grouped(comparison.test_samples)
    )?;
    writeln!(
        out,
        "\n{:15}{:>12}{:>12}{:>12}",
        "", "In both", "Only base", "Only test"
    )?;
    let overlaps = [
        ("Functions", comparison.functions),
        ("Hot functions", comparison.hot_functions),
        ("Hot lines", comparison.hot_lines),
    ];
    for (label, overlap) in overlaps {
        let [both, base, test] = [overlap.both, overlap.only_base, overlap.only_test].map(Grouped);
        writeln!(out, "{label:15}{both:>12}{base:>12}{test:>12}")?;
    }

    for (title, rows) in ["Hotter", "Colder", "Function"].iter().zip(diff.lists()) {
        if !rows.is_empty() {
            writeln!(out, "\n Change     Base     Test  Similar  {title}")?;
        }
        for row in rows {
            let change = (row.test_share.unwrap_or(0.0) - row.base_share.unwrap_or(0.0)) * 100.0;
            let percent = |share: Option<f64>| {
                share.map_or("-".into(), |share| format!("{:.2}%", share * 100.0))
            };
            let [base, test, similarity] =
                [row.base_share, row.test_share, Some(row.similarity)].map(percent);
            writeln!(
                out,
                "{change:+7.2}  {base:>7}  {test:>7}  {similarity:>7}  {}",
                row.name
            )?;
        }
    }
    Ok(())
}

pub fn json(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    let comparison = &diff.comparison;
    let overlap = |overlap: Overlap| {
        json!({
            "overlap": overlap.ratio(),
            "both": overlap.both,
            "only_base": overlap.only_base,
            "only_test": overlap.only_test,
        })
    };
    let [hotter, colder, details] = diff.lists();
    let figures = json!({
        "similarity": comparison.similarity,
        "base_samples": comparison.base_samples,
        "test_samples": comparison.test_samples,
        "samples": overlap(comparison.samples),
        "functions": overlap(comparison.functions),
        "hot_functions": overlap(comparison.hot_functions),
        "hot_lines": overlap(comparison.hot_lines),
        "hotter": hotter,
        "colder": colder,
        "details": details,
    });
    write_json(&figures, out)
}
