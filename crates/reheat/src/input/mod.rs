//! Reading profiles from the files that users name.

mod llvm_flags;
mod mapping;
mod options;

use std::fs::File;
use std::io::Read;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Context, anyhow};
use reheat_profile::{Header, Problem, Profile, ReadError};

pub use llvm_flags::respell;
use mapping::Mapping;
pub use options::{ReadOptions, mismatch};

/// Below this size, reading a file is faster than mapping it.
const MIN_MAPPED_BYTES: u64 = 1 << 20;
/// How much of a faulty line to show on each side of where the fault starts.
const EXCERPT_BYTES: usize = 100;

/// Reads the profile at `path`, or on standard input if that is `-`.
pub fn read_profile(path: &Path) -> anyhow::Result<Profile> {
    Input::open(path)?.profile()
}

/// Finds the format and flavour of the profile at `path`, without reading its functions.
pub fn identify(path: &Path) -> anyhow::Result<Header> {
    let input = Input::open(path)?;
    reheat_profile::identify(&input).map_err(|error| input.explain(error))
}

/// Reads a text file that lists one item on each line, and gives each item with its line number.
/// Blank lines and those that start with `#` are skipped.
pub fn read_list(path: &Path) -> anyhow::Result<Vec<(usize, String)>> {
    let input = Input::open(path)?;
    let text =
        str::from_utf8(&input).with_context(|| format!("{} is not UTF-8 text", path.display()))?;
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let items = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    Ok(items
        .map(|(number, line)| (number, line.to_owned()))
        .collect())
}

/// The bytes of a file, a pipe or standard input.
pub struct Input {
    path: PathBuf,
    content: Content,
}

enum Content {
    Read(Vec<u8>),
    Mapped(Mapping),
}

impl Deref for Input {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.content {
            Content::Read(bytes) => bytes,
            Content::Mapped(mapping) => mapping.bytes(),
        }
    }
}

impl Input {
    /// Opens `path`, or standard input if that is `-`.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let content = load(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self {
            path: path.into(),
            content,
        })
    }

    /// Parses the whole profile.
    pub fn profile(&self) -> anyhow::Result<Profile> {
        let release = |part: &[u8]| {
            if let Content::Mapped(mapping) = &self.content {
                mapping.release(part);
            }
        };
        Profile::read_releasing(self, &release).map_err(|error| self.explain(error))
    }

    /// Adds the file, the faulty line and the fix to an error from reading these bytes.
    pub fn explain(&self, error: ReadError) -> anyhow::Error {
        let path = self.path.display();
        let fix = match &error {
            ReadError::Text {
                line,
                span,
                problem,
            } => return anyhow!("{}", self.excerpt(*line, span, *problem)),
            ReadError::Empty | ReadError::Recording => {
                "make a profile with `reheat generate --binary PROGRAM --perfdata RECORDING --output PROFILE`"
            }
            ReadError::Instrumented => {
                "use it with llvm-profdata and -fprofile-use, or take samples with `reheat record`"
            }
            ReadError::Foreign(_) => {
                "give an uncompressed profile in LLVM's binary formats, its text format (UTF-8) or GCC's format"
            }
            ReadError::Binary {
                problem: Problem::Version(_),
                ..
            } => "convert it to text with the tool that wrote it",
            ReadError::Binary { .. } => {
                "the file is damaged or was not copied whole; copy or generate it again"
            }
        };
        anyhow!("{path}: {error}\nhelp: {fix}")
    }

    fn excerpt(&self, line: usize, span: &Range<usize>, problem: Problem) -> String {
        let in_line = |byte: &&u8| !b"\r\n".contains(byte);
        let before = self[..span.start].iter().rev().take(EXCERPT_BYTES);
        let after = self[span.start..].iter().take(EXCERPT_BYTES);
        let start = span.start - before.take_while(in_line).count();
        let end = span.start + after.take_while(in_line).count();
        let [before, fault, after] = [
            start..span.start,
            span.start..span.end.min(end),
            span.end.min(end)..end,
        ]
        .map(|range| String::from_utf8_lossy(&self[range]));

        let source = format!("{before}{fault}{after}");
        let mark = AnnotationKind::Primary.span(before.len()..before.len() + fault.len());
        let snippet = Snippet::source(&source).line_start(line).annotation(mark);
        let title = format!("{}:{line}: {problem}", self.path.display());
        let report = Level::ERROR.no_name().primary_title(title).element(snippet);
        Renderer::plain().render(&[report])
    }
}

fn load(path: &Path) -> std::io::Result<Content> {
    let mut bytes = Vec::new();
    if path == "-" {
        std::io::stdin().read_to_end(&mut bytes)?;
    } else {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() && metadata.len() >= MIN_MAPPED_BYTES {
            return Mapping::new(&file).map(Content::Mapped);
        }
        file.read_to_end(&mut bytes)?;
    }
    Ok(Content::Read(bytes))
}
