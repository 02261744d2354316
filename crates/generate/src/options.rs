//! What can be chosen.

use reheat_binary::{Binary, DebugFiles};
use reheat_loader::order::CycleOrder;
use reheat_loader::queue::Growth;
use reheat_profile::Summary;

use crate::recursion::Shortening;

/// Called with the number of further bytes of the recordings that have been read.
pub type Progress = Box<dyn Fn(u64) + Send + Sync>;

/// How to generate a profile.
pub struct Options {
    /// Where the debug info is, if not in a usual place.
    pub debug_files: DebugFiles,
    /// Keeps to the samples of one process.
    pub pid: Option<u32>,
    /// Takes the binary for the kernel, whatever addresses it is linked for.
    pub kernel: bool,
    /// Uses pseudo probes if the binary has them.
    pub use_probes: bool,
    /// Uses call stacks if the samples have them. By default only together with probes: contexts
    /// by line have no zeros for cold code, and count some calls twice.
    pub use_stacks: Option<bool>,
    /// With probes, takes functions that have no debug info from the symbol table.
    pub use_symbols: bool,
    /// Lists unsampled functions too, with counts of zero.
    pub fill_all_with_zero: bool,
    /// Makes each total the sum of its lines, and not of its instructions' bytes.
    pub sum_lines_for_totals: bool,
    /// Drops cold functions and contexts.
    pub trim_cold: bool,
    /// Where to take the names of all functions from, with which a compiler tells the unsampled
    /// ones from new ones.
    pub symbol_list: Option<SymbolSource>,
    /// What counts as hot and cold.
    pub thresholds: Thresholds,
    /// What to do with calling contexts.
    pub contexts: Contexts,
    /// Told how reading gets on.
    pub progress: Option<Progress>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            debug_files: DebugFiles::default(),
            pid: None,
            kernel: false,
            use_probes: true,
            use_stacks: None,
            use_symbols: true,
            fill_all_with_zero: false,
            sum_lines_for_totals: false,
            trim_cold: false,
            symbol_list: Some(SymbolSource::SymbolTable),
            thresholds: Thresholds::default(),
            contexts: Contexts::default(),
            progress: None,
        }
    }
}

impl Options {
    /// The defaults of llvm-profgen.
    pub fn llvm() -> Self {
        Self {
            use_stacks: Some(true),
            symbol_list: None,
            contexts: Contexts::llvm(),
            ..Self::default()
        }
    }

    pub(crate) fn probes_in(&self, binary: &Binary) -> bool {
        self.use_probes && binary.probe_sections().is_some()
    }

    pub(crate) fn symbols_in(&self, binary: &Binary) -> bool {
        self.use_symbols && self.probes_in(binary)
    }
}

/// Where the names of all functions come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolSource {
    /// Quick. Not used with timer samples, which are too sparse to show that a function is cold.
    SymbolTable,
    /// As in llvm-profgen, by a pass over all debug info.
    DebugInfo,
}

/// What counts as hot and cold. Shares are in parts per million of all samples.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// The hottest lines that make up this share are hot.
    pub hot_share: u32,
    /// Lines beyond this share are cold.
    pub cold_share: u32,
    /// Overrides `hot_share` with a count.
    pub hot_count: Option<u64>,
    /// Overrides `cold_share` with a count.
    pub cold_count: Option<u64>,
    /// The density of the profile is that of the functions that make up this share.
    pub density_share: u32,
    /// The density at which a longer recording stops helping.
    pub enough_density: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            hot_share: Summary::HOT,
            cold_share: Summary::COLD,
            hot_count: None,
            cold_count: None,
            density_share: Summary::HOT,
            enough_density: 50.0,
        }
    }
}

impl Thresholds {
    pub(crate) fn hot(&self, summary: &Summary) -> u64 {
        self.hot_count
            .unwrap_or_else(|| count_at(summary, self.hot_share))
    }

    pub(crate) fn cold(&self, summary: &Summary) -> u64 {
        self.cold_count
            .unwrap_or_else(|| count_at(summary, self.cold_share))
    }
}

pub(crate) fn count_at(summary: &Summary, share: u32) -> u64 {
    summary.at(share).map_or(0, |cutoff| cutoff.min_count)
}

/// What to do with calling contexts. `usize::MAX` stands for no limit.
#[derive(Clone, Copy, Debug)]
pub struct Contexts {
    /// The longest cycle of recursive calls that is kept only once.
    pub longest_cycle: usize,
    /// How many callers a context keeps, inlined ones included.
    pub depth: usize,
    /// How many callers a context keeps, not counting inlined ones. Only with probes.
    pub stack_depth: usize,
    /// How many frames in a row may be put back that tail calls removed. Only with probes.
    pub tail_call_depth: usize,
    /// Decides for the whole program what to inline, and keeps only those contexts.
    pub pre_inliner: Option<PreInliner>,
    /// Cuts cold contexts short. By default only if there is no pre-inliner.
    pub merge_cold: Option<bool>,
    /// How many frames a cold context keeps, itself included.
    pub cold_depth: usize,
    /// Writes each context as if it were inlined into its caller.
    pub nest: bool,
    /// Also adds nested contexts to their top-level functions.
    pub duplicate_into_base: bool,
}

impl Default for Contexts {
    fn default() -> Self {
        Self {
            longest_cycle: usize::MAX,
            depth: usize::MAX,
            stack_depth: usize::MAX,
            tail_call_depth: usize::MAX,
            pre_inliner: None,
            merge_cold: None,
            cold_depth: 1,
            nest: false,
            duplicate_into_base: false,
        }
    }
}

impl Contexts {
    /// Pre-inlined and nested, which suits link-time optimisation of the whole program. Without
    /// it, the samples of a callee are lost if it is nested under a caller from another file.
    pub fn llvm() -> Self {
        Self {
            pre_inliner: Some(PreInliner::default()),
            nest: true,
            ..Self::default()
        }
    }

    pub(crate) fn shortening(&self) -> Shortening {
        Shortening {
            longest_cycle: self.longest_cycle,
            depth: self.depth,
        }
    }

    pub(crate) fn stack_shortening(&self) -> Shortening {
        Shortening {
            longest_cycle: self.longest_cycle,
            depth: self.depth.min(self.stack_depth),
        }
    }
}

/// How the pre-inliner decides. Sizes are in bytes of machine code.
#[derive(Clone, Copy, Debug)]
pub struct PreInliner {
    /// A hundredth of the size below which the very hottest calls are inlined.
    pub hot_size: u64,
    /// The size below which cold calls are inlined.
    pub cold_size: u64,
    /// How many times larger a callee may be that the recorded binary had inlined.
    pub inlined_before_factor: u64,
    /// How large inlining may make a function.
    pub growth: Growth,
    /// The order of mutually recursive functions.
    pub cycle_order: CycleOrder,
    /// Measures callees in the binary, and not by their number of sampled lines.
    pub sizes_from_binary: bool,
    /// Inlines exactly what the recorded binary had inlined.
    pub replay: bool,
}

impl Default for PreInliner {
    fn default() -> Self {
        Self {
            hot_size: 1500,
            cold_size: 0,
            inlined_before_factor: 100,
            growth: Growth {
                max: 50_000,
                ..Growth::LLVM
            },
            cycle_order: CycleOrder::SpanningTree,
            sizes_from_binary: true,
            replay: false,
        }
    }
}
