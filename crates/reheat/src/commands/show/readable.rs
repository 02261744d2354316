//! The layout of `show` for people.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use reheat_profile::{Attributes, Function, Names, Profile, Summary, share};

use super::Overview;
use crate::demangle::{readable, readable_label};

/// A number with its thousands set apart.
pub struct Grouped(pub u64);

impl fmt::Display for Grouped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.0.to_string();
        for position in (1..text.len()).rev().skip(2).step_by(3) {
            text.insert(position, ',');
        }
        f.pad(&text)
    }
}

pub fn overview(path: &Path, overview: &Overview, out: &mut dyn Write) -> io::Result<()> {
    let profile = overview.profile;
    let summary = profile.summary();
    let md5 = if profile.names().has_md5() {
        ", MD5 names"
    } else {
        ""
    };
    writeln!(
        out,
        "{}: {} format, {}{md5}\n",
        path.display(),
        overview.format,
        profile.flavour()
    )?;
    let figures = [
        ("Samples", Some(overview.total)),
        ("Functions", Some(summary.num_functions)),
        (
            "Contexts",
            profile.flavour().contexts.then_some(profile.len() as u64),
        ),
        ("Sampled lines", Some(summary.num_counts)),
        (
            "Hot lines",
            summary.at(Summary::HOT).map(|hot| hot.num_counts),
        ),
        (
            "Hot from count",
            summary.at(Summary::HOT).map(|hot| hot.min_count),
        ),
        (
            "Listed symbols",
            Some(profile.symbols().len() as u64).filter(|&count| count > 0),
        ),
    ];
    let width = Grouped(overview.total)
        .to_string()
        .len()
        .max("Samples".len());
    for (label, figure) in figures {
        if let Some(figure) = figure {
            writeln!(out, "{label:<16}{:>width$}", Grouped(figure))?;
        }
    }

    writeln!(
        out,
        "\n Share  {:>width$}  {:>width$}  Function",
        "Samples", "Entries"
    )?;
    for row in &overview.hottest {
        let (samples, entries) = (Grouped(row.samples), Grouped(row.entries));
        writeln!(
            out,
            "{:5.1}%  {samples:>width$}  {entries:>width$}  {}",
            row.share * 100.0,
            row.name
        )?;
    }
    match overview.available - overview.hottest.len() {
        0 => Ok(()),
        more => writeln!(
            out,
            "and {} more; --top 0 lists them all",
            Grouped(more as u64)
        ),
    }
}

pub fn cutoffs(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\nOf samples  Hottest lines  Of lines  Least count")?;
    for entry in &summary.cutoffs {
        writeln!(
            out,
            "{:>9}%  {:>13}  {:>7.2}%  {:>11}",
            f64::from(entry.cutoff) * 100.0 / f64::from(Summary::SCALE),
            Grouped(entry.num_counts),
            share(entry.num_counts, summary.num_counts) * 100.0,
            Grouped(entry.min_count),
        )?;
    }
    Ok(())
}

/// A function line by line, with each inlined callee where it is called.
pub fn function(profile: &Profile, function: Function, out: &mut Vec<u8>) {
    let names = profile.names();
    let width = Grouped(function.total().max(function.max_count()))
        .to_string()
        .len()
        + 2;
    let mut text = format!(
        "{}: {} samples, entered {} times{}\n",
        readable_label(names, function),
        Grouped(function.total()),
        Grouped(function.head_estimate()),
        notes(function),
    );
    body(names, function, width, "", &mut text);
    out.extend_from_slice(text.as_bytes());
    out.push(b'\n');
}

fn body(names: &Names, function: Function, width: usize, indent: &str, out: &mut String) {
    let mut lines = function.lines().peekable();
    let callees = function.callees().map(Some).chain([None]);
    for callee in callees {
        let comes_first = |location| callee.is_none_or(|(call_site, _)| location <= call_site);
        while let Some(line) = lines.next_if(|line| comes_first(line.location)) {
            *out += &format!(
                "{:>width$}  {indent}+{}",
                Grouped(line.count),
                line.location
            );
            for (index, target) in line.targets.iter().enumerate() {
                let lead = if index == 0 { "  calls" } else { "," };
                *out += &format!(
                    "{lead} {} ({})",
                    readable(names, target.name),
                    Grouped(target.count)
                );
            }
            out.push('\n');
        }
        if let Some((call_site, callee)) = callee {
            let (total, name) = (Grouped(callee.total()), readable(names, callee.name()));
            *out += &format!(
                "{total:>width$}  {indent}+{call_site}  inlines {name}{}\n",
                notes(callee)
            );
            body(names, callee, width, &format!("{indent}| "), out);
        }
    }
}

fn notes(function: Function) -> String {
    let attributes = [
        (Attributes::WAS_INLINED, " [was inlined]"),
        (Attributes::SHOULD_INLINE, " [should inline]"),
        (Attributes::DUPLICATED_INTO_BASE, " [also at top level]"),
    ];
    let set = attributes
        .into_iter()
        .filter(|&(attribute, _)| function.attributes().contains(attribute));
    let notes: String = set.map(|(_, note)| note).collect();
    match function.checksum() {
        0 => notes,
        checksum => format!("{notes} [checksum {checksum}]"),
    }
}
