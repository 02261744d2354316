//! Which counts are hot and which are cold.

use reheat_profile::Cutoff;

use crate::options::HotnessOptions;

/// The least count among the hottest counts that make up `per_million` of all samples.
pub fn count_at(cutoffs: &[Cutoff], per_million: u32) -> Option<u64> {
    Cutoff::covering(cutoffs, per_million).map(|it| it.min_count)
}

/// The thresholds of one profile.
#[derive(Clone, Copy, Debug)]
pub struct Hotness {
    /// The least hot count.
    pub hot: u64,
    /// The greatest cold count.
    pub cold: u64,
}

impl Hotness {
    pub fn new(cutoffs: &[Cutoff], options: &HotnessOptions) -> Self {
        let hot = options.hot_count.or(count_at(cutoffs, options.hot_cutoff));
        let cold = options
            .cold_count
            .or(count_at(cutoffs, options.cold_cutoff));
        Self {
            hot: hot.unwrap_or(u64::MAX),
            cold: cold.unwrap_or(0),
        }
    }

    pub fn is_hot(self, count: u64) -> bool {
        count >= self.hot
    }

    pub fn is_cold(self, count: u64) -> bool {
        count <= self.cold
    }
}
