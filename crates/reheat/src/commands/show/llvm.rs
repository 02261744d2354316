//! The layout of `llvm-profdata show --sample`, for the scripts that parse it.

use std::io::{self, Write};

use reheat_profile::{
    Function, Location, Name, Names, Profile, Section, Spelling, Summary, Target, share,
};

use super::Args;
use super::overview::total_samples;

pub const NO_FUNCTION: &str = "Function: : 0, 0, 0 sampled lines
No samples collected in the function's body
No inlined callsites in this function
";

pub fn function(profile: &Profile, function: Function, out: &mut Vec<u8>) {
    let mut dump = Dump {
        names: profile.names(),
        out,
    };
    dump.text("Function: ")
        .text(&profile.label(function).to_string())
        .text(": ");
    dump.instance(function, 0);
}

/// A dump is several times the size of a text profile, so it does without `write!`.
struct Dump<'a> {
    names: &'a Names,
    out: &'a mut Vec<u8>,
}

impl Dump<'_> {
    fn instance(&mut self, function: Function, indent: usize) {
        if function.checksum() != 0 {
            self.text("CFG checksum ")
                .number(function.checksum())
                .text("\n");
        }
        let lines = function.lines();
        self.number(function.total())
            .text(", ")
            .number(function.head())
            .text(", ");
        self.number(lines.len() as u64).text(" sampled lines\n");

        if lines.len() == 0 {
            self.indent(indent)
                .text("No samples collected in the function's body\n");
        } else {
            self.indent(indent)
                .text("Samples collected in the function's body {\n");
            for line in lines {
                self.place(indent + 2, line.location).number(line.count);
                if !line.targets.is_empty() {
                    self.text(", calls:").targets(line.targets);
                }
                self.text("\n").vtables(function, line.location, indent + 2);
            }
            self.indent(indent).text("}\n");
        }

        let mut callees = function.callees().peekable();
        if callees.peek().is_none() {
            self.indent(indent)
                .text("No inlined callsites in this function\n");
            return;
        }
        self.indent(indent)
            .text("Samples collected in inlined callsites {\n");
        while let Some((call_site, callee)) = callees.next() {
            self.place(indent + 2, call_site).text("inlined callee: ");
            self.name(callee.name())
                .text(": ")
                .instance(callee, indent + 4);
            if callees.peek().is_none_or(|&(next, _)| next != call_site) {
                self.vtables(function, call_site, indent + 2);
            }
        }
        self.indent(indent).text("}\n");
    }

    #[inline]
    fn vtables(&mut self, function: Function, location: Location, indent: usize) {
        let all = function.vtables();
        let from_here = &all[all.partition_point(|vtable| vtable.location < location)..];
        let here = &from_here[..from_here.partition_point(|vtable| vtable.location == location)];
        if !here.is_empty() {
            let mut here = here.to_vec();
            here.sort_by(|a, b| self.names.compare(a.name, b.name));
            self.place(indent, location)
                .text("vtables:")
                .targets(&here)
                .text(" \n");
        }
    }

    fn targets(&mut self, targets: &[Target]) -> &mut Self {
        for target in targets {
            self.text(" ")
                .name(target.name)
                .text(":")
                .number(target.count);
        }
        self
    }

    #[inline]
    fn place(&mut self, indent: usize, location: Location) -> &mut Self {
        self.indent(indent).number(location.line.into());
        if location.discriminator != 0 {
            self.text(".").number(location.discriminator.into());
        }
        self.text(": ")
    }

    fn name(&mut self, name: Name) -> &mut Self {
        match self.names.spelling(name) {
            Spelling::Text(text) => self.text(text),
            Spelling::Md5(guid) => self.number(guid),
        }
    }

    #[inline]
    fn indent(&mut self, width: usize) -> &mut Self {
        self.out.resize(self.out.len() + width, b' ');
        self
    }

    #[inline]
    fn number(&mut self, value: u64) -> &mut Self {
        self.text(itoa::Buffer::new().format(value))
    }

    #[inline]
    fn text(&mut self, text: &str) -> &mut Self {
        self.out.extend_from_slice(text.as_bytes());
        self
    }
}

