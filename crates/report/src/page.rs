//! The HTML page.
//!
//! Its markup is fixed. Whatever comes from the user travels as JSON with every `<` escaped, and
//! the scripts put it on the page only as text.

use std::io::{self, Write};

use rayon::prelude::*;
use reheat_profile::Name;
use serde::Serialize;

use crate::flame::Flame;
use crate::{Fate, Report, Verdict};

const MARKUP: &str = include_str!("../assets/page.html");
const STYLE: &str = include_str!("../assets/page.css");
const SCRIPTS: [&str; 6] = [
    include_str!("../assets/common.js"),
    include_str!("../assets/verdict.js"),
    include_str!("../assets/flame.js"),
    include_str!("../assets/table.js"),
    include_str!("../assets/account.js"),
    include_str!("../assets/main.js"),
];

// These bound the page, whatever the profile. The coldest functions give way first.
const MAX_FUNCTIONS: usize = 120_000;
const MAX_FRAMES: usize = 30_000;
const MAX_ACCOUNT_BYTES: usize = 24 << 20;
const MAX_LIST_ITEMS: usize = 500;
const MAX_NAME_BYTES: usize = 2000;

/// The page parses accounts when they are asked for, this many at a time.
const ACCOUNTS_PER_CHUNK: usize = 128;
const CHUNKS_PER_BATCH: usize = 16;

/// What the page parses when it opens.
#[derive(Serialize)]
struct Overview<'a> {
    title: &'a str,
    has_probes: bool,
    has_contexts: bool,
    verdict: Verdict<u32>,
    /// By discriminant: the name in JSON, a label and a sentence.
    fates: [(Fate, (&'static str, &'static str)); Fate::ALL.len()],
    table: Table,
    /// How many functions the table lacks.
    omitted: usize,
    flame: Flame,
    accounts_per_chunk: usize,
}

/// The functions as columns, hottest first.
#[derive(Serialize)]
struct Table {
    name: Vec<String>,
    own: Vec<u64>,
    total: Vec<u64>,
    calls: Vec<u64>,
    /// Indices into `fates`. Empty without a log.
    fate: Vec<u8>,
}

impl Report<'_> {
    /// Writes the page, which needs no other file and no network.
    pub fn write_page(&self, title: &str, out: &mut impl Write) -> io::Result<()> {
        let mut functions = self.functions();
        let omitted = functions.len().saturating_sub(MAX_FUNCTIONS);
        functions.truncate(MAX_FUNCTIONS);
        let mut rows = vec![None; self.instances.names()];
        for (row, name) in (0..).zip(&functions) {
            rows[name.index()] = Some(row);
        }
        let row_of = |name: Name| rows[name.index()];

        let overview = || {
            to_json(&Overview {
                title,
                has_probes: self.profile.flavour().probes,
                has_contexts: self.profile.flavour().contexts,
                verdict: self.verdict(&row_of),
                fates: Fate::ALL.map(|fate| (fate, fate.describe())),
                table: self.table(&functions),
                omitted,
                flame: Flame::of(&self.instances, MAX_FRAMES, &row_of),
                accounts_per_chunk: ACCOUNTS_PER_CHUNK,
            })
        };
        // Threads that all asked for it first would each compute it.
        self.profile.summary();
        let (overview, chunks) = rayon::join(overview, || self.account_chunks(&functions, &row_of));

        out.write_all(MARKUP.replace("/* style */", STYLE).as_bytes())?;
        write_data(out, "overview", &overview)?;
        for (index, chunk) in chunks.iter().enumerate() {
            write_data(out, &format!("accounts-{index}"), chunk)?;
        }
        let script = SCRIPTS.join("\n");
        writeln!(out, "<script type=\"module\">\n{script}</script>")
    }

    fn table(&self, functions: &[Name]) -> Table {
        let short_name = |&name: &Name| {
            let mut text = self.readable(name);
            if text.len() > MAX_NAME_BYTES {
                text.replace_range(text.floor_char_boundary(MAX_NAME_BYTES).., "…");
            }
            text
        };
        let column = |of: &dyn Fn(Name) -> u64| functions.iter().map(|&name| of(name)).collect();
        let fates = functions.iter().filter_map(|&name| self.fate(name));
        Table {
            name: functions.par_iter().map(short_name).collect(),
            own: column(&|name| self.instances.samples(name).own),
            total: column(&|name| self.instances.samples(name).total),
            calls: column(&|name| self.calls.calls_to(name)),
            fate: fates.map(|fate| fate as u8).collect(),
        }
    }

    fn account_chunks(
        &self,
        functions: &[Name],
        row_of: &(impl Fn(Name) -> Option<u32> + Sync),
    ) -> Vec<String> {
        let chunk = |names: &[Name]| {
            let account = |&name: &Name| self.account(name, MAX_LIST_ITEMS, row_of);
            to_json(&names.iter().map(account).collect::<Vec<_>>())
        };
        let mut chunks: Vec<String> = Vec::new();
        for batch in functions.chunks(ACCOUNTS_PER_CHUNK * CHUNKS_PER_BATCH) {
            chunks.par_extend(batch.par_chunks(ACCOUNTS_PER_CHUNK).map(chunk));
            if chunks.iter().map(String::len).sum::<usize>() > MAX_ACCOUNT_BYTES {
                break;
            }
        }
        chunks
    }
}

/// JSON that is safe inside a script element. `<` can only occur in its strings.
fn to_json(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("there are no maps to go wrong");
    json.replace('<', "\\u003c")
}

fn write_data(out: &mut impl Write, id: &str, json: &str) -> io::Result<()> {
    writeln!(
        out,
        "<script type=\"application/json\" id=\"{id}\">{json}</script>"
    )
}
