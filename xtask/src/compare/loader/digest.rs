//! What a loader did to each function, read from the text of the IR that it left.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

/// How far two loaders agree, over any number of modules.
#[derive(Default)]
pub struct Agreement {
    /// The functions that either loader gave a count above zero, or that differ anyway.
    pub profiled: usize,
    /// An account of each function that differs.
    pub differences: Vec<String>,
}

impl Agreement {
    pub fn add(&mut self, ours: &str, theirs: &str) {
        let (mut ours, mut theirs) = (digest(ours), digest(theirs));
        for name in ours.keys() {
            theirs.entry(name).or_default();
        }
        for (name, theirs) in theirs {
            let ours = ours.remove(name).unwrap_or_default();
            self.profiled += usize::from(theirs.is_profiled || ours != theirs);
            if ours != theirs {
                let (added, lost) = (ours.beyond(&theirs), theirs.beyond(&ours));
                let difference = format!("{name}\n  only ours: {added}\n  only LLVM's: {lost}");
                self.differences.push(difference);
            }
        }
    }

    pub fn share(&self) -> f64 {
        1.0 - self.differences.len() as f64 / self.profiled as f64
    }
}

/// A function's entry count and imports, its calls and its branches, each with its source position
/// and its weights or targets. Their order is left out: it follows the order of inlining.
#[derive(Default, PartialEq)]
struct Digest {
    is_profiled: bool,
    facts: BTreeMap<String, usize>,
}

impl Digest {
    /// The first few facts that `other` has fewer of.
    fn beyond(&self, other: &Self) -> String {
        let facts = self.facts.iter();
        let extra = facts.filter(|&(fact, count)| other.facts.get(fact) < Some(count));
        let shown: Vec<&str> = extra.map(|(fact, _)| fact.as_str()).take(4).collect();
        shown.join("; ")
    }
}

/// What having no entry count at all means, too.
const UNKNOWN_ENTRY_COUNT: &str = r#"!{!"function_entry_count", i64 -1}"#;

static CALLEE: LazyLock<Regex> = LazyLock::new(|| {
    let call =
        r#"^\s+(?:%\S+ = )?(?:\w*tail )?(?:call|invoke) [^@]*?(@[\w.$]+|@"[^"]+"|%[\w.]+)\("#;
    Regex::new(call).expect("the pattern is valid")
});

fn digest(module: &str) -> BTreeMap<&str, Digest> {
    let definitions = module.lines().filter(|line| line.starts_with('!'));
    let metadata: FxHashMap<&str, &str> =
        definitions.filter_map(|it| it.split_once(" = ")).collect();
    let attached = |line: &str, kind: &str| {
        let (_, rest) = line.split_once(kind)?;
        metadata.get(rest.split([',', ' ']).next()?).copied()
    };

    let mut functions = BTreeMap::new();
    for function in module.split("\ndefine ").skip(1) {
        let mut lines = function.lines().take_while(|&line| line != "}");
        let header = lines.next().unwrap_or_default();
        let entry = attached(header, " !prof ").unwrap_or(UNKNOWN_ENTRY_COUNT);
        let mut digest = Digest {
            is_profiled: entry != UNKNOWN_ENTRY_COUNT && !entry.contains("i64 0}"),
            facts: BTreeMap::from([(entry.to_owned(), 1)]),
        };
        for line in lines {
            let callee = CALLEE.captures(line).map(|found| found.extract::<1>().1[0]);
            let weights = attached(line, " !prof ");
            let subject = match callee {
                Some(callee) if callee.starts_with("@llvm.") => continue,
                Some(callee) if callee.starts_with('%') => "indirect call",
                Some(callee) => callee,
                None if weights.is_some() => "branch",
                None => continue,
            };
            let position = attached(line, " !dbg ").and_then(|it| it.split(", scope").next());
            let fact = [Some(subject), position, weights].map(Option::unwrap_or_default);
            *digest.facts.entry(fact.join(" ")).or_default() += 1;
        }
        let name = header.split_once('@').map_or(header, |(_, name)| name);
        functions.insert(name.split('(').next().unwrap_or(name), digest);
    }
    functions
}
