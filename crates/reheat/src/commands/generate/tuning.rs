//! The flags that `generate` has in common with llvm-profgen.

use std::path::PathBuf;

use anyhow::bail;
use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, value_parser};
use reheat_binary::DebugFiles;
use reheat_generate::{AddressBase, Contexts, Options, PreInliner, Thresholds};
use reheat_loader::order::CycleOrder;
use reheat_loader::queue::Growth;

/// The flags of llvm-profgen that we lack, and what to use instead.
const REFUSED: [(&str, &str); 7] = [
    ("show-disassembly-only", "use `llvm-objdump -d`"),
    (
        "disassemble-functions",
        "use `llvm-objdump --disassemble-symbols`",
    ),
    ("show-source-locations", "use `llvm-objdump -d -l`"),
    ("show-canonical-fname", "it only changes a disassembly"),
    ("show-pseudo-probe", "it only changes a disassembly"),
    (
        "show-mmap-events",
        "leave out --binary and --output to list the recorded binaries",
    ),
    (
        "data-access-perftrace",
        "profiles of virtual tables are not generated",
    ),
];

/// The kinds of flag that LLVM's parser has.
trait LlvmFlag {
    /// `--name`, `--name=0` or `--name=false`, shown only by `--help`.
    fn switch(self, default: impl Into<Option<bool>>) -> Self;
    /// A number, shown only by `--help`.
    fn number(self, name: &'static str) -> Self;
}

impl LlvmFlag for Arg {
    fn switch(self, default: impl Into<Option<bool>>) -> Self {
        let default = default.into().map(|on| if on { "1" } else { "0" });
        let switch = self
            .action(ArgAction::Set)
            .value_parser(BoolishValueParser::new())
            .required(false);
        let switch = switch
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("1");
        switch
            .default_value(default)
            .hide_possible_values(true)
            .number("0|1")
    }

    fn number(self, name: &'static str) -> Self {
        self.value_name(name).hide_short_help(true)
    }
}

fn parts_per_million() -> clap::builder::RangedI64ValueParser<u32> {
    value_parser!(u32).range(0..=1_000_000)
}

#[derive(clap::Args)]
pub struct Tuning {
    /// The file with the debug info of a stripped binary [default: found by build id or debug link]
    #[arg(long, value_name = "FILE")]
    debug_binary: Option<PathBuf>,
    /// The package of split DWARF [default: BINARY.dwp]
    #[arg(long, value_name = "FILE")]
    dwp: Option<PathBuf>,
    /// Use only the samples of this process
    #[arg(long)]
    pid: Option<u32>,

    /// Take the binary for the Linux kernel, whatever addresses it is linked for
    #[arg(long, switch = false)]
    kernel: bool,
    /// Make a profile without calling contexts, even if the samples have stacks
    ///
    /// This is the default for a profile by lines, unless a flag about contexts, thresholds or
    /// the pre-inliner is given.
    #[arg(long, switch = None)]
    ignore_stack_samples: Option<bool>,
    /// Make a profile by lines, even if the binary has pseudo probes
    #[arg(long, switch = false)]
    use_dwarf_correlation: bool,
    /// With probes, take functions that have no debug info from the symbol table
    #[arg(long, switch = true)]
    load_function_from_symbol: bool,
    /// Store the MD5 of each name
    #[arg(long, switch = false)]
    pub use_md5: bool,
    /// Add the names of all functions, so that unsampled ones count as cold
    #[arg(long, switch = false)]
    populate_profile_symbol_list: bool,
    /// List unsampled functions, with counts of zero
    #[arg(long, switch = false)]
    fill_zero_for_all_funcs: bool,
    /// Make each total the sum of its lines
    #[arg(long, switch = false)]
    update_total_samples: bool,
    /// Drop cold functions and contexts
    #[arg(long, switch = false)]
    trim_cold_profile: bool,
    /// Write counts of addresses, not a profile
    #[arg(long, switch = false)]
    pub skip_symbolization: bool,
    /// Count those addresses from the first executable segment
    #[arg(long, switch = true)]
    use_offset: bool,
    /// Count them from the first segment of any kind
    #[arg(long, switch = false)]
    use_first_loadable_segment_as_base: bool,

