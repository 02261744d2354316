//! Running both tools with the same flags, and comparing what they wrote by meaning.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use reheat_profile::{Format, Profile};

pub const PROFGEN: &str = "llvm-profgen-22";

pub enum Verdict {
    Same,
    Explained(&'static str),
    Different(String),
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Same => write!(f, "same"),
            Self::Explained(reason) => write!(f, "differs: {reason}"),
            Self::Different(how) => write!(f, "DIFFERENT: {how}"),
        }
    }
}

/// What a tool wrote, or else what it said.
pub type Outcome = Result<Vec<u8>, String>;

pub fn run(mut tool: Command, flags: &[impl AsRef<OsStr>], output: &Path) -> Result<Outcome> {
    tool.args(flags).arg("--output").arg(output);
    let finished = tool
        .output()
        .with_context(|| format!("cannot run {:?}", tool.get_program()))?;
    Ok(match finished.status.success() {
        true => Ok(std::fs::read(output).unwrap_or_default()),
        false => Err(String::from_utf8_lossy(&finished.stderr)
            .lines()
            .next()
            .unwrap_or_default()
            .into()),
    })
}

/// `reheat generate`, with llvm-profgen's defaults.
pub fn generate(reheat: &Path) -> Command {
    let mut command = Command::new(reheat);
    command.args(["generate", "--policy=llvm"]);
    command
}

pub fn judge(ours: &Outcome, theirs: &Outcome) -> Result<Verdict> {
    let (ours, theirs) = match (ours, theirs) {
        (Ok(ours), Ok(theirs)) => (meaning(ours)?, meaning(theirs)?),
        (Err(_), Err(_)) => return Ok(Verdict::Same),
        (Err(said), _) => return Ok(Verdict::Different(format!("reheat fails: {said}"))),
        (_, Err(said)) => return Ok(Verdict::Different(format!("llvm-profgen fails: {said}"))),
    };
    let Some(first) = ours.symmetric_difference(&theirs).next() else {
        return Ok(Verdict::Same);
    };
    let unmatched = theirs.difference(&ours).count();
    let unmarked = |records: &BTreeSet<String>| -> BTreeSet<String> {
        let strip = |record: &String| {
            let lines = record.lines().filter(|it| it.trim() != "!Attributes: 1");
            lines.collect::<Vec<_>>().join("\n")
        };
        records.iter().map(strip).collect()
    };
    if unmarked(&ours) == unmarked(&theirs) {
        if !first.starts_with('[') {
            return Ok(Verdict::Explained(
                "only in which functions are marked as inlined before",
            ));
        }
        if 10_000 * unmatched < theirs.len() {
            return Ok(Verdict::Explained(
                "only in the mark of a context that the binary both inlines and calls",
            ));
        }
    }
    let first = first.lines().next().unwrap_or_default();
    Ok(Verdict::Different(format!(
        "{unmatched} of {} records, such as {first}",
        theirs.len()
    )))
}

/// The facts in a file, in no order: its functions or contexts, its flavour and its symbols.
fn meaning(file: &[u8]) -> Result<BTreeSet<String>> {
    let Ok(profile) = Profile::read(file) else {
        // Counts of addresses, which both tools write in one order.
        return Ok(records(str::from_utf8(file)?).collect());
    };
    let text = String::from_utf8(profile.to_bytes(&Format::Text.into())?)?;
    let symbols = profile
        .symbols()
        .iter()
        .map(|name| format!("symbol {name}"));
    Ok(records(&text)
        .chain(symbols)
        .chain([profile.flavour().to_string()])
        .collect())
}

/// Each line that is not indented, with the indented ones after it.
fn records(text: &str) -> impl Iterator<Item = String> {
    let lines: Vec<&str> = text.lines().collect();
    let records = lines
        .chunk_by(|_, next| next.starts_with(' '))
        .map(|lines| lines.join("\n"));
    records.collect::<Vec<_>>().into_iter()
}
