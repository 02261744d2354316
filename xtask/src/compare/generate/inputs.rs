//! Builds and recordings of the corpus, in the forms that both tools read. All are cached.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use reheat_corpus::{Key, Language, Program, SQLITE, Workload, output};
use reheat_trace::Reader;

pub use super::verdict::{PROFGEN, generate};

const LINE_FLAGS: [&str; 2] = ["-g", "-fdebug-info-for-profiling"];
const PROBE_FLAGS: [&str; 3] = [
    "-g",
    "-fpseudo-probe-for-profiling",
    "-funique-internal-linkage-names",
];
const FLOW_SENSITIVE_FLAGS: [&str; 2] = ["-mllvm", "-enable-fs-discriminator"];

/// Enough copies of SQLite for more than 100 MB of debug info.
const BALLAST_COPIES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Build {
    Lines,
    FlowSensitive,
    Probes,
    /// With probes, and linked with much code that never runs, as most of a large program is.
    Large,
}

pub fn build(program: &Program, build: Build) -> Result<PathBuf> {
    match build {
        _ if program.language() == Language::Rust => {
            program.build(&["-Cdebuginfo=2", "-Cstrip=none"])
        }
        Build::Lines => program.build(&LINE_FLAGS),
        Build::FlowSensitive => program.build(&[LINE_FLAGS, FLOW_SENSITIVE_FLAGS].concat()),
        Build::Probes => program.build(&PROBE_FLAGS),
        Build::Large => {
            let ballast = ballast()?.to_string_lossy().into_owned();
            let copies = ["-Xlinker", &ballast].repeat(BALLAST_COPIES);
            program.build(
                &[
                    &PROBE_FLAGS[..],
                    &copies,
                    &["-Wno-unused-command-line-argument"],
                ]
                .concat(),
            )
        }
    }
}

/// SQLite as an object file that defines no global symbol, so that it can be linked many times.
fn ballast() -> Result<PathBuf> {
    let sources = SQLITE.sources()?;
    let directory = Key::new("ballast")
        .content(&sources.files[0])?
        .directory(|directory| {
            let object = directory.join("ballast.o");
            output(
                sources
                    .compile(&sources.files[0])
                    .args(["-O2", "-g", "-c", "-o"])
                    .arg(&object),
            )?;
            output(
                Command::new("llvm-objcopy-22")
                    .args(["--wildcard", "--localize-symbol=*"])
                    .arg(&object),
            )?;
            Ok(())
        })?;
    Ok(directory.join("ballast.o"))
}

/// One recording, as perf.data and as text.
pub struct Recorded {
    pub data: PathBuf,
    pub script: PathBuf,
}

/// Records the training workload at a high rate.
pub fn record(
    reheat: &Path,
    program: &Program,
    executable: &Path,
    scale: u32,
    stacks: bool,
) -> Result<Recorded> {
    let key = Key::new(format!("{}-recording", program.name))
        .text(executable)
        .text(format!("{scale} {stacks}"));
    let in_directory = |directory: &Path| Recorded {
        data: directory.join("perf.data"),
        script: directory.join("perf.script"),
    };
    let directory = key.directory(|directory| {
        let Recorded { data, script } = in_directory(directory);
        let workload = program.command(executable, Workload::Train, scale)?;
        let mut record = Command::new(reheat);
        record
            .args(["record", "--overhead", "50", "-o"])
            .arg(&data)
            .args((!stacks).then_some("--no-call-stacks"));
        output(record.arg("--").args(crate::tools::words(&workload)))?;
        if stacks {
            let reader = Reader::perf_data(File::open(data)?, None)?;
            return Ok(reader.write_script(BufWriter::new(File::create(script)?))?);
        }
        let mut perf = Command::new("perf");
        perf.args(["script", "--show-mmap-events", "-F", "ip,brstack", "-i"])
            .arg(&data);
        output(perf.stdout(File::create(script)?)).map(drop)
    })?;
    Ok(in_directory(&directory))
}
