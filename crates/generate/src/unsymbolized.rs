//! llvm-profgen's unsymbolised profiles: counts of addresses, as text.
//!
//! ```text
//! [main:3 @ parse]     the context, if there are any: names, or with probes addresses of calls
//!   1                  how many runs
//!   7a0-7bf:12         first and last instruction, and the count
//!   1                  how many branches
//!   7bf->760:12
//! ```

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use reheat_binary::{Address, Binary};
use reheat_profile::{Frame, Location, NodeId};

use crate::counts::{ByContext, Counted, Counts, OUTSIDE, Tally};
use crate::samples::PAGE_SIZE;
use crate::{Error, Options};

/// The link address that stands for everything outside the binary.
const OUTSIDE_LINK_ADDRESS: u64 = 1;

/// What the addresses in an unsymbolised profile are counted from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AddressBase {
    /// The page where the first executable segment starts.
    #[default]
    Code,
    /// The page where the first segment starts.
    FirstSegment,
    /// Nothing: they are link addresses.
    Zero,
}

impl AddressBase {
    fn in_binary(self, binary: &Binary) -> u64 {
        let mut segments = binary.segments().iter();
        let segment = match self {
            Self::Code => segments.find(|segment| segment.executable),
            Self::FirstSegment => segments.next(),
            Self::Zero => None,
        };
        segment.map_or(0, |segment| segment.address / PAGE_SIZE * PAGE_SIZE)
    }
}

pub fn write(tally: &Tally, binary: &Binary, base: AddressBase) -> String {
    let base = base.in_binary(binary);
    let link_address = |address| {
        if address == OUTSIDE {
            OUTSIDE_LINK_ADDRESS
        } else {
            binary.code().link_address(address)
        }
    };
    let mut text = String::new();
    let mut write_counts = |heading: &str, indent: &str, counts: &Counts| {
        text += heading;
        for (list, arrow) in [(&counts.runs, "-"), (&counts.branches, "->")] {
            let mut rows: Vec<_> = list
                .iter()
                .map(|row| (link_address(row.from), link_address(row.to), row.count))
                .collect();
            rows.sort_unstable();
            _ = writeln!(text, "{indent}{}", rows.len());
            for (from, to, count) in rows {
                _ = writeln!(
                    text,
                    "{indent}{:x}{arrow}{:x}:{count}",
                    from.wrapping_sub(base),
                    to.wrapping_sub(base)
                );
            }
        }
    };
    let mut labelled = BTreeMap::new();
    match tally {
        Tally::Flat(counts) => write_counts("", "", counts),
        Tally::ByStack(stacks) => {
            for (calls, counts) in stacks {
                let calls = calls
                    .iter()
                    .map(|&call| format!("{:#x}", link_address(call).wrapping_sub(base)));
                labelled.insert(calls.collect::<Vec<_>>().join(" @ "), counts);
            }
        }
        Tally::ByContext(contexts) => {
            labelled.extend(
                contexts
                    .counts
                    .iter()
                    .map(|(&node, counts)| (label(contexts, node), counts)),
            );
        }
    }
    for (label, counts) in labelled {
        write_counts(&format!("[{label}]\n"), "  ", counts);
    }
    text
}

fn label(contexts: &ByContext, node: Option<NodeId>) -> String {
    let frames = node
        .map(|node| contexts.tree.context(node))
        .unwrap_or_default();
    let Some((leaf, callers)) = frames.split_last() else {
        return String::new();
    };
    let callers = callers.iter().map(|frame| {
        format!(
            "{}:{} @ ",
            contexts.names.spelling(frame.name),
            frame.location
        )
    });
    callers
        .chain([contexts.names.spelling(leaf.name).to_string()])
        .collect()
}

pub fn read(
    path: &Path,
    binary: &Binary,
    base: AddressBase,
    options: &Options,
) -> Result<Tally, Error> {
    let unreadable = |error: std::io::Error| Error::Recording {
        path: path.into(),
        source: error.into(),
    };
    let text = std::fs::read_to_string(path).map_err(unreadable)?;
    let lines = text.trim_start_matches('\u{feff}').lines();
    let mut parser = Parser {
        lines,
        number: 0,
        binary,
        base: base.in_binary(binary),
    };
    let tally = parser.tally(options.probes_in(binary));
    tally.map_err(|expected| Error::Unsymbolized {
        path: path.into(),
        line: parser.number,
        expected,
    })
}

struct Parser<'t, 'b, 'a> {
    lines: std::str::Lines<'t>,
    number: usize,
    binary: &'b Binary<'a>,
    base: u64,
}

/// The error is what was expected.
type Parsed<T> = Result<T, &'static str>;

