//! The flow that the samples make most likely.
//!
//! Two costs are minimised together. Disagreeing with a sample costs in proportion to the square
//! of the difference while that is within the sample's noise, and only in proportion to the
//! difference beyond, because the optimiser makes some counts plainly wrong. Leaving a branch's
//! static odds costs their relative entropy, scaled so low that it decides only what the samples
//! leave open.

mod odds;

use crate::cfg::{Cfg, ENTRY};
use crate::network::{Network, Region};
use crate::solve::{self, Laplacian, Price};
use crate::{Costs, Counts, Graph, infer, islands};
use odds::Choice;

/// The cost of each unit above a sample. Code that was copied counts too little in each copy, and
/// that is more common than counting too much, so each unit below costs more.
const RAISE: f64 = 1.0;
const LOWER: f64 = 2.0;
const TRUST_IN_ODDS: f64 = 0.02;
/// Keeps an arc that no cost speaks of where it is.
const INERTIA: f64 = 0.01;
/// More steps do not lower the error on real programs.
const STEPS: usize = 10;
/// A step may cut a flow to this fraction, and not below the least flow, so all stay positive.
const STEEPEST_FALL: f64 = 0.1;
const LEAST_FLOW: f64 = 1e-3;
const LEAST_FIRST_FLOW: f64 = 0.1;

/// Conserved and connected counts that follow the samples as far as they agree, and the static odds
/// where there are none. `head_samples` is how often the profile saw the function entered.
///
/// Unlike [`infer`], this counts loops that never end, and lets samples show that an unlikely edge
/// is taken.
pub fn estimate(graph: &Graph, head_samples: u64) -> Counts {
    let region = Region::new(graph, Cfg::exits);
    let network = Network::compact(&region);
    let samples = samples(graph, &network, head_samples);
    let has_work = !region.cfg.edges.is_empty() && samples.iter().any(|it| it.count > 0.0);
    let Some(laplacian) = has_work.then(|| Laplacian::plan(&network)).flatten() else {
        return infer(graph, &Costs::LLVM);
    };
    let choices = odds::choices(graph, &region, &network);
    let mut fit = Fit {
        flows: first_flows(&region, &network, &samples, &choices),
        slopes: vec![Slope::default(); network.ends.len()],
        potentials: vec![0.0; network.nodes],
        laplacian,
    };
    for _ in 0..STEPS {
        fit.linearise(&samples, &choices);
        fit.step(&network);
    }
    let mut flow = network.flow(&solve::round(&network, &fit.flows));
    islands::join_together(&region, &mut flow);
    Counts::conserved(graph, &region.cfg, flow)
}

struct Sample {
    arc: usize,
    count: f64,
    /// How far off the count can be by chance.
    noise: f64,
}

fn samples(graph: &Graph, network: &Network, head_samples: u64) -> Vec<Sample> {
    let weights = graph.blocks().map(|b| (b as usize, graph.weight(b)));
    // A function that is only jumped to, or was only seen running, has no head samples.
    let head = (ENTRY, Some(head_samples).filter(|&count| count > 0));
    let sample = |(block, count): (usize, Option<u64>)| {
        let count = count?.min(Price::largest_knee(network.ends.len())) as f64;
        Some(Sample {
            arc: network.block_arcs[block]?,
            count,
            // Far below the Poisson figure, since one burst or branch stack counts a whole path.
            // A zero has none: flow through it would make cold code look warm.
            noise: count.min(0.5) + count.sqrt() / 8.0 + count / 100.0,
        })
    };
    weights.chain([head]).filter_map(sample).collect()
}

/// The samples, and elsewhere what the odds make of them in one pass down the function.
fn first_flows(
    region: &Region,
    network: &Network,
    samples: &[Sample],
    choices: &[Choice],
) -> Vec<f64> {
    let mut flows = vec![None; network.ends.len()];
    for sample in samples {
        flows[sample.arc].get_or_insert(sample.count);
    }
    let mut entering = vec![0.0; region.cfg.blocks()];
    for (edge, choice) in region.cfg.edges.iter().zip(choices) {
        let taken = choice.probability * *flows[choice.from].get_or_insert(entering[edge.from]);
        entering[edge.to] += taken;
        if choice.probability < 1.0 {
            flows[choice.arc].get_or_insert(taken);
        }
    }
    for (arc, entering) in network.block_arcs.iter().zip(entering) {
        if let &Some(arc) = arc {
            flows[arc].get_or_insert(entering);
        }
    }
    let positive = |flow: Option<f64>| flow.unwrap_or(0.0).max(LEAST_FIRST_FLOW);
    flows.into_iter().map(positive).collect()
}

/// An arc's cost near its present flow, as a parabola.
#[derive(Clone, Copy, Default)]
struct Slope {
    gradient: f64,
    curvature: f64,
}

/// Iteratively reweighted least squares, each step of which is a resistor network.
struct Fit {
    flows: Vec<f64>,
    slopes: Vec<Slope>,
    potentials: Vec<f64>,
    laplacian: Laplacian,
}

impl Fit {
    fn linearise(&mut self, samples: &[Sample], choices: &[Choice]) {
        for (slope, flow) in self.slopes.iter_mut().zip(&self.flows) {
            (slope.gradient, slope.curvature) = (0.0, INERTIA / flow);
        }
        for sample in samples {
            let (flow, slope) = (self.flows[sample.arc], &mut self.slopes[sample.arc]);
            let excess = flow - sample.count;
            let stiffness =
                if excess > 0.0 { RAISE } else { LOWER } / (excess.abs() + sample.noise);
            slope.gradient += stiffness * excess;
            slope.curvature += stiffness;
        }
        for choice in choices.iter().filter(|choice| choice.probability < 1.0) {
            let (flow, slope) = (self.flows[choice.arc], &mut self.slopes[choice.arc]);
            let expected = choice.probability * self.flows[choice.from];
            let surprise = (flow / expected).ln();
            // The secant, so that one step with no other cost lands on the expected flow.
            let bend = if surprise.abs() > 1e-3 {
                surprise / (flow - expected)
            } else {
                1.0 / flow
            };
            slope.gradient += TRUST_IN_ODDS * surprise;
            slope.curvature += TRUST_IN_ODDS * bend.max(0.5 / flow);
        }
    }

    fn step(&mut self, network: &Network) {
        let conductances = self.slopes.iter().map(|slope| slope.curvature.recip());
        self.laplacian.factor(conductances);
        self.potentials.fill(0.0);
        let arcs = || self.slopes.iter().zip(&network.ends);
        for ((slope, &(tail, head)), flow) in arcs().zip(&self.flows) {
            let wanted = flow - slope.gradient / slope.curvature;
            self.potentials[tail] += wanted;
            self.potentials[head] -= wanted;
        }
        self.laplacian.solve(&mut self.potentials);
        for ((slope, &(tail, head)), flow) in arcs().zip(&mut self.flows) {
            let pull = self.potentials[head] - self.potentials[tail] - slope.gradient;
            *flow = (*flow + pull / slope.curvature)
                .max(*flow * STEEPEST_FALL)
                .max(LEAST_FLOW);
        }
    }
}
