//! LLVM's own cases. Their `RUN:` lines are followed, with both tools in place of llvm-profgen.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::verdict::{self, PROFGEN, Verdict};

/// The commands that make inputs for later lines. The others only check outputs.
const PREPARATIONS: [&str; 5] = ["echo", "cp", "llvm-objcopy", "llvm-dwp", "yaml2obj"];
const LLVM_TOOLS: &str = "/usr/lib/llvm-22/bin";

/// Why a line that has these words gives another result.
const KNOWN: [(&str, &str); 6] = [
    (
        "profile-density-cs",
        "llvm-profgen loses head samples of a recursive call",
    ),
    (
        "invalid-perfscript",
        "a sample without branches, which only reheat uses",
    ),
    (
        "invalid-range",
        "reheat drops a top entry that was recorded twice",
    ),
    (
        "--show-disassembly-only",
        "reheat has no disassembler, and refuses the flag",
    ),
    (
        "--show-mmap-events",
        "reheat refuses the flag, and lists binaries in its own way",
    ),
    ("coff-profile", "a Windows binary"),
];

pub fn compare(folder: &Path, reheat: &Path, scratch: &Path) -> Result<Vec<Verdict>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        files.extend(
            Some(entry?.path()).filter(|path| path.extension().is_some_and(|kind| kind == "test")),
        );
    }
    files.sort();

    let mut verdicts = Vec::new();
    for file in files {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let directory = scratch.join(&*name);
        std::fs::create_dir_all(&directory)?;
        let case = Case {
            file: &file,
            folder,
            directory: &directory,
            reheat,
        };
        let text = std::fs::read_to_string(&file)?;
        for (number, line) in (1..).zip(text.lines()) {
            let Some((_, command)) = line.split_once("RUN:") else {
                continue;
            };
            if let Some(verdict) = case
                .follow(command, number)
                .with_context(|| format!("{name}:{number}"))?
            {
                if !matches!(verdict, Verdict::Same) {
                    println!("{name}:{number}: {verdict}");
                }
                verdicts.push(verdict);
            }
        }
    }
    Ok(verdicts)
}

struct Case<'a> {
    file: &'a Path,
    folder: &'a Path,
    directory: &'a Path,
    reheat: &'a Path,
}

impl Case<'_> {
    fn follow(&self, command: &str, number: usize) -> Result<Option<Verdict>> {
        let words = shlex::split(command).context("unbalanced quotes")?;
        let words: Vec<String> = words.iter().map(|word| self.substitute(word)).collect();
        let words = words.strip_prefix(&["not".to_owned()]).unwrap_or(&words);
        match words.split_first() {
            Some((program, flags)) if program == "llvm-profgen" => {
                self.run_both(flags, number).map(Some)
            }
            Some((program, _)) if PREPARATIONS.contains(&program.as_str()) => {
                self.prepare(words).map(|()| None)
            }
            _ => Ok(None),
        }
    }

    /// `%t` is a directory in some cases and a file in others, so here it is the start of a name.
    fn substitute(&self, word: &str) -> String {
        let directory = self.directory.to_string_lossy();
        word.replace("%t/", &format!("{directory}/"))
            .replace("%t", &format!("{directory}/t"))
            .replace("%S", &self.folder.to_string_lossy())
            .replace("%s", &self.file.to_string_lossy())
    }

    fn prepare(&self, words: &[String]) -> Result<()> {
        let (words, redirection) = match words {
            [words @ .., arrow, file] if arrow == ">" => (words, Some(file)),
            _ => (words, None),
        };
        let own = Path::new(LLVM_TOOLS).join(&words[0]);
        let mut command = Command::new(if own.exists() {
            own.as_path()
        } else {
            Path::new(&words[0])
        });
        let printed = reheat_corpus::output(command.args(&words[1..]).current_dir(self.directory))?;
        Ok(redirection.map_or(Ok(()), |file| std::fs::write(file, printed))?)
    }

    fn run_both(&self, words: &[String], number: usize) -> Result<Verdict> {
        let is_plumbing = |word: &&String| *word == "|" || word.contains('>');
        let mut words = words.iter().take_while(|word| !is_plumbing(word));
        let (mut flags, mut named_output) = (Vec::new(), None);
        while let Some(word) = words.next() {
            match word.strip_prefix("--output") {
                Some("") => named_output = words.next().map(String::as_str),
                Some(rest) => named_output = rest.strip_prefix('='),
                // Only a build of LLVM with assertions has this flag.
                None if word.starts_with("--debug-only") => {}
                None => flags.push(word),
            }
        }
        let in_directory = |mut tool: Command| {
            tool.current_dir(self.directory);
            tool
        };
        let output = |tool: &str| self.directory.join(format!("{number}.{tool}"));
        let ours = verdict::run(
            in_directory(verdict::generate(self.reheat)),
            &flags,
            &output("reheat"),
        )?;
        let theirs = verdict::run(in_directory(Command::new(PROFGEN)), &flags, &output("llvm"))?;
        if let (Some(path), Ok(bytes)) = (named_output, &theirs)
            && Path::new(path).starts_with(self.directory)
        {
            std::fs::write(path, bytes)?;
        }
        let known = KNOWN
            .iter()
            .find(|(mark, _)| flags.iter().any(|flag| flag.contains(mark)));
        Ok(match (verdict::judge(&ours, &theirs)?, known) {
            (Verdict::Different(_), Some((_, reason))) => Verdict::Explained(reason),
            (verdict, _) => verdict,
        })
    }
}
