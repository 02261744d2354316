//! The flags that `generate` has in common with llvm-profgen.

use std::path::PathBuf;

use anyhow::bail;
use reheat_binary::DebugFiles;
use reheat_generate::{AddressBase, Options, SymbolSource};

use super::context_flags::{ContextFlags, PreInlinerFlags, ThresholdFlags};
use super::llvm_flags::{LlvmFlag, Refused};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Policy {
    /// Plain contexts with probes, none with lines, and a symbol list
    Tuned,
    /// Pre-inlined, nested contexts whenever there are stacks, as llvm-profgen writes them
    Llvm,
}

#[derive(clap::Args)]
pub struct Tuning {
    /// Whose defaults to use [default: tuned, or llvm if a flag about contexts or thresholds is given]
    #[arg(long)]
    policy: Option<Policy>,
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
    /// Make a profile without calling contexts, even if the samples have stacks [default: by --policy]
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
    /// Add the names of all functions, so that unsampled ones count as cold [default: by --policy]
    #[arg(long, switch = None)]
    populate_profile_symbol_list: Option<bool>,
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
        let implied = if tunes_contexts || self.skip_symbolization {
            Policy::Llvm
        } else {
            Policy::Tuned
        };
        let defaults = match self.policy.unwrap_or(implied) {
            Policy::Tuned => Options::default(),
            Policy::Llvm => Options::llvm(),
        };
        let mut contexts = self
            .contexts
            .as_ref()
            .map_or(defaults.contexts, |flags| flags.options(defaults.contexts));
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
                .or(defaults.use_stacks),
            use_symbols: self.load_function_from_symbol,
            fill_all_with_zero: self.fill_zero_for_all_funcs,
            sum_lines_for_totals: self.update_total_samples,
            trim_cold: self.trim_cold_profile,
            symbol_list: match self.populate_profile_symbol_list {
                Some(wanted) => wanted.then_some(SymbolSource::DebugInfo),
                None => defaults.symbol_list,
            },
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
