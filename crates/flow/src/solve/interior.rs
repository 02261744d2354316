//! A primal-dual interior-point method, to come close to a cheapest circulation.
//!
//! An arc's flow is the sum of a part up to its knee and a part beyond. That makes three bounds:
//! both parts are positive, and the first is less than the knee. Each bound has a slack and a
//! price, and Newton steps drive all their products towards zero together. A step is a resistor
//! network, so it takes linear time however far the flow has to move.

use super::Price;
use super::exact::Guess;
use super::laplacian::Laplacian;
use crate::network::Network;

const MOST_STEPS: usize = 150;
/// The mean product of slack and price at which rounding finds the answer nearly everywhere.
const CLOSE_ENOUGH: f64 = 1e-5;
/// Steeper slopes only cost precision. The exact method sees the true ones.
const STEEPEST: f64 = 4096.0;
/// How far to go towards the nearest bound.
const CAUTION: f64 = 0.99;

/// Returns `None` if the network is too tangled, or the numbers too wild, for this to help.
pub(super) fn approach(network: &Network, prices: &[Price]) -> Option<Guess> {
    let mut laplacian = Laplacian::plan(network)?;
    let largest = prices.iter().map(|price| price.knee).max()?.max(1) as f64;
    // A cycle of no cost would fill without limit, so every arc pays a toll that shrinks to zero.
    let mut toll = 10.0;
    let mut gap = toll * largest;
    let mut arcs: Vec<Arc> = prices.iter().map(|p| Arc::new(p, toll, gap)).collect();
    let bounds: usize = arcs.iter().map(|arc| arc.bounds).sum();
    let mut steps = vec![Step::default(); arcs.len()];
    let mut potentials = vec![0.0; network.nodes];
    let mut shifts = vec![0.0; network.nodes];
    for _ in 0..MOST_STEPS {
        laplacian.factor(arcs.iter().map(|arc| arc.conductances().iter().sum()));
        // Mehrotra's scheme: a trial step straight at zero shows how much the real one can ask
        // for, and how the path bends.
        let plan = |goal: f64, bent: bool, steps: &mut [Step], shifts: &mut [f64]| {
            let toll_change = toll * (goal / gap - 1.0);
            let goals =
                |step: &Step| step.map(|s| if bent { goal - s.slack * s.price } else { goal });
            shifts.fill(0.0);
            for ((arc, step), &(tail, head)) in arcs.iter().zip(&*steps).zip(&network.ends) {
                let [part, _, beyond] = arc.step(goals(step), toll_change, 0.0);
                let flow = arc.flow() + part.slack + beyond.slack;
                shifts[tail] += flow;
                shifts[head] -= flow;
            }
            laplacian.solve(shifts);
            let mut length = Bound {
                slack: 1.0,
                price: 1.0,
            };
            for ((arc, step), &(tail, head)) in arcs.iter().zip(steps).zip(&network.ends) {
                *step = arc.step(goals(step), toll_change, shifts[head] - shifts[tail]);
                arc.shorten(step, &mut length);
            }
            (length, toll_change)
        };
        let (length, _) = plan(0.0, false, &mut steps, &mut shifts);
        let products = arcs
            .iter()
            .zip(&steps)
            .map(|(a, s)| a.moved(s, length).products());
        let hoped = products.sum::<f64>() / bounds as f64;
        let goal = gap * (hoped / gap).powi(2).clamp(0.01, 0.9);
        let (length, toll_change) = plan(goal, true, &mut steps, &mut shifts);

        for (arc, step) in arcs.iter_mut().zip(&steps) {
            *arc = arc.moved(step, length);
        }
        for (potential, shift) in potentials.iter_mut().zip(&shifts) {
            *potential += length.price * shift;
        }
        toll += length.price * toll_change;
        gap = arcs.iter().map(Arc::products).sum::<f64>() / bounds as f64;
        if gap.is_nan() || gap < CLOSE_ENOUGH {
            break;
        }
    }
    let most = Price::largest_knee(arcs.len()) as f64;
    let whole = |value: f64| (value.abs() < most).then_some(value.round() as i64);
    // Rounding potentials at any one threshold keeps them optimal. Ties gather at halves.
    let potentials = potentials.iter().map(|&potential| whole(potential + 0.123));
    Some(Guess {
        flows: arcs
            .iter()
            .map(|arc| whole(arc.flow()))
            .collect::<Option<_>>()?,
        potentials: potentials.collect::<Option<_>>()?,
    })
}

