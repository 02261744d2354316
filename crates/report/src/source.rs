//! A function's counts, laid on its source where that is known to be the one that was recorded.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use reheat_profile::{Location, Name, Names};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Evidence, Report, add, log, sum};

/// Lines shown on each side of one that has samples.
const CONTEXT_LINES: u32 = 3;
/// The most lines with samples that an excerpt shows, with source and without.
const MAX_SOURCE_LINES: usize = 2000;
const MAX_BARE_PLACES: usize = 30;
const MAX_LINE_CHARS: usize = 300;
/// A function with more of its samples where the binary has no code is of another version.
const MAX_STRAY_SHARE: f64 = 0.02;

/// Where the places that a profile names in one function are in the source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    /// The function.
    pub symbol: String,
    /// The index of its file, and the line of its declaration. None if several functions have
    /// this name, or the debug info does not say.
    pub declaration: Option<(usize, u32)>,
    /// The checksum of its probes, or zero.
    pub checksum: u64,
    /// Each line offset or probe index that has code, with a line of that code, in order. Line 0
    /// stands for none, or for one in another file.
    pub lines: Vec<(u32, u32)>,
}

/// A source file.
pub struct SourceText {
    /// Where the compiler found it.
    pub path: String,
    /// Its content, or the end of a sentence that says why it cannot be shown.
    pub text: Result<String, String>,
}

/// The sampled part of a function.
#[derive(Debug, Default, Serialize)]
pub struct Excerpt {
    /// The file and line of its declaration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declared: Option<String>,
    /// Why the rows have no text, if more is to be said than that no binary was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lack: Option<String>,
    /// Whether rows are lines of the file. Otherwise they are line offsets or probes.
    pub has_text: bool,
    /// In order, with gaps.
    pub rows: Vec<Row>,
}

/// A place, how often it ran if it was sampled, and its text.
#[derive(Debug, PartialEq, Serialize)]
pub struct Row(pub u32, pub Option<u64>, pub String);

pub struct Source<'a> {
    origins: FxHashMap<Name, &'a Origin>,
    files: &'a [SourceText],
    lines: Vec<OnceLock<Vec<&'a str>>>,
}

/// A function's source, after it was checked against the profile.
pub struct Placed<'s> {
    origin: &'s Origin,
    first_line: u32,
    text: &'s [&'s str],
}

impl<'a> Source<'a> {
    pub fn new(names: &Names, evidence: &'a Evidence) -> Self {
        let named = |origin: &'a Origin| Some((log::find(names, &origin.symbol)?, origin));
        Self {
            origins: evidence.origins.iter().filter_map(named).collect(),
            files: &evidence.files,
            lines: vec![OnceLock::new(); evidence.files.len()],
        }
    }

    pub fn symbols(&self) -> impl Iterator<Item = (Name, &'a str)> {
        (self.origins.iter()).map(|(&name, origin)| (name, origin.symbol.as_str()))
    }

    fn declaration(&self, origin: &Origin) -> Option<(usize, u32)> {
        (origin.declaration).filter(|&(file, _)| file < self.files.len())
    }

    fn place<'s>(
        &'s self,
        origin: &'s Origin,
        counts: &BTreeMap<u32, u64>,
        checksum: u64,
    ) -> Result<Placed<'s>, String> {
        let (file, first_line) = self.declaration(origin).ok_or(
            "The debug info gives no one place for it; several functions may have its name.",
        )?;
        let SourceText { path, text } = &self.files[file];
        let text = text.as_ref().map_err(|lack| format!("{path} {lack}."))?;
        let placed = Placed {
            origin,
            first_line,
            text: self.lines[file].get_or_init(|| text.lines().collect()),
        };
        let is_stray = |place: u32| placed.entries(place).is_empty();
        let stray = counts.iter().filter(|(place, _)| is_stray(**place));
        let stray = sum(stray.map(|(_, &count)| count));
        let has_other_probes = checksum != 0 && origin.checksum != checksum;
        if has_other_probes || stray as f64 > MAX_STRAY_SHARE * sum(counts.values().copied()) as f64
        {
            return Err("The binary has another version of it than the one recorded.".into());
        }
        Ok(placed)
    }
}

