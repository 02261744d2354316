//! Why there is no profile.

use std::path::PathBuf;

use crate::RecordedBinary;

/// Why there is no profile. Shares are from 0 to 1.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(transparent)]
    Binary(#[from] reheat_binary::Error),
    #[error("cannot read {}", path.display())]
    Recording {
        path: PathBuf,
        source: reheat_trace::Error,
    },
    #[error("cannot read the pseudo probes of {}", binary.display())]
    Probes {
        binary: PathBuf,
        source: reheat_binary::ProbeError,
    },
    #[error("{}:{line}: expected {expected}", path.display())]
    Unsymbolized {
        path: PathBuf,
        line: usize,
        expected: &'static str,
    },
    #[error("{} has no debug info", binary.display())]
    NoDebugInfo { binary: PathBuf },
    #[error("{:.0}% of the samples in {} are in code without debug info", 100.0 * share, binary.display())]
    MostlyUndescribed { binary: PathBuf, share: f64 },
    #[error("the debug info of {} is split off, and {} is missing or from another build", binary.display(), file.display())]
    MissingSplitDwarf { binary: PathBuf, file: PathBuf },
    #[error("the debug info of {} lacks linkage names or declaration lines, as for `{function}`", binary.display())]
    MinimalDebugInfo { binary: PathBuf, function: String },
    #[error("the recording has no samples")]
    NoSamples,
    #[error("none of the {samples} samples is in {}", binary.display())]
    NoSamplesInBinary { binary: PathBuf, samples: u64 },
    #[error(
        "{} ({}) is not in the recording, which is of {} ({})",
        binary.display(),
        describe(build_id),
        recorded.path.display(),
        describe(&recorded.build_id)
    )]
    OtherBinary {
        binary: PathBuf,
        build_id: Option<Vec<u8>>,
        recorded: Box<RecordedBinary>,
    },
    #[error("{} is not the binary that was recorded: {:.0}% of the branches start at instructions that cannot branch", binary.display(), 100.0 * share)]
    OtherCode { binary: PathBuf, share: f64 },
    #[error("no function of {} has enough samples for a profile", binary.display())]
    EmptyProfile { binary: PathBuf },
}

fn describe(build_id: &Option<Vec<u8>>) -> String {
    match build_id {
        Some(id) => id
            .iter()
            .fold("build id ".into(), |text, byte| format!("{text}{byte:02x}")),
        None => "no build id".into(),
    }
}
