//! Why a binary cannot be used.

use std::path::PathBuf;

/// Why a binary cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("cannot read {}", path.display())]
    Io {
        path: PathBuf,
        source: std::io::Error,
    },
    #[error("{} is not an ELF file", path.display())]
    NotElf { path: PathBuf },
    #[error("{} is not for little-endian x86-64 or AArch64", path.display())]
    Architecture { path: PathBuf },
    #[error("{} is damaged: {problem}", path.display())]
    Damaged { path: PathBuf, problem: String },
    #[error("{} holds no linked code", path.display())]
    NoCode { path: PathBuf },
    #[error("the code of {} spans more than 4 GiB", path.display())]
    TooLarge { path: PathBuf },
    #[error("{} holds the debug info of another binary: their build ids differ", path.display())]
    ForeignDebugFile { path: PathBuf },
    #[error("the debug info in {} is damaged", path.display())]
    Dwarf { path: PathBuf, source: gimli::Error },
}