impl Placed<'_> {
    fn entries(&self, place: u32) -> &[(u32, u32)] {
        let lines = &self.origin.lines;
        let rest = &lines[lines.partition_point(|&(it, _)| it < place)..];
        &rest[..rest.iter().take_while(|&&(it, _)| it == place).count()]
    }

    /// The lines of the code at a line offset or a probe.
    pub fn lines(&self, place: u32) -> impl Iterator<Item = u32> {
        let lines = self.entries(place).iter().map(|&(_, line)| line);
        lines.filter(|&line| (1..=self.text.len()).contains(&(line as usize)))
    }

    fn rows(&self, counts: &BTreeMap<u32, u64>) -> Vec<Row> {
        let mut by_line = BTreeMap::new();
        for (&place, &count) in counts {
            for line in self.lines(place) {
                raise(by_line.entry(line).or_default(), count);
            }
        }
        let mut anchors = hottest(&by_line, MAX_SOURCE_LINES);
        anchors.push(self.first_line);
        anchors.sort_unstable();

        let mut rows: Vec<Row> = Vec::new();
        for anchor in anchors {
            let start = (anchor.saturating_sub(CONTEXT_LINES)).max(self.first_line.min(anchor));
            let start = start.max(rows.last().map_or(1, |Row(line, ..)| line + 1));
            for line in start..=anchor.saturating_add(CONTEXT_LINES) {
                let Some(text) = self.text.get(line as usize - 1) else {
                    break;
                };
                let text = text.trim_end().chars().take(MAX_LINE_CHARS).collect();
                rows.push(Row(line, by_line.get(&line).copied(), text));
            }
        }
        // A blank line after the last sample most likely ends the function.
        let after = rows.iter().rposition(|row| row.1.is_some()).unwrap_or(0);
        let blank = (after + 1..rows.len()).find(|&index| rows[index].2.is_empty());
        rows.truncate(blank.unwrap_or(rows.len()));
        rows
    }
}

impl Report<'_> {
    /// The excerpt of a function, and the way to the lines of its calls if it has text.
    pub(crate) fn excerpt(&self, name: Name) -> (Excerpt, Option<Placed<'_>>) {
        let counts = self.counts_by_place(name);
        let mut excerpt = Excerpt::default();
        if let Some(origin) = self.source.origins.get(&name) {
            let declared = self.source.declaration(origin);
            excerpt.declared =
                declared.map(|(file, line)| format!("{}:{line}", self.source.files[file].path));
            let checksums = self.instances.copies(name).map(|copy| copy.checksum());
            match (self.source).place(origin, &counts, checksums.max().unwrap_or(0)) {
                Ok(placed) => {
                    (excerpt.has_text, excerpt.rows) = (true, placed.rows(&counts));
                    return (excerpt, Some(placed));
                }
                Err(lack) => excerpt.lack = Some(lack),
            }
        } else if !self.evidence.origins.is_empty() {
            excerpt.lack = Some("The binary has no debug info for it.".into());
        }
        let bare = |place| Row(place, Some(counts[&place]), String::new());
        let places = hottest(&counts, MAX_BARE_PLACES);
        excerpt.rows = places.into_iter().map(bare).collect();
        (excerpt, None)
    }

    /// How often each line offset or probe ran: as often as its busiest block or inlined call.
    fn counts_by_place(&self, name: Name) -> BTreeMap<u32, u64> {
        let mut blocks = FxHashMap::<Location, u64>::default();
        for line in self.instances.copies(name).flat_map(|copy| copy.lines()) {
            add(blocks.entry(line.location).or_default(), line.count);
        }
        let calls = self.calls.from(name);
        let calls = calls.chunk_by(|a, b| a.location == b.location);
        let calls = calls.map(|here| (here[0].location, sum(here.iter().map(|call| call.count))));
        let mut counts = BTreeMap::new();
        for (location, count) in blocks.into_iter().chain(calls) {
            raise(counts.entry(location.line).or_default(), count);
        }
        counts
    }
}

fn raise(kept: &mut u64, count: u64) {
    *kept = count.max(*kept);
}

/// The `limit` places that ran most, in their own order.
fn hottest(counts: &BTreeMap<u32, u64>, limit: usize) -> Vec<u32> {
    let sampled = counts.iter().filter(|&(_, &count)| count > 0);
    let mut places: Vec<u32> = sampled.map(|(&place, _)| place).collect();
    if places.len() > limit {
        places.sort_by_key(|place| std::cmp::Reverse(counts[place]));
        places.truncate(limit);
        places.sort_unstable();
    }
    places
}
