//! Why a recording cannot be read.

/// Why a recording cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input itself failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The magic number of perf.data is missing.
    #[error("not a perf.data file")]
    NotPerfData,
    /// Text was expected.
    #[error("not the text of `perf script`: it is {0}")]
    NotScript(&'static str),
    /// The byte order is not that of x86-64 and AArch64.
    #[error("recorded on a big-endian machine, which is not supported")]
    BigEndian,
    /// The header still says that there is no data.
    #[error("it has no records: the program ended too soon, or the recorder was killed")]
    Unfinished,
    /// The input ends inside something.
    #[error("cut short at byte {offset}")]
    Truncated {
        /// Where it ends.
        offset: u64,
    },
    /// The bytes contradict the format.
    #[error("damaged at byte {offset}: {problem}")]
    Damaged {
        /// The start of the record, or of the compressed record that holds it.
        offset: u64,
        /// What is wrong there.
        problem: &'static str,
    },
    /// No line end in sight.
    #[error("the line at byte {offset} is longer than {} MiB", crate::script::LINE_LIMIT >> 20)]
    LineTooLong {
        /// About where it starts.
        offset: u64,
    },
}