impl<'t> Parser<'t, '_, '_> {
    fn tally(&mut self, has_probes: bool) -> Parsed<Tally> {
        let mut stacks = BTreeMap::<Vec<Address>, Counts>::new();
        let mut contexts = ByContext::default();
        let mut has_contexts = false;
        while let Some(mut line) = self.line() {
            let mut label = "";
            if let Some(bracketed) = line.strip_prefix('[') {
                label = bracketed
                    .strip_suffix(']')
                    .ok_or("a context that ends with `]`")?;
                line = self.line().unwrap_or_default();
                has_contexts = true;
            }
            let frames = label.split(" @ ").filter(|frame| !frame.is_empty());
            let counts =
                if has_probes {
                    let calls: Option<_> = frames
                        .map(|call| {
                            self.binary
                                .code()
                                .address(self.link_address(call.strip_prefix("0x")?)?)
                        })
                        .collect();
                    stacks
                        .entry(calls.ok_or(
                            "addresses of calls as the context, since the binary has probes",
                        )?)
                        .or_default()
                } else {
                    let node = context_node(&mut contexts, frames.collect())
                        .ok_or("a context like `[main:3 @ parse]`")?;
                    contexts.counts.entry(node).or_default()
                };
            self.counts(line, counts)?;
        }
        stacks
            .values_mut()
            .chain(contexts.counts.values_mut())
            .for_each(Counts::normalize);
        Ok(match (has_contexts, has_probes) {
            (true, true) => Tally::ByStack(stacks.into_iter().collect()),
            (true, false) => Tally::ByContext(contexts),
            (false, _) => Tally::Flat(
                stacks
                    .into_values()
                    .chain(contexts.counts.into_values())
                    .next()
                    .unwrap_or_default(),
            ),
        })
    }

    fn counts(&mut self, first_line: &str, counts: &mut Counts) -> Parsed<()> {
        for _ in 0..first_line
            .parse::<u64>()
            .map_err(|_| "the number of address ranges")?
        {
            let (first, last, count) = self.row("-").ok_or("an address range like `7a0-7bf:12`")?;
            if let Some((from, to)) = self.binary.code().clamp(first, last) {
                self.push_run(Counted { from, to, count }, counts);
            }
        }
        for _ in 0..self
            .line()
            .and_then(|line| line.parse::<u64>().ok())
            .ok_or("the number of branches")?
        {
            let (from, to, count) = self.row("->").ok_or("a branch like `7bf->760:12`")?;
            let from = self.binary.code().address(from).unwrap_or(OUTSIDE);
            counts
                .branches
                .extend(
                    self.binary
                        .code()
                        .address(to)
                        .map(|to| Counted { from, to, count }),
                );
        }
        Ok(())
    }

    /// Cuts `run` where functions start, since functions are found by the ends of runs.
    fn push_run(&self, mut run: Counted, counts: &mut Counts) {
        let symbols = self.binary.symbols().in_code();
        let later = &symbols[symbols.partition_point(|symbol| symbol.address <= run.from)..];
        for symbol in later.iter().take_while(|symbol| symbol.address <= run.to) {
            if symbol.size > 0 && symbol.address > run.from {
                counts.runs.push(Counted {
                    to: Address(symbol.address.0 - 1),
                    ..run
                });
                run.from = symbol.address;
            }
        }
        counts.runs.push(run);
    }

    fn row(&mut self, arrow: &str) -> Option<(u64, u64, u64)> {
        let (addresses, count) = self.line()?.split_once(':')?;
        let (from, to) = addresses.split_once(arrow)?;
        Some((
            self.link_address(from)?,
            self.link_address(to)?,
            count.parse().ok()?,
        ))
    }

    fn link_address(&self, digits: &str) -> Option<u64> {
        Some(
            u64::from_str_radix(digits, 16)
                .ok()?
                .wrapping_add(self.base),
        )
    }

    fn line(&mut self) -> Option<&'t str> {
        self.lines
            .by_ref()
            .inspect(|_| self.number += 1)
            .map(str::trim)
            .find(|line| !line.is_empty() && !line.starts_with('#'))
    }
}

/// `Some(None)` for the empty context.
fn context_node(contexts: &mut ByContext, labels: Vec<&str>) -> Option<Option<NodeId>> {
    let Some((leaf, callers)) = labels.split_last() else {
        return Some(None);
    };
    let mut frames = Vec::new();
    for caller in callers {
        let (name, location) = caller.rsplit_once(':')?;
        let (line, discriminator) = location.split_once('.').unwrap_or((location, "0"));
        let location = Location::new(
            line.parse::<u16>().ok()?.into(),
            discriminator.parse().ok()?,
        );
        frames.push(Frame {
            name: contexts.names.intern(name),
            location,
        });
    }
    frames.push(Frame {
        name: contexts.names.intern(leaf),
        location: Location::default(),
    });
    let node = contexts.tree.context_or_insert(&frames);
    contexts.tree[node].listed = true;
    Some(Some(node))
}
