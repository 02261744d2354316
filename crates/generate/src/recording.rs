//! The files that samples come from, shared among threads.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use reheat_trace::{Batch, Losses, Reader, Sample};

use crate::{Error, Options};

/// A file of samples. It may be a pipe.
#[derive(Clone, Debug)]
pub enum Recording {
    /// What `perf record` and `reheat record` write.
    PerfData(PathBuf),
    /// What `perf script --show-mmap-events` prints.
    PerfScript(PathBuf),
}

impl Recording {
    /// Where it is.
    pub fn path(&self) -> &Path {
        let (Self::PerfData(path) | Self::PerfScript(path)) = self;
        path
    }

    fn open(&self, pid: Option<u32>) -> Result<Reader<File>, reheat_trace::Error> {
        let file = File::open(self.path())?;
        match self {
            Self::PerfData(_) => Reader::perf_data(file, pid),
            Self::PerfScript(_) => Reader::script(file, pid),
        }
    }

    fn failed(&self, source: reheat_trace::Error) -> Error {
        Error::Recording {
            path: self.path().into(),
            source,
        }
    }
}

/// The batches of several recordings, one after the other.
pub struct Stream<'r> {
    options: &'r Options,
    state: Mutex<State<'r>>,
}

struct State<'r> {
    /// The first is being read.
    left: &'r [Recording],
    reader: Option<Reader<File>>,
    /// How much of it has been reported as progress.
    reported: u64,
}

impl<'r> Stream<'r> {
    pub fn new(recordings: &'r [Recording], options: &'r Options) -> Self {
        Self {
            options,
            state: Mutex::new(State {
                left: recordings,
                reader: None,
                reported: 0,
            }),
        }
    }

    /// Decodes one batch on the calling thread. `None` at the end, and for all threads after an error.
    pub fn decode_next(&self, visit: impl FnMut(Sample<'_>)) -> Result<Option<Losses>, Error> {
        let lock = || self.state.lock().expect("no reader panics");
        let next = lock().next_batch(self.options);
        let decoded = next.and_then(|next| {
            next.map(|(batch, recording)| {
                batch
                    .decode(visit)
                    .map_err(|source| recording.failed(source))
            })
            .transpose()
        });
        decoded.inspect_err(|_| lock().left = &[])
    }
}

impl<'r> State<'r> {
    fn next_batch(&mut self, options: &Options) -> Result<Option<(Batch, &'r Recording)>, Error> {
        // Taken out meanwhile, so that no other thread reads on after an error.
        let mut left = std::mem::take(&mut self.left);
        while let [recording, rest @ ..] = left {
            let failed = |source| recording.failed(source);
            let reader = match &mut self.reader {
                Some(reader) => reader,
                unopened => unopened.insert(recording.open(options.pid).map_err(failed)?),
            };
            let batch = reader.next_batch().map_err(failed)?;
            if let Some(progress) = &options.progress {
                progress(reader.position() - self.reported);
                self.reported = reader.position();
            }
            if let Some(batch) = batch {
                self.left = left;
                return Ok(Some((batch, recording)));
            }
            (left, self.reader, self.reported) = (rest, None, 0);
        }
        Ok(None)
    }
}