/// What follows the functions.
pub fn extras(
    args: &Args,
    profile: &Profile,
    summary: impl FnOnce() -> Summary,
    out: &mut dyn Write,
) -> io::Result<()> {
    if args.symbols {
        writeln!(out, "======== Dump profile symbol list ========")?;
        profile
            .symbols()
            .iter()
            .try_for_each(|symbol| writeln!(out, "{symbol}"))?;
    }
    if args.detailed_summary {
        detailed_summary(&summary(), out)?;
    }
    let top = args.top.filter(|&top| top > 0);
    if args.hot_func_list || top.is_some() {
        hot_functions(profile, top.unwrap_or(usize::MAX), out)?;
    }
    Ok(())
}

fn detailed_summary(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "Total functions: {}", summary.num_functions)?;
    writeln!(
        out,
        "Maximum function count: {}",
        summary.max_function_count
    )?;
    writeln!(out, "Maximum internal block count: 0")?;
    writeln!(out, "Total number of blocks: {}", summary.num_counts)?;
    writeln!(
        out,
        "Total count: {}\nDetailed summary:",
        summary.total_count
    )?;
    for entry in &summary.cutoffs {
        writeln!(
            out,
            "{} blocks ({:.2}%) with count >= {} account for {}% of the total counts.",
            entry.num_counts,
            // Single precision, to round as LLVM does.
            100.0 * entry.num_counts as f32 / summary.num_counts.max(1) as f32,
            entry.min_count,
            f64::from(entry.cutoff) * 100.0 / f64::from(Summary::SCALE),
        )?;
    }
    Ok(())
}

fn hot_functions(profile: &Profile, top: usize, out: &mut dyn Write) -> io::Result<()> {
    let threshold = profile.summary().hot_threshold();
    let with_max = profile
        .functions()
        .map(|function| (function, function.max_count()));
    let hot: Vec<_> = with_max.filter(|&(_, max)| max >= threshold).collect();
    let total = total_samples(profile.functions());
    let hot_total = total_samples(hot.iter().map(|&(function, _)| function));
    writeln!(
        out,
        "{} out of {} functions with profile ({:.2}%) are considered hot functions (max sample >= {threshold}).",
        hot.len(),
        profile.len(),
        share(hot.len() as u64, profile.len() as u64) * 100.0,
    )?;
    let percent = share(hot_total, total) * 100.0;
    writeln!(
        out,
        "{hot_total} out of {total} profile counts ({percent:.2}%) are from hot functions."
    )?;
    writeln!(
        out,
        " Total sample (%)       Max sample        Entry sample    Function name"
    )?;
    for &(function, max) in hot.iter().take(top) {
        let percent = function.total() as f64 * 100.0 / total.max(1) as f64;
        let cells = [
            format!("{} ({percent:.2}%)", function.total()),
            max.to_string(),
            function.head_estimate().to_string(),
            profile.label(function).to_string(),
        ];
        writeln!(out, "{}", columns([1, 24, 42, 58], cells))?;
    }
    Ok(())
}

/// Starts each cell at its column, or a space after the cell before it if that is too wide.
pub fn columns<const N: usize>(starts: [usize; N], cells: [impl AsRef<str>; N]) -> String {
    let mut row = String::new();
    for (start, cell) in starts.into_iter().zip(cells) {
        let gap = start
            .saturating_sub(row.len())
            .max(usize::from(!row.is_empty()));
        row.extend(std::iter::repeat_n(' ', gap));
        row += cell.as_ref();
    }
    row
}

pub fn sections(sections: &[Section], out: &mut dyn Write) -> io::Result<()> {
    for section in sections {
        let (name, flags) = (section.name(), section.flag_names().join(","));
        writeln!(
            out,
            "{name} - Offset: {}, Size: {}, Flags: {{{flags}}}",
            section.offset, section.size
        )?;
    }
    let header = sections.iter().map(|section| section.offset).min();
    let end = sections
        .iter()
        .map(|section| section.offset + section.size)
        .max();
    let sizes: usize = sections.iter().map(|section| section.size).sum();
    writeln!(out, "Header Size: {}", header.unwrap_or(0))?;
    writeln!(
        out,
        "Total Sections Size: {sizes}\nFile Size: {}",
        end.unwrap_or(0)
    )
}
