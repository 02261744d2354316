//! The ratio of paired measurements, and how far to trust it.
//!
//! Timings have outliers, so this is the Hodges-Lehmann estimate on the logarithms of the ratios,
//! with the interval that inverts Wilcoxon's signed-rank test. Neither assumes a normal
//! distribution.

use std::fmt;

use serde::Serialize;

/// One cost as a multiple of another.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Ratio {
    /// The best guess.
    pub estimate: f64,
    /// The 95% confidence interval. It takes six rounds to have one.
    pub interval: Option<Interval>,
}

/// The bounds of a confidence interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Interval {
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

impl Ratio {
    /// The fewest pairs that give an interval.
    pub const MIN_PAIRS: usize = 6;

    /// The ratio of the first of each pair to the second.
    pub fn of_pairs(pairs: impl IntoIterator<Item = (f64, f64)>) -> Ratio {
        let logs: Vec<f64> = pairs.into_iter().map(|(a, b)| (a / b).ln()).collect();
        let mut means = Vec::new();
        for (index, first) in logs.iter().enumerate() {
            means.extend(logs[index..].iter().map(|second| (first + second) / 2.0));
        }
        means.sort_by(f64::total_cmp);
        Ratio {
            estimate: median_of_sorted(&means).exp(),
            interval: critical_rank_sum(logs.len()).map(|rank| Interval {
                low: means[rank].exp(),
                high: means[means.len() - 1 - rank].exp(),
            }),
        }
    }

    /// Whether the measurements fail to show that the two costs differ.
    pub fn is_within_noise(&self) -> bool {
        self.interval
            .is_none_or(|Interval { low, high }| (low..=high).contains(&1.0))
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.estimate)?;
        match self.interval {
            Some(Interval { low, high }) => write!(f, " [{low:.3}, {high:.3}]"),
            None => Ok(()),
        }
    }
}

/// The largest sum of signed ranks that chance stays at or below at most 2.5% of the time.
fn critical_rank_sum(pairs: usize) -> Option<usize> {
    // Only the lower half of the distribution is of use.
    let mut chance = vec![0.0; pairs * (pairs + 1) / 4 + 1];
    chance[0] = 1.0;
    for rank in 1..=pairs {
        for sum in (0..chance.len()).rev() {
            let with_rank = sum.checked_sub(rank).map_or(0.0, |rest| chance[rest]);
            chance[sum] = (chance[sum] + with_rank) / 2.0;
        }
    }
    let mut tail = 0.0;
    let beyond = chance.iter().position(|chance| {
        tail += chance;
        tail > 0.025
    });
    beyond?.checked_sub(1)
}

pub(crate) fn median_of_sorted(values: &[f64]) -> f64 {
    match values.len() {
        0 => f64::NAN,
        len => (values[(len - 1) / 2] + values[len / 2]) / 2.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_match_the_published_table() {
        assert_eq!(critical_rank_sum(Ratio::MIN_PAIRS - 1), None);
        let values = [6, 7, 10, 15, 20, 30].map(|pairs| critical_rank_sum(pairs).unwrap());
        assert_eq!(values, [0, 2, 8, 25, 52, 137]);
    }

    #[test]
    fn the_interval_holds_the_truth_nineteen_times_in_twenty() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = || 1.0 + 0.02 / (0.01 + random.f64());
        let covered = (0..2000).filter(|_| {
            let ratio = Ratio::of_pairs((0..15).map(|_| (0.9 * noise(), noise())));
            let Interval { low, high } = ratio.interval.unwrap();
            (low..=high).contains(&0.9)
        });
        assert!((1870..=1940).contains(&covered.count()));
    }

    #[test]
    fn drift_and_an_outlier_do_not_hide_a_gain() {
        let mut pairs: Vec<_> = (1..=15).map(|n| (0.95 * n as f64, n as f64)).collect();
        pairs[3].0 *= 10.0;
        let ratio = Ratio::of_pairs(pairs);
        assert_eq!(ratio.to_string(), "0.950 [0.950, 0.950]");
        assert!(!ratio.is_within_noise());
    }
}
