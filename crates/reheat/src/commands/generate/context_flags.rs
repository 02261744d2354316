//! The flags about thresholds, calling contexts and the pre-inliner.

use clap::value_parser;
use reheat_generate::{Contexts, PreInliner, Thresholds};
use reheat_loader::order::CycleOrder;
use reheat_loader::queue::Growth;

use super::llvm_flags::LlvmFlag;

fn parts_per_million() -> clap::builder::RangedI64ValueParser<u32> {
    value_parser!(u32).range(0..=1_000_000)
}

#[derive(clap::Args)]
pub struct ThresholdFlags {
    /// The share of samples that is hot
    #[arg(long, number = "PPM", value_parser = parts_per_million(), default_value_t = Thresholds::default().hot_share)]
    profile_summary_cutoff_hot: u32,
    /// The share of samples that is not cold
    #[arg(long, number = "PPM", value_parser = parts_per_million(), default_value_t = Thresholds::default().cold_share)]
    profile_summary_cutoff_cold: u32,
    /// The count from which a line is hot
    #[arg(long, number = "N")]
    profile_summary_hot_count: Option<u64>,
    /// The count up to which a line is cold
    #[arg(long, number = "N")]
    profile_summary_cold_count: Option<u64>,
    /// The share of samples whose functions decide the density
    #[arg(long, number = "PPM", value_parser = parts_per_million(), default_value_t = Thresholds::default().density_share)]
    profile_density_cutoff_hot: u32,
    /// The density below which to advise a longer recording
    #[arg(long, number = "N", default_value_t = Thresholds::default().enough_density)]
    profile_density_threshold: f64,
}

impl ThresholdFlags {
    pub fn options(&self) -> Thresholds {
        Thresholds {
            hot_share: self.profile_summary_cutoff_hot,
            cold_share: self.profile_summary_cutoff_cold,
            hot_count: self.profile_summary_hot_count,
            cold_count: self.profile_summary_cold_count,
            density_share: self.profile_density_cutoff_hot,
            enough_density: self.profile_density_threshold,
        }
    }
}

fn limit(text: &str) -> Result<usize, std::num::ParseIntError> {
    if text == "-1" {
        Ok(usize::MAX)
    } else {
        text.parse()
    }
}

#[derive(clap::Args)]
pub struct ContextFlags {
    /// The longest cycle of recursive calls to keep only once
    #[arg(long, number = "N", value_parser = limit, default_value = "-1")]
    compress_recursion: usize,
    /// How many callers to keep, inlined ones included
    #[arg(long, number = "N", value_parser = limit, default_value = "-1")]
    csprof_max_context_depth: usize,
    /// With probes, how many callers to keep that were not inlined
    #[arg(long, number = "N", value_parser = limit, default_value = "-1")]
    csprof_max_unsymbolized_context_depth: usize,
    /// With probes, put back the frames that tail calls removed
    #[arg(long, switch = true)]
    infer_missing_frames: bool,
    /// How many of them in a row
    #[arg(long, number = "N", value_parser = limit, default_value = "-1")]
    max_search_depth: usize,
    /// Cut cold contexts short [default: only without the pre-inliner]
    #[arg(long, switch = None)]
    csprof_merge_cold_context: Option<bool>,
    /// How many frames a cold context keeps
    #[arg(long, number = "N", default_value_t = Contexts::default().cold_depth)]
    csprof_max_cold_context_depth: usize,
    /// Write contexts as nested functions [default: by --policy]
    #[arg(long, switch = None)]
    gen_cs_nested_profile: Option<bool>,
    /// Also add nested contexts to their top-level functions
    #[arg(long, switch = Contexts::default().duplicate_into_base)]
    generate_merged_base_profiles: bool,
}

impl ContextFlags {
    pub fn options(&self, defaults: Contexts) -> Contexts {
        Contexts {
            longest_cycle: self.compress_recursion,
            depth: self.csprof_max_context_depth,
            stack_depth: self.csprof_max_unsymbolized_context_depth,
            tail_call_depth: if self.infer_missing_frames {
                self.max_search_depth
            } else {
                0
            },
            merge_cold: self.csprof_merge_cold_context,
            cold_depth: self.csprof_max_cold_context_depth,
            nest: self.gen_cs_nested_profile.unwrap_or(defaults.nest),
            duplicate_into_base: self.generate_merged_base_profiles,
            ..defaults
        }
    }
}

#[derive(clap::Args)]
pub struct PreInlinerFlags {
    /// Decide for the whole program what to inline, and keep only those contexts
    #[arg(long, switch = true)]
    csspgo_preinliner: bool,
    /// Measure callees in the binary, not by their sampled lines
    #[arg(long, switch = true)]
    use_context_cost_for_preinliner: bool,
    /// Inline exactly what the recorded binary had inlined
    #[arg(long, switch = false)]
    csspgo_replay_preinline: bool,
    /// Order recursive functions by the weight of their calls
    #[arg(long, switch = true)]
    sort_profiled_scc_member: bool,
    /// A hundredth of the size below which the hottest calls are inlined
    #[arg(long, number = "N", default_value_t = PreInliner::default().hot_size)]
    sample_profile_hot_inline_threshold: u64,
    /// The size below which cold calls are inlined
    #[arg(long, number = "N", default_value_t = PreInliner::default().cold_size)]
    sample_profile_cold_inline_threshold: u64,
    /// How many times larger a callee may be that was inlined before
    #[arg(long, number = "N", default_value_t = PreInliner::default().inlined_before_factor)]
    csspgo_preinliner_multiplier_for_previous_inlining: u64,
    /// How many times larger a function may grow
    #[arg(long, number = "N", default_value_t = PreInliner::default().growth.factor)]
    sample_profile_inline_growth_limit: u64,
    /// The size that any function may grow to
    #[arg(long, number = "N", default_value_t = PreInliner::default().growth.min)]
    sample_profile_inline_limit_min: u64,
    /// The size that no function may grow past
    #[arg(long, number = "N", default_value_t = PreInliner::default().growth.max)]
    sample_profile_inline_limit_max: u64,
}

impl PreInlinerFlags {
    pub fn options(&self) -> Option<PreInliner> {
        self.csspgo_preinliner.then_some(PreInliner {
            hot_size: self.sample_profile_hot_inline_threshold,
            cold_size: self.sample_profile_cold_inline_threshold,
            inlined_before_factor: self.csspgo_preinliner_multiplier_for_previous_inlining,
            growth: Growth {
                factor: self.sample_profile_inline_growth_limit,
                min: self.sample_profile_inline_limit_min,
                max: self.sample_profile_inline_limit_max,
            },
            cycle_order: if self.sort_profiled_scc_member {
                CycleOrder::SpanningTree
            } else {
                CycleOrder::Unsorted
            },
            sizes_from_binary: self.use_context_cost_for_preinliner,
            replay: self.csspgo_replay_preinline,
        })
    }
}
