//! The names by which users change [`Options`]. Where LLVM has the setting, the name is LLVM's.

use std::str::FromStr;

use crate::Options;
use crate::options::Inference;
use crate::order::CycleOrder;

/// One setting that a user can change.
pub struct Knob {
    /// Its name, without dashes in front.
    pub name: &'static str,
    /// What it does.
    pub help: &'static str,
    set: fn(&mut Options, &str) -> Option<()>,
}

/// A setting that cannot be applied.
#[derive(Debug, thiserror::Error)]
pub enum KnobError {
    /// No knob has the name.
    #[error("reheat has no option `--{0}`")]
    Unknown(String),
    /// The value is of the wrong kind.
    #[error("`{value}` is no value for `--{name}`")]
    Value {
        /// The knob.
        name: String,
        /// What the user gave it.
        value: String,
    },
}

impl Options {
    /// Changes the setting that one of [`KNOBS`] names.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), KnobError> {
        let knob = KNOBS.iter().find(|knob| knob.name == name);
        let knob = knob.ok_or_else(|| KnobError::Unknown(name.to_owned()))?;
        (knob.set)(self, value).ok_or_else(|| KnobError::Value {
            name: name.to_owned(),
            value: value.to_owned(),
        })
    }
}

fn switch(value: &str) -> Option<bool> {
    match value {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

fn number<T: FromStr>(value: &str) -> Option<T> {
    value.parse().ok()
}

fn given(value: &str) -> Option<Option<u64>> {
    number(value).map(Some)
}

fn per_million(value: &str) -> Option<u32> {
    number(value).filter(|&cutoff| cutoff < 1_000_000)
}

fn either<T>(on: T, off: T) -> impl FnOnce(&str) -> Option<T> {
    |value| Some(if switch(value)? { on } else { off })
}

fn inference(value: &str) -> Option<Inference> {
    match value {
        "propagate" => Some(Inference::Propagate),
        "min-cost-flow" => Some(Inference::MinCostFlow),
        "estimate" => Some(Inference::Estimate),
        _ => None,
    }
}

macro_rules! knobs {
    ($($name:literal => $($field:ident).+ = $parse:expr, $help:literal;)*) => {
        &[$(Knob {
            name: $name,
            help: $help,
            set: |options, value| {
                options.$($field).+ = $parse(value)?;
                Some(())
            },
        }),*]
    };
}

/// Every setting that a user can change.
pub const KNOBS: &[Knob] = knobs! {
    "sample-profile-top-down-load" => order.top_down = switch,
        "Process callers before callees, rather than in module order";
    "use-profiled-call-graph" => order.profiled_call_graph = switch,
        "Order by the calls in the profile, rather than those in the code";
    "sort-profiled-scc-member" => order.cycles = either(CycleOrder::SpanningTree, CycleOrder::Unsorted),
        "Order the functions of a cycle by its maximum spanning tree, or not at all";

    "disable-sample-loader-inlining" => inlining.enabled = either(false, true),
        "Inline and promote nothing";
    "sample-profile-prioritized-inline" => inlining.prioritized = switch,
        "Inline the hottest calls first, rather than replay the profiled build's inlining";
    "sample-profile-inline-size" => inlining.for_size = switch,
        "Also inline cold calls that cost little";
    "sample-profile-recursive-inline" => inlining.recursive = switch,
        "Inline functions that call themselves into other functions";
    "sample-profile-use-preinliner" => inlining.follows_preinliner = switch,
        "Inline what the profile marks for inlining, whatever it costs";
    "sample-profile-hot-inline-threshold" => inlining.hot_threshold = number,
        "The cost below which a hot call is inlined";
    "sample-profile-cold-inline-threshold" => inlining.cold_threshold = number,
        "The cost below which a cold call is inlined for size";
    "sample-profile-inline-growth-limit" => inlining.growth.factor = number,
        "How many times its size a function may grow";
    "sample-profile-inline-limit-min" => inlining.growth.min = number,
        "The size in instructions that any function may reach";
    "sample-profile-inline-limit-max" => inlining.growth.max = number,
        "The size in instructions at which inlining stops";
    "sample-profile-merge-inlinee" => inlining.returns_counts = switch,
        "Give the samples of an instance that is not inlined back to its function";

    "sample-profile-icp-max-prom" => promotion.max_targets = number,
        "The most targets to promote at one indirect call";
    "sample-profile-icp-relative-hotness" => promotion.min_percent = number,
        "The percentage of an indirect call that a promoted target must have";
    "sample-profile-icp-relative-hotness-skip" => promotion.exempt_targets = number,
        "How many targets need not have that percentage";

    "inference" => counts.inference = inference,
        "How samples become counts: propagate, min-cost-flow or estimate";
    "sample-profile-use-profi" => counts.inference = either(Inference::MinCostFlow, Inference::Propagate),
        "Infer counts by min-cost flow, or else propagate them";
    "sample-profile-max-propagate-iterations" => counts.max_sweeps = number,
        "The most sweeps of propagation";
    "overwrite-existing-weights" => counts.overwrites_weights = switch,
        "Replace the weights that branches have already";
    "profile-sample-block-accurate" => counts.accurate_blocks = switch,
        "Give the calls of a block without samples a count of zero";

    "profile-summary-cutoff-hot" => hotness.hot_cutoff = per_million,
        "The share of all samples, per million, that hot code has";
    "profile-summary-cutoff-cold" => hotness.cold_cutoff = per_million,
        "The share of all samples, per million, that all but cold code has";
    "profile-summary-hot-count" => hotness.hot_count = given,
        "The least count that is hot, in place of the cutoff";
    "profile-summary-cold-count" => hotness.cold_count = given,
        "The greatest count that is cold, in place of the cutoff";
    "profile-sample-accurate" => hotness.accurate = switch,
        "Call every function without samples cold";
    "profile-accurate-for-symsinlist" => hotness.trusts_symbol_list = switch,
        "Call a function without samples cold if the profiled binary had it";
    "shrink-cold-functions" => hotness.shrinks_cold = switch,
        "Optimise such cold functions for size, as -Oz does";

    "align-hot-code" => hot_code.aligns = switch,
        "Start hot functions and their innermost loops on a cache line";
    "bind-hot-calls" => hot_code.binds_calls = switch,
        "Let an executable's hot calls into shared libraries skip the PLT";
    "inline-small-copies" => hot_code.inlines_copies = switch,
        "Copy up to 16 bytes in place, where memcpy or memmove is hot";
    "inline-small-comparisons" => hot_code.inlines_comparisons = switch,
        "Compare 4 to 16 bytes in place, where memcmp is hot";

    "split-machine-functions" => splitting.enabled = switch,
        "Move cold blocks out of their functions";
    "mfs-psi-cutoff" => splitting.cutoff = per_million,
        "With exact counts, the share per million that kept blocks have; 0 to use the threshold";
    "mfs-count-threshold" => splitting.count_threshold = number,
        "The least count at which a block is kept";
    "mfs-split-ehcode" => splitting.exception_code = switch,
        "Move all code that only exceptions reach, profile or not";
    "mfs-min-samples" => splitting.min_samples = given,
        "Split a sampled function once one of its blocks has this count, hot or not";

    "profile-isfs" => matching.is_flow_sensitive = switch,
        "Take the profile's discriminators as flow-sensitive, which the text format cannot say";
    "adopt-functions" => matching.adopts_functions = switch,
        "Also profile linked-in functions that were compiled without a profile";
    "take-renamed-instances" => matching.takes_renamed_instances = switch,
        "Give a call the instance at its site whose name no function has";
    "salvage-stale-profile" => matching.salvages_stale = switch,
        "Match the samples of a function whose code has changed";
    "salvage-unused-profile" => matching.salvages_unused = switch,
        "Match the samples of a function whose name has changed";

    "sample-profile-remove-probe" => host.removes_probes = switch,
        "Remove pseudo probes once they have served";
    "enable-ext-tsp-block-placement" => host.ext_tsp = switch,
        "Have the compiler place blocks by the ext-TSP model";
    "use-iterative-bfi-inference" => host.iterative_frequencies = switch,
        "Have the compiler refine block frequencies, which irreducible loops need";
    "inline-enable-cost-benefit-analysis" => host.inlines_by_benefit = switch,
        "Have the compiler's inliner weigh the cycles that a hot call saves against its size";
};
