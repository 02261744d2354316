//! The verdict and an account, laid out for a terminal.

use std::fmt::{Error, Result, Write};

use reheat_profile::share;
use reheat_report::{Account, Cycle, Excerpt, Gain, Hottest, Neighbour, Row, Site, Verdict};

use crate::commands::show::Grouped;

const COUNT_WIDTH: usize = 13;

/// `text` without the control characters that would command a terminal.
pub fn printable(text: &str) -> String {
    let is_command = |it: char| it.is_control() && !['\n', '\t'].contains(&it);
    text.replace(is_command, "\u{fffd}")
}

pub fn verdict(verdict: &Verdict<String>) -> std::result::Result<String, Error> {
    let mut out = String::new();
    let samples = Grouped(verdict.samples);
    writeln!(out, "Profile   {}, {samples} samples", verdict.flavour)?;
    match verdict.applied {
        Some(share) => writeln!(out, "Applied   {:.1}% of the samples", 100.0 * share)?,
        None => writeln!(out, "Applied   unknown without --log")?,
    }
    let (found, enough) = (verdict.density.found.floor(), verdict.density.enough);
    let amount = if found < enough { "too few" } else { "enough" };
    writeln!(
        out,
        "Samples   {amount}: density {found}, where {enough} will do"
    )?;
    let gain = verdict.gain.map_or("not measured".into(), gain);
    writeln!(out, "Run time  {gain}")?;

    for (number, finding) in (1..).zip(&verdict.findings) {
        writeln!(out, "\n{number}. {}\n   {}", finding.problem, finding.fix)?;
        if !finding.functions.items.is_empty() {
            writeln!(out, "   See {}.", in_sentence(&finding.functions))?;
        }
    }
    Ok(printable(&out))
}

fn gain(gain: Gain) -> String {
    let change = |ratio: f64| format!("{:+.1}%", 100.0 * (ratio - 1.0));
    let interval = |(low, high)| format!("95% interval {} to {}", change(low), change(high));
    let parts = [
        Some(change(gain.time)),
        gain.is_within_noise.then(|| "within noise".into()),
        gain.interval.map(interval),
        gain.text.map(|text| format!("code {}", change(text))),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("; ")
}

pub fn account(
    name: &str,
    account: &Account<String>,
    verdict: &Verdict<String>,
    has_probes: bool,
) -> std::result::Result<String, Error> {
    let mut out = format!("{name}\n");
    let symbol = Some(&account.symbol).filter(|&symbol| symbol != name);
    for line in symbol.into_iter().chain(&account.source.declared) {
        writeln!(out, "  {line}")?;
    }
    let percent = |samples| 100.0 * share(samples, verdict.samples);
    writeln!(
        out,
        "  self {:.1}% ({} samples), total {:.1}%, {} calls",
        percent(account.own),
        Grouped(account.own),
        percent(account.total),
        Grouped(account.calls)
    )?;
    let fate = account.fate.map(|fate| fate.describe().1);
    for sentence in fate.into_iter().chain(account.build.iter().map(|it| &**it)) {
        writeln!(out, "  {sentence}")?;
    }
    if let Some(place) = account.order {
        let all = verdict.ordered;
        write!(
            out,
            "  Number {place} of {all} in the loader's order, callers first, "
        )?;
        cycle(&mut out, account.cycle.as_ref())?;
    }
    list(&mut out, "Callers", &account.callers, neighbour)?;
    list(&mut out, "Callees", &account.callees, neighbour)?;
    list(&mut out, "Call sites", &account.sites, |out, it| {
        site(out, it, verdict.nesting)
    })?;
    excerpt(&mut out, &account.source, has_probes)?;
    Ok(printable(&out))
}

fn in_sentence(Hottest { items, more }: &Hottest<String>) -> String {
    match more {
        0 => items.join(", "),
        _ => format!("{} and {more} more", items.join(", ")),
    }
}

fn cycle(out: &mut String, cycle: Option<&Cycle<String>>) -> Result {
    let Some(cycle) = cycle else {
        return writeln!(out, "and in no cycle.");
    };
    writeln!(out, "in a cycle of {} functions:", cycle.size)?;
    let mut members = (cycle.skipped + 1..).zip(&cycle.members);
    members.try_for_each(|(place, member)| writeln!(out, "{place:>COUNT_WIDTH$}  {member}"))
}

fn list<T>(
    out: &mut String,
    title: &str,
    list: &Hottest<T>,
    write_item: impl Fn(&mut String, &T) -> Result,
) -> Result {
    if !list.items.is_empty() {
        writeln!(out, "\n{title}")?;
    }
    (list.items.iter()).try_for_each(|item| write_item(out, item))?;
    if list.more > 0 {
        writeln!(
            out,
            "{:COUNT_WIDTH$}  and {} more; see --top",
            "", list.more
        )?;
    }
    Ok(())
}

fn neighbour(out: &mut String, neighbour: &Neighbour<String>) -> Result {
    let (count, name) = (Grouped(neighbour.count), &neighbour.function);
    let mark = if neighbour.is_backward {
        "  (backward: the callee's turn comes first)"
    } else {
        ""
    };
    writeln!(out, "{count:>COUNT_WIDTH$}  {name}{mark}")
}

fn site(out: &mut String, site: &Site<String>, nesting: &str) -> Result {
    let place = (site.line).map_or(site.place.clone(), |line| format!("line {line}"));
    let count = Grouped(site.count);
    write!(out, "{count:>COUNT_WIDTH$}  {place}: {}", site.callee)?;
    if site.was_inlined {
        write!(out, ", {nesting}")?;
    }
    writeln!(out, "{}", if site.is_hot { "" } else { ", not hot" })?;
    for decision in &site.decisions {
        write!(out, "{:COUNT_WIDTH$}    {}", "", decision.verdict)?;
        if let Some(hosts) = &decision.within {
            write!(out, " within {}", in_sentence(hosts))?;
        }
        match &decision.reason {
            Some(reason) => writeln!(out, ": {reason}")?,
            None => writeln!(out)?,
        }
    }
    Ok(())
}

fn excerpt(out: &mut String, excerpt: &Excerpt, has_probes: bool) -> Result {
    let (title, prefix) = match () {
        () if excerpt.rows.is_empty() => return Ok(()),
        () if excerpt.has_text => ("Source", ""),
        () if has_probes => ("Hottest pseudo probes (these are not lines)", "#"),
        () => ("Hottest lines, from the start of the function", "+"),
    };
    writeln!(out, "\n{title}")?;
    if !excerpt.has_text {
        let lack = excerpt.lack.as_deref();
        writeln!(
            out,
            "  {}",
            lack.unwrap_or("Give --binary to see the source.")
        )?;
    }
    let mut next = excerpt.rows[0].0;
    for Row(place, count, text) in &excerpt.rows {
        if excerpt.has_text && *place != next {
            writeln!(out, "{:COUNT_WIDTH$}  {:>6}", "", "...")?;
        }
        next = place + 1;
        let count = count.map_or(String::new(), |count| Grouped(count).to_string());
        let line = format!(
            "{count:>COUNT_WIDTH$}  {:>6}  {text}",
            format!("{prefix}{place}")
        );
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
