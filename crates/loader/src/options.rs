//! Every setting of the loader and the splitter, and the two presets.

use reheat_profile::{Flavour, Summary};

use crate::Policy;
use crate::order::CycleOrder;
use crate::queue::Growth;

/// What the loader and the splitter should do. [`crate::KNOBS`] describes each setting.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Options {
    pub order: OrderOptions,
    pub inlining: InlineOptions,
    pub promotion: PromotionOptions,
    pub counts: CountOptions,
    pub hotness: HotnessOptions,
    pub hot_code: HotCodeOptions,
    pub splitting: SplitOptions,
    pub matching: MatchOptions,
    pub host: HostOptions,
}

/// The order in which functions are processed.
#[derive(Clone, Debug)]
pub struct OrderOptions {
    pub top_down: bool,
    pub profiled_call_graph: bool,
    pub cycles: CycleOrder,
}

/// Which calls are inlined.
#[derive(Clone, Debug)]
pub struct InlineOptions {
    pub enabled: bool,
    pub prioritized: bool,
    pub for_size: bool,
    pub recursive: bool,
    pub follows_preinliner: bool,
    pub hot_threshold: i32,
    pub cold_threshold: i32,
    pub growth: Growth,
    pub returns_counts: bool,
}

/// Which targets of indirect calls are promoted.
#[derive(Clone, Debug)]
pub struct PromotionOptions {
    pub max_targets: usize,
    pub min_percent: u64,
    pub exempt_targets: usize,
}

/// How samples become the counts of blocks and edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inference {
    /// LLVM's propagation of known weights.
    Propagate,
    /// The cheapest flow under LLVM's costs.
    MinCostFlow,
    /// The likeliest flow, given how far each count can be trusted.
    Estimate,
}

/// Block and edge counts, and what is written of them.
#[derive(Clone, Debug)]
pub struct CountOptions {
    pub inference: Inference,
    pub max_sweeps: u32,
    pub overwrites_weights: bool,
    pub accurate_blocks: bool,
}

/// What counts as hot or cold.
#[derive(Clone, Debug)]
pub struct HotnessOptions {
    pub hot_cutoff: u32,
    pub cold_cutoff: u32,
    pub hot_count: Option<u64>,
    pub cold_count: Option<u64>,
    pub accurate: bool,
    pub trusts_symbol_list: bool,
    pub shrinks_cold: bool,
}

/// How hot code is favoured. See [`crate::hot_code::Thresholds`].
#[derive(Clone, Debug, Default)]
pub struct HotCodeOptions {
    pub aligns: bool,
    pub binds_calls: bool,
    pub inlines_copies: bool,
    pub inlines_comparisons: bool,
}

/// Which blocks leave their function.
#[derive(Clone, Debug)]
pub struct SplitOptions {
    pub enabled: bool,
    pub cutoff: u32,
    pub count_threshold: u64,
    pub exception_code: bool,
    pub min_samples: Option<u64>,
}

/// How the profile's names and places are paired with the module's.
#[derive(Clone, Debug)]
pub struct MatchOptions {
    /// Whether a name ends at its first dot, where the function names no suffix policy.
    pub cuts_at_first_dot: bool,
    pub is_flow_sensitive: bool,
    pub adopts_functions: bool,
    pub takes_renamed_instances: bool,
    pub salvages_stale: bool,
    pub salvages_unused: bool,
}

/// What the rest of the compiler should do.
#[derive(Clone, Debug)]
pub struct HostOptions {
    pub removes_probes: bool,
    pub ext_tsp: bool,
    pub iterative_frequencies: bool,
    pub inlines_by_benefit: bool,
}

impl Options {
    /// The preset of a policy, for one flavour of profile.
    pub fn preset(policy: Policy, flavour: Flavour) -> Self {
        let llvm = Self::llvm(flavour);
        match policy {
            Policy::Llvm => llvm,
            Policy::Tuned => llvm.tuned(),
        }
    }

    /// The defaults of `opt`, which trusts profiles with contexts or probes further.
    fn llvm(flavour: Flavour) -> Self {
        let is_precise = flavour.contexts || flavour.probes || flavour.pre_inlined;
        // Without contexts, the nesting of the profile already bounds inlining.
        let growth = if is_precise && !flavour.contexts {
            Growth::UNLIMITED
        } else {
            Growth::LLVM
        };
        Self {
            order: OrderOptions {
                top_down: true,
                profiled_call_graph: true,
                cycles: CycleOrder::SpanningTree,
            },
            inlining: InlineOptions {
                enabled: true,
                prioritized: is_precise,
                for_size: is_precise,
                recursive: is_precise,
                follows_preinliner: flavour.pre_inlined,
                hot_threshold: 3000,
                cold_threshold: 45,
                growth,
                returns_counts: true,
            },
            promotion: PromotionOptions {
                max_targets: 3,
                min_percent: 25,
                exempt_targets: 1,
            },
            counts: CountOptions {
                inference: if is_precise {
                    Inference::MinCostFlow
                } else {
                    Inference::Propagate
                },
                max_sweeps: reheat_flow::MAX_SWEEPS,
                overwrites_weights: false,
                accurate_blocks: false,
            },
            hotness: HotnessOptions {
                hot_cutoff: Summary::HOT,
                cold_cutoff: Summary::COLD,
                hot_count: None,
                cold_count: None,
                accurate: false,
                trusts_symbol_list: true,
                shrinks_cold: false,
            },
            hot_code: HotCodeOptions::default(),
            splitting: SplitOptions {
                enabled: true,
                cutoff: 999_950,
                count_threshold: 1,
                exception_code: false,
                min_samples: None,
            },
            matching: MatchOptions {
                cuts_at_first_dot: true,
                is_flow_sensitive: flavour.flow_sensitive,
                adopts_functions: false,
                takes_renamed_instances: false,
                salvages_stale: flavour.probes,
                salvages_unused: flavour.probes,
            },
            host: HostOptions {
                removes_probes: false,
                ext_tsp: is_precise,
                iterative_frequencies: is_precise,
                inlines_by_benefit: false,
            },
        }
    }

    fn tuned(mut self) -> Self {
        self.order.cycles = CycleOrder::LeastBackward;
        self.counts.inference = Inference::Estimate;
        self.hotness.shrinks_cold = true;
        self.hot_code = HotCodeOptions {
            aligns: true,
            binds_calls: true,
            inlines_copies: true,
            inlines_comparisons: true,
        };
        self.splitting.min_samples = Some(10);
        self.matching = MatchOptions {
            // Rust's legacy symbols are full of dots.
            cuts_at_first_dot: false,
            adopts_functions: true,
            takes_renamed_instances: true,
            salvages_stale: true,
            salvages_unused: true,
            ..self.matching
        };
        self.host.ext_tsp = true;
        self.host.inlines_by_benefit = true;
        self
    }
}
