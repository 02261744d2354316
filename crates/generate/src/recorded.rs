//! Which binaries a recording has samples in.

use std::path::PathBuf;
use std::sync::Arc;

use reheat_trace::{Module, Sample};
use rustc_hash::FxHashMap;

use crate::recording::Stream;
use crate::{Error, Options, Recording};

/// A file that was mapped while the recording ran.
#[derive(Clone, Debug)]
pub struct RecordedBinary {
    /// Where it was then. Names in brackets, such as `[vdso]`, are not files.
    pub path: PathBuf,
    /// Its build id, if the recording has it.
    pub build_id: Option<Vec<u8>>,
    /// The samples taken in it.
    pub samples: u64,
    /// Their share of all samples, from 0 to 1.
    pub share: f64,
}

impl RecordedBinary {
    /// Whether its name is that of a file, and not of the kernel or a special mapping.
    pub fn is_file(&self) -> bool {
        !self.path.to_string_lossy().starts_with('[')
    }

    pub(crate) fn module(&self) -> Module {
        Module {
            path: self.path.to_string_lossy().into_owned(),
            build_id: self.build_id.clone(),
        }
    }
}

/// The binaries that have samples in `recordings`, the busiest first.
pub fn recorded_binaries(
    recordings: &[Recording],
    options: &Options,
) -> Result<Vec<RecordedBinary>, Error> {
    let stream = Stream::new(recordings, options);
    let parts = rayon::broadcast(|_| {
        let mut shares = Shares::default();
        while stream.decode_next(|sample| shares.add(&sample))?.is_some() {}
        Ok::<_, Error>(shares)
    });
    let mut all = Shares::default();
    for part in parts {
        all.merge(part?);
    }
    Ok(all.into_list())
}

/// Samples by the module they were taken in.
#[derive(Default)]
pub struct Shares {
    by_module: FxHashMap<Arc<Module>, u64>,
    total: u64,
}

impl Shares {
    pub fn add(&mut self, sample: &Sample) {
        self.total += sample.count;
        let address = sample
            .branches
            .first()
            .map(|newest| newest.to)
            .or(sample.address);
        if let Some(mapping) = address.and_then(|address| sample.space.find(address)) {
            match self.by_module.get_mut(&mapping.module) {
                Some(samples) => *samples += sample.count,
                None => {
                    _ = self
                        .by_module
                        .insert(Arc::clone(&mapping.module), sample.count)
                }
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.total += other.total;
        for (module, samples) in other.by_module {
            *self.by_module.entry(module).or_default() += samples;
        }
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn into_list(self) -> Vec<RecordedBinary> {
        let mut modules: Vec<_> = self.by_module.into_iter().collect();
        modules.sort_unstable_by(|left, right| {
            right.1.cmp(&left.1).then_with(|| left.0.cmp(&right.0))
        });
        let listed = |(module, samples): (Arc<Module>, u64)| RecordedBinary {
            path: module.path.clone().into(),
            build_id: module.build_id.clone(),
            samples,
            share: samples as f64 / self.total as f64,
        };
        modules.into_iter().map(listed).collect()
    }
}
