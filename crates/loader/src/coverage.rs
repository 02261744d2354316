//! How much of a profile a whole build applied.

use reheat_profile::{Profile, SuffixPolicy, canonical_name, guid};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::journal::{Event, Outcome};

/// A profile's samples, by what became of the source function they were taken in. Each counts
/// once, however many modules and phases met that function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Coverage {
    /// The function got them.
    pub applied: u64,
    /// The function has changed too much.
    pub changed: u64,
    /// The function was compiled without debug info.
    pub without_debug_info: u64,
    /// No module has the function: it is gone, renamed, or part of a prebuilt library.
    pub absent: u64,
}

impl Coverage {
    /// Sorts the samples of `profile` by the `events` of every module of a build.
    pub fn of<'a>(profile: &Profile, events: impl IntoIterator<Item = &'a Event>) -> Self {
        let [mut applied, mut changed, mut without_debug_info] =
            [(); 3].map(|()| FxHashSet::<u64>::default());
        for event in events {
            match event {
                Event::Applied { guids } => applied.extend(guids),
                Event::Function { name, outcome } => {
                    let set = match outcome {
                        Outcome::Changed => &mut changed,
                        Outcome::NoDebugInfo => &mut without_debug_info,
                        _ => continue,
                    };
                    set.insert(guid(canonical_name(name, SuffixPolicy::Selected, true)));
                }
                _ => {}
            }
        }

        let mut coverage = Self::default();
        for instance in profile.functions().flat_map(|it| it.descendants()) {
            let sum = match profile.names().guid(instance.name()) {
                guid if applied.contains(&guid) => &mut coverage.applied,
                guid if changed.contains(&guid) => &mut coverage.changed,
                guid if without_debug_info.contains(&guid) => &mut coverage.without_debug_info,
                _ => &mut coverage.absent,
            };
            *sum = (instance.lines()).fold(*sum, |sum, line| sum.saturating_add(line.count));
        }
        coverage
    }

    /// `part`, which is one of the fields, as a fraction of all samples.
    pub fn share(&self, part: u64) -> f64 {
        let parts = [
            self.applied,
            self.changed,
            self.without_debug_info,
            self.absent,
        ];
        part as f64 / parts.iter().map(|&it| it as f64).sum::<f64>().max(1.0)
    }
}
