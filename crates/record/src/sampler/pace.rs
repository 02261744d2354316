//! How often to look.
//!
//! All samples weigh the same, so a rate that followed the cost of each burst would favour the
//! phases of a program that are cheap to record. The rate is therefore fixed, at what the budget
//! buys on an ordinary machine, and falls only when long-run averages show that it costs more.

use std::time::Duration;

/// What a stop usually costs, with all that goes with it.
const USUAL_COST: f64 = 130e-6;
/// The averages reach back about this many rounds.
const MEMORY: f64 = 500.0;

pub struct Pace {
    /// As a fraction.
    overhead: f64,
    /// Decaying averages over rounds: the recorder's time in seconds, and the threads stopped.
    cost: f64,
    stops: f64,
}

impl Pace {
    pub fn new(overhead_percent: f64) -> Self {
        Self {
            overhead: overhead_percent / 100.0,
            cost: USUAL_COST / 2.0,
            stops: 1.0,
        }
    }

    pub fn account(&mut self, cost: Duration, stops: u64) {
        self.cost += (cost.as_secs_f64() - self.cost) / MEMORY;
        self.stops += (stops as f64 - self.stops) / MEMORY;
    }

    /// The mean time between rounds. A program that keeps less than one core busy still gets the
    /// budget of one for the watching, which does not hold it up.
    pub fn period(&self) -> Duration {
        let cost = USUAL_COST.max(self.cost / self.stops.max(1.0));
        Duration::from_secs_f64((cost / self.overhead).min(3600.0))
    }

    /// The time to the next round, which varies so as not to keep step with periodic work.
    pub fn interval(&self) -> Duration {
        self.period().mul_f64(0.5 + fastrand::f64())
    }
}