#[derive(Clone, Copy, Default)]
struct Bound {
    slack: f64,
    price: f64,
}

/// Changes to the bounds of an arc.
type Step = [Bound; 3];

#[derive(Clone, Copy)]
struct Arc {
    /// The part up to the knee, the room left there, and the part beyond. Without a knee, the
    /// first two are zero and stay so.
    state: [Bound; 3],
    bounds: usize,
}

impl Arc {
    /// A start at which all potentials are zero and every product is about `gap`.
    fn new(price: &Price, toll: f64, gap: f64) -> Self {
        let above = (price.above as f64).min(STEEPEST) + toll;
        let below = (price.below as f64).clamp(-STEEPEST, STEEPEST);
        let beyond = Bound {
            slack: gap / above,
            price: above,
        };
        if price.knee == 0 {
            return Self {
                state: [Bound::default(), Bound::default(), beyond],
                bounds: 1,
            };
        }
        let slack = price.knee as f64 / 2.0;
        let half = |slope: f64| Bound {
            slack,
            price: gap / slack + slope.max(0.0),
        };
        Self {
            state: [half(below), half(-below), beyond],
            bounds: 3,
        }
    }

    fn flow(&self) -> f64 {
        self.state[0].slack + self.state[2].slack
    }

    fn products(&self) -> f64 {
        self.state.iter().map(|b| b.slack * b.price).sum()
    }

    /// How much each part of the flow grows with the difference of potentials.
    fn conductances(&self) -> [f64; 2] {
        let [part, room, beyond] = self.state;
        let below = match self.bounds {
            1 => 0.0,
            _ => part.slack * room.slack / (part.price * room.slack + room.price * part.slack),
        };
        [below, beyond.slack / beyond.price]
    }

    /// The Newton step that aims the products at `goals` while the difference of potentials grows
    /// by `tension`.
    fn step(&self, goals: [f64; 3], toll_change: f64, tension: f64) -> Step {
        let [part, room, beyond] = self.state;
        let mut step = Step::default();
        step[2].price = toll_change - tension;
        step[2].slack = (goals[2] - beyond.slack * step[2].price) / beyond.price - beyond.slack;
        if self.bounds > 1 {
            let (per_part, per_room) = (part.slack.recip(), room.slack.recip());
            let (up, down) = (
                goals[0] * per_part - part.price,
                goals[1] * per_room - room.price,
            );
            let change = (up - down + tension) / (part.price * per_part + room.price * per_room);
            step[0] = Bound {
                slack: change,
                price: up - part.price * per_part * change,
            };
            step[1] = Bound {
                slack: -change,
                price: down + room.price * per_room * change,
            };
        }
        step
    }

    /// Shortens `length` so that `step` keeps every slack and price positive.
    fn shorten(&self, step: &Step, length: &mut Bound) {
        for (bound, change) in self.state.iter().zip(step) {
            if -change.slack * length.slack > CAUTION * bound.slack {
                length.slack = CAUTION * bound.slack / -change.slack;
            }
            if -change.price * length.price > CAUTION * bound.price {
                length.price = CAUTION * bound.price / -change.price;
            }
        }
    }

    fn moved(mut self, step: &Step, length: Bound) -> Self {
        for (bound, change) in self.state.iter_mut().zip(step) {
            bound.slack += length.slack * change.slack;
            bound.price += length.price * change.price;
        }
        self
    }
}
