//! How often to look.
//!
//! All samples weigh the same, so a rate that followed the cost of each burst would favour the
//! phases of a program that are cheap to record. The rate is therefore fixed, at what the budget
//! buys on an ordinary machine, and falls only when long-run averages show that it costs more.

use std::time::Duration;

/// How long a stop usually holds a thread up, in seconds.
const WARM_PAUSE: f64 = 500e-6;
/// The same below [`WARM_FROM_PERCENT`], where our caches go cold between bursts.
const COLD_PAUSE: f64 = 780e-6;
const WARM_FROM_PERCENT: f64 = 15.0;
/// The part of that which is not our work: the thread stops, gets a CPU back and refills its caches.
const ROUND_TRIP: f64 = 100e-6;
/// The averages start as if all had been usual for this many seconds.
const PRIOR: f64 = 1.0;
/// They reach back this many seconds.
const MEMORY: f64 = 60.0;

/// Our CPU time in one round.
#[derive(Default)]
pub struct Spending {
    pub stops: u32,
    /// While a thread was stopped.
    pub holding: Duration,
    pub total: Duration,
}

pub struct Pace {
    /// As a fraction.
    overhead: f64,
    usual_pause: f64,
    /// The seconds that the averages stand for.
    span: f64,
    /// Averages over rounds.
    stops: f64,
    pauses: f64,
    other_work: f64,
}

impl Pace {
    pub fn new(overhead_percent: f64) -> Self {
        let usual_pause = if overhead_percent < WARM_FROM_PERCENT {
            COLD_PAUSE
        } else {
            WARM_PAUSE
        };
        Self {
            usual_pause,
            overhead: overhead_percent / 100.0,
            span: PRIOR,
            stops: 1.0,
            pauses: usual_pause,
            other_work: usual_pause / 2.0,
        }
    }

    pub fn account(&mut self, spending: &Spending) {
        let period = self.period().as_secs_f64();
        self.span = (self.span + period).min(MEMORY);
        let weight = (period / self.span).min(1.0);
        let update = |average: &mut f64, value: f64| *average += (value - *average) * weight;
        let stops = f64::from(spending.stops);
        update(&mut self.stops, stops);
        update(
            &mut self.pauses,
            spending.holding.as_secs_f64() + stops * ROUND_TRIP,
        );
        update(
            &mut self.other_work,
            spending
                .total
                .saturating_sub(spending.holding)
                .as_secs_f64(),
        );
    }

    /// The mean time between rounds. It keeps the pauses within the budget, and also the work that
    /// we do while the program runs, counting a program that mostly sleeps as one busy core.
    pub fn period(&self) -> Duration {
        let pause = self.pauses / self.stops.max(1e-9);
        let cost = self
            .usual_pause
            .max(pause)
            .max(self.other_work / self.stops.max(1.0));
        Duration::from_secs_f64((cost / self.overhead).min(3600.0))
    }

    /// The time to the next round, which varies so as not to keep step with periodic work.
    pub fn interval(&self) -> Duration {
        self.period().mul_f64(0.5 + fastrand::f64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The period, in milliseconds, after many rounds that cost so many microseconds.
    fn settled(stops: u32, holding: u64, total: u64) -> f64 {
        let [holding, total] = [holding, total].map(Duration::from_micros);
        let mut pace = Pace::new(1.0);
        for _ in 0..20_000 {
            pace.account(&Spending {
                stops,
                holding,
                total,
            });
        }
        (pace.period().as_secs_f64() * 1e3).round()
    }

    #[test]
    fn the_rate_falls_only_when_the_budget_requires() {
        assert_eq!(settled(1, 10, 20), settled(8, 800, 1200));
        assert_eq!(settled(1, 900, 1000), 100.0, "slow bursts");
        assert_eq!(settled(2, 200, 2200), 100.0, "hundreds of threads to watch");
    }
}
