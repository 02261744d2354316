//! The comparison on LLVM's own tests: each command in them that runs the loader is one case.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use reheat_corpus::output;
use reheat_loader::{KNOBS, Policy, Settings};

use super::digest::Agreement;
use super::modules::{Plugin, split_option};

/// The options that say what `opt` is to run. Of the others, both sides get those that our loader
/// has too, and neither gets the rest: reports, and finer tuning of LLVM's loader.
const PIPELINE_OPTIONS: [&str; 4] = ["passes", "pgo-kind", "mtriple", "debug-info-for-profiling"];
/// Options without which a case means nothing, and that our loader lacks.
const LACKING_OPTIONS: [&str; 2] = [
    "sample-profile-inline-replay",
    "sample-profile-remapping-file",
];
/// Options whose value may be the next word.
const SPLIT_OPTIONS: [&str; 3] = ["o", "sample-profile-file", "profile-file"];

pub fn run(reheat: &Path, folder: &Path, verbose: bool) -> Result<ExitCode> {
    let (plugin, scratch) = (Plugin::of(reheat)?, tempfile::tempdir()?);
    let folder = folder
        .canonicalize()
        .with_context(|| format!("cannot open {folder:?}"))?;
    let mut tests: Vec<_> = fs::read_dir(&folder)?
        .map(|it| Ok(it?.path()))
        .collect::<Result<_>>()?;
    tests.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    tests.sort();

    let mut tally: BTreeMap<&str, usize> = BTreeMap::new();
    for test in &tests {
        let name = test.file_name().unwrap_or_default().display();
        for (number, words) in (1..).zip(commands(test, &scratch.path().join("t"))?) {
            let Some(case) = Case::parse(&words) else {
                prepare(&words)?;
                continue;
            };
            let verdict = match case.compare(&plugin) {
                Verdict::Same => "agree",
                Verdict::Refused => "are refused by both",
                Verdict::Unsupported => "need inline replay or a remapping file",
                Verdict::Differs(differences) => {
                    println!(
                        "{name}, command {number}: {} functions differ",
                        differences.len()
                    );
                    if verbose {
                        println!("  {}\n{}", case.arguments.join(" "), differences.join("\n"));
                    }
                    "differ"
                }
            };
            *tally.entry(verdict).or_default() += 1;
        }
    }
    ensure!(!tally.is_empty(), "no test in {folder:?} runs the loader");
    for (verdict, count) in &tally {
        println!("{count} cases {verdict}");
    }
    Ok(ExitCode::from(u8::from(tally.contains_key("differ"))))
}

/// The first program of each `RUN:` line with its arguments, after lit's substitutions.
fn commands(test: &Path, temporary: &Path) -> Result<Vec<Vec<String>>> {
    let text = fs::read_to_string(test)?;
    let lines = text
        .lines()
        .filter_map(|line| Some(line.split_once("RUN:")?.1.trim()));
    let script = lines.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
    let folder = test.parent().unwrap_or(test);
    let substitutions = [
        ("%s", test),
        ("%S", folder),
        ("%p", folder),
        ("%t", temporary),
    ];
    let substitute = |word: String| {
        substitutions.iter().fold(word, |word, (pattern, path)| {
            word.replace(pattern, &path.to_string_lossy())
        })
    };
    let command = |line: &str| {
        let words = shlex::split(line.split('|').next()?)?.into_iter();
        let kept = words.take_while(|word| !word.starts_with("2>") && word != ">");
        Some(
            kept.skip_while(|word| word == "not")
                .map(substitute)
                .collect(),
        )
    };
    Ok(script.lines().filter_map(command).collect())
}

/// Runs a command that converts a profile for the cases after it.
fn prepare(words: &[String]) -> Result<()> {
    match words {
        [tool, arguments @ ..] if tool == "llvm-profdata" && arguments[0] == "merge" => {
            output(Command::new("llvm-profdata-22").args(arguments)).map(drop)
        }
        _ => Ok(()),
    }
}

struct Case {
    /// For `opt`, without the choice of output.
    arguments: Vec<String>,
    input: Option<String>,
    is_supported: bool,
    settings: Settings,
}

enum Verdict {
    Same,
    Refused,
    Unsupported,
    Differs(Vec<String>),
}

impl Case {
    fn parse(words: &[String]) -> Option<Self> {
        let mut words = words.iter();
        words.next().filter(|&tool| tool == "opt")?;
        let mut case = Self {
            arguments: vec!["-S".into()],
            input: None,
            is_supported: true,
            settings: Settings {
                policy: Policy::Llvm,
                ..Settings::default()
            },
        };
        while let Some(word) = words.next() {
            if word == "<" {
                case.input = words.next().cloned();
            } else if word.starts_with('-') {
                let is_split = SPLIT_OPTIONS.contains(&word.trim_start_matches('-'));
                let value = is_split.then(|| words.next()).flatten();
                case.add_option(value.map_or(word.clone(), |value| format!("{word}={value}")));
            } else {
                case.arguments.push(word.clone());
            }
        }
        let has = |text| case.arguments.iter().any(|it| it.contains(text));
        let loads = has("pgo-sample-use-pipeline") || has("sample-profile");
        (loads && case.settings.profile.is_some()).then_some(case)
    }

    fn add_option(&mut self, option: String) {
        let (name, value) = split_option(&option);
        self.is_supported &= !LACKING_OPTIONS.contains(&&name[..]);
        if name == "sample-profile-file" || name == "profile-file" {
            self.settings.profile = Some(value.into());
        } else if KNOBS.iter().any(|knob| knob.name == name) {
            self.settings.knobs.push((name, value));
        } else if !PIPELINE_OPTIONS.contains(&&name[..]) {
            return;
        }
        self.arguments.push(option);
    }

    fn compare(&self, plugin: &Plugin) -> Verdict {
        if !self.is_supported {
            return Verdict::Unsupported;
        }
        let theirs = self.run(Command::new("opt-22"), "sample-profile");
        let ours = (plugin.opt(&self.settings)).and_then(|opt| self.run(opt, "reheat"));
        match (ours, theirs) {
            (Err(_), Err(_)) => Verdict::Refused,
            (Err(error), Ok(_)) => Verdict::Differs(vec![format!("only ours fails: {error:#}")]),
            (Ok(_), Err(error)) => Verdict::Differs(vec![format!("only LLVM's fails: {error:#}")]),
            (Ok(ours), Ok(theirs)) => {
                let mut agreement = Agreement::default();
                agreement.add(&ours, &theirs);
                match agreement.differences {
                    none if none.is_empty() => Verdict::Same,
                    differences => Verdict::Differs(differences),
                }
            }
        }
    }

    fn run(&self, mut opt: Command, loader: &str) -> Result<String> {
        opt.args(self.arguments.iter().map(|argument| match argument {
            _ if argument.contains("passes=") => argument.replace("sample-profile", loader),
            _ => argument.clone(),
        }));
        if let Some(input) = &self.input {
            opt.stdin(File::open(input)?);
        }
        output(&mut opt)
    }
}