    /// The summary always has what these two ask for.
    #[arg(long, switch = false, hide = true)]
    show_density: bool,
    #[arg(long, switch = false, hide = true)]
    show_detailed_warning: bool,

    #[command(flatten)]
    refused: Refused,
    #[command(flatten, next_help_heading = "Hot and cold")]
    thresholds: Option<ThresholdFlags>,
    #[command(flatten, next_help_heading = "Calling contexts (-1 is no limit)")]
    contexts: Option<ContextFlags>,
    #[command(flatten, next_help_heading = "Pre-inliner (sizes are in bytes)")]
    pre_inliner: Option<PreInlinerFlags>,
}

impl Tuning {
    pub fn options(&self) -> anyhow::Result<Options> {
        if let Some((flag, advice)) = self.refused.0 {
            bail!("--{flag} is a flag of llvm-profgen that reheat does not have\nhelp: {advice}");
        }
        let tunes_contexts =
            self.contexts.is_some() || self.pre_inliner.is_some() || self.thresholds.is_some();
        let wants_contexts = (tunes_contexts || self.skip_symbolization).then_some(true);
        let mut contexts = self
            .contexts
            .as_ref()
            .map(ContextFlags::options)
            .unwrap_or_default();
        if let Some(flags) = &self.pre_inliner {
            contexts.pre_inliner = flags.options();
        }
        Ok(Options {
            debug_files: DebugFiles {
                debug_binary: self.debug_binary.clone(),
                dwp: self.dwp.clone(),
            },
            pid: self.pid,
            kernel: self.kernel,
            use_probes: !self.use_dwarf_correlation,
            use_stacks: self
                .ignore_stack_samples
                .map(|ignore| !ignore)
                .or(wants_contexts),
            use_symbols: self.load_function_from_symbol,
            fill_all_with_zero: self.fill_zero_for_all_funcs,
            sum_lines_for_totals: self.update_total_samples,
            trim_cold: self.trim_cold_profile,
            list_symbols: self.populate_profile_symbol_list,
            thresholds: self
                .thresholds
                .as_ref()
                .map(ThresholdFlags::options)
                .unwrap_or_default(),
            contexts,
            progress: None,
        })
    }

    pub fn address_base(&self) -> AddressBase {
        match (self.use_offset, self.use_first_loadable_segment_as_base) {
            (false, _) => AddressBase::Zero,
            (true, true) => AddressBase::FirstSegment,
            (true, false) => AddressBase::Code,
        }
    }
}

#[derive(clap::Args)]
struct ThresholdFlags {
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
    fn options(&self) -> Thresholds {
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
struct ContextFlags {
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
    /// Write contexts as nested functions
    #[arg(long, switch = true)]
    gen_cs_nested_profile: bool,
    /// Also add nested contexts to their top-level functions
    #[arg(long, switch = Contexts::default().duplicate_into_base)]
    generate_merged_base_profiles: bool,
}

impl ContextFlags {
    fn options(&self) -> Contexts {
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
            nest: self.gen_cs_nested_profile,
            duplicate_into_base: self.generate_merged_base_profiles,
            ..Contexts::default()
        }
    }
}

#[derive(clap::Args)]
struct PreInlinerFlags {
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
    fn options(&self) -> Option<PreInliner> {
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

/// The first of [`REFUSED`] that was given.
struct Refused(Option<(&'static str, &'static str)>);

impl clap::FromArgMatches for Refused {
    fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(
            REFUSED
                .into_iter()
                .find(|(flag, _)| matches.contains_id(flag)),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|found| *self = found)
    }
}

impl clap::Args for Refused {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(REFUSED.map(|(flag, _)| Arg::new(flag).long(flag).num_args(0..=1).hide(true)))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}
