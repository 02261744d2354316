//! Random profiles, drawn from few names and places so that they collide.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use reheat_profile::{Attributes, Flavour, Frame, Location, Names, Profile, Tree};

pub const NAMES: [&str; 7] = [
    "main",
    "f",
    "_Z1gv",
    "h.__uniq.7",
    "ns::f<a, b>(int)",
    "-[View draw:]",
    "größe",
];

pub fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Config::default()
    }
}

#[derive(Clone, Debug)]
pub struct Sample {
    /// The last location is the sampled line.
    stack: Vec<(&'static str, Location)>,
    count: u64,
    target: Option<&'static str>,
}

pub fn samples() -> impl Strategy<Value = Vec<Sample>> {
    let location = (
        select(&[0, 1, 2, 200, 65_535][..]),
        select(&[0, 0, 1, 300][..]),
    );
    let location = location.prop_map(|(line, discriminator)| Location::new(line, discriminator));
    let count = prop_oneof![9 => 0..4u64, 9 => 0..1u64 << 40, 1 => Just(u64::MAX - 1)];
    let sample = (
        vec((select(&NAMES[..]), location), 1..4),
        count,
        proptest::option::of(select(&NAMES[..])),
    );
    vec(
        sample.prop_map(|(stack, count, target)| Sample {
            stack,
            count,
            target,
        }),
        1..40,
    )
}

pub fn flavours() -> impl Strategy<Value = Flavour> {
    let flavour = any::<[bool; 3]>().prop_map(|[probes, contexts, pre_inlined]| Flavour {
        probes,
        contexts,
        pre_inlined,
        ..Flavour::default()
    });
    prop_oneof![Just(Flavour::default()), flavour]
}

pub fn profiles() -> impl Strategy<Value = Profile> {
    (samples(), flavours()).prop_map(|(samples, flavour)| build(&samples, flavour, 1))
}

/// With probes, `f` gets the given checksum, and the other functions one that never changes.
pub fn build(samples: &[Sample], flavour: Flavour, checksum_of_f: u64) -> Profile {
    let (mut names, mut tree) = (Names::new(), Tree::new());
    for sample in samples {
        let frame = |&(name, location)| Frame {
            name: names.intern(name),
            location,
        };
        let frames: Vec<Frame> = sample.stack.iter().map(frame).collect();
        let callers = if flavour.contexts {
            frames.len() - 1
        } else {
            0
        };
        for depth in callers..frames.len() {
            let id = tree.context_or_insert(&frames[..=depth]);
            let node = &mut tree[id];
            node.listed = true;
            node.add_total(sample.count);
            node.add_head(sample.count / 8);
            if flavour.probes {
                node.checksum = if sample.stack[depth].0 == "f" {
                    checksum_of_f
                } else {
                    99
                };
            }
            if flavour.pre_inlined {
                node.attributes = Attributes::SHOULD_INLINE;
            }
        }
        let (leaf, line) = (
            tree.context_or_insert(&frames),
            frames[frames.len() - 1].location,
        );
        tree[leaf].add_count(line, sample.count);
        if let Some(target) = sample.target {
            tree[leaf].add_target(line, names.intern(target), sample.count);
        }
    }
    tree.freeze(names, flavour)
}
