//! What `merge` changes on the way: names, layout, and which functions stay.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use regex::Regex;
use reheat_profile::{ColdContexts, Function, Profile, Spelling, Summary, SymbolList, guid};
use rustc_hash::FxHashMap;

use crate::input::read_list;

#[derive(clap::Args)]
#[command(next_help_heading = "Editing")]
pub struct Edit {
    /// Keep only the functions or contexts whose mangled name matches
    #[arg(long, value_name = "REGEX")]
    function: Option<String>,

    /// Drop the functions or contexts whose mangled name matches
    #[arg(long, value_name = "REGEX")]
    no_function: Option<String>,

    /// Rename functions by a file of `OLD NEW` lines
    #[arg(short, long, value_name = "FILE")]
    remapping_file: Option<PathBuf>,

    /// Change how callees are stored
    #[arg(long, visible_alias = "layout", value_enum, value_name = "LAYOUT")]
    convert_sample_profile_layout: Option<Layout>,

    /// When nesting, also add each inlined context to the top-level function
    #[arg(long)]
    generate_merged_base_profiles: bool,

    /// Cut cold contexts down to their innermost frames, and add them up
    #[arg(long)]
    sample_merge_cold_context: bool,

    /// How many frames a merged cold context keeps
    #[arg(long, default_value = "1", value_name = "N")]
    sample_frame_depth_for_cold_context: usize,

    /// Drop cold contexts
    #[arg(long)]
    sample_trim_cold_context: bool,

    /// A context is cold if its total is below this [default: from the summary]
    #[arg(long, value_name = "COUNT")]
    profile_summary_cold_count: Option<u64>,

    /// Take that count from the hottest lines that cover this many samples per million
    #[arg(long, default_value_t = Summary::COLD, value_name = "PPM")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(Summary::COLD)))]
    profile_summary_cutoff_cold: u32,

    /// Add the names in a file, one on each line, to the list of the program's functions
    #[arg(long, value_name = "FILE")]
    prof_sym_list: Option<PathBuf>,

    /// Drop the symbol lists of the inputs
    #[arg(long)]
    drop_profile_symbol_list: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Layout {
    /// Inline each context into its caller
    Nest,
    /// One record for each function, without contexts or inlined callees
    Flat,
}

/// The options, with the files and patterns that they name already checked.
pub struct Editor<'a> {
    options: &'a Edit,
    keep: Option<Filter>,
    drop: Option<Filter>,
    new_names: FxHashMap<String, String>,
    symbols: SymbolList,
}

impl Edit {
    pub fn prepare(&self) -> anyhow::Result<Editor<'_>> {
        let symbols = self.prof_sym_list.as_deref().map(read_list).transpose()?;
        let new_names = self
            .remapping_file
            .as_deref()
            .map(read_remapping)
            .transpose()?;
        Ok(Editor {
            options: self,
            keep: self.function.as_deref().map(Filter::new).transpose()?,
            drop: self.no_function.as_deref().map(Filter::new).transpose()?,
            new_names: new_names.unwrap_or_default(),
            symbols: symbols
                .iter()
                .flatten()
                .map(|(_, name)| name.as_str())
                .collect(),
        })
    }
}

impl Editor<'_> {
    pub fn before_merging(&self, profile: &mut Profile) {
        if self.options.drop_profile_symbol_list {
            profile.set_symbols(SymbolList::default());
        }
        if self.new_names.is_empty() {
            return;
        }
        let hashed = self.new_names.iter().filter(|_| profile.names().has_md5());
        let hashed: FxHashMap<u64, u64> = hashed.map(|(old, new)| (guid(old), guid(new))).collect();
        profile.rename(|spelling| match spelling {
            Spelling::Text(old) => self.new_names.get(old).map(|new| Spelling::Text(new)),
            Spelling::Md5(old) => hashed.get(&old).copied().map(Spelling::Md5),
        });
    }

    pub fn after_merging(self, profile: &mut Profile) -> anyhow::Result<()> {
        self.trim(profile);
        ensure!(
            !profile.is_empty(),
            "every context is cold, so nothing was written\nhelp: lower --profile-summary-cold-count"
        );
        match self.options.convert_sample_profile_layout {
            Some(Layout::Nest) => profile.nest(self.options.generate_merged_base_profiles),
            Some(Layout::Flat) => profile.flatten(),
            None => {}
        }
        if self.keep.is_some() || self.drop.is_some() {
            profile.retain(|profile, function| {
                let matches = |filter: &Filter| filter.matches(profile, function);
                self.keep.as_ref().is_none_or(matches) && !self.drop.as_ref().is_some_and(matches)
            });
            ensure!(
                !profile.is_empty(),
                "no function passes the filters, so nothing was written\n\
                 help: filters match mangled names, which `reheat show --json` lists"
            );
        }
        if !self.symbols.is_empty() {
            let mut symbols = self.symbols;
            symbols.merge(profile.symbols().clone());
            profile.set_symbols(symbols);
        }
        Ok(())
    }

    fn trim(&self, profile: &mut Profile) {
        let options = self.options;
        let (merge, trim) = (
            options.sample_merge_cold_context,
            options.sample_trim_cold_context,
        );
        if !merge && !trim {
            return;
        }
        if !profile.flavour().contexts {
            return eprintln!("warning: the profile has no contexts to merge or trim");
        }
        let threshold = options.profile_summary_cold_count.unwrap_or_else(|| {
            let entry = Summary::of(profile).at(options.profile_summary_cutoff_cold);
            entry.map_or(0, |entry| entry.min_count)
        });
        profile.trim_cold_contexts(ColdContexts {
            threshold,
            merge_to_depth: merge.then_some(options.sample_frame_depth_for_cold_context),
            trim,
            only_base: false,
        });
    }
}

struct Filter {
    pattern: Regex,
    /// An MD5 name matches only a pattern that is the whole name.
    guid: u64,
}

impl Filter {
    fn new(text: &str) -> anyhow::Result<Self> {
        // No pattern starts with `?`, but the names of Microsoft's C++ do.
        let pattern = if text.starts_with('?') {
            &regex::escape(text)
        } else {
            text
        };
        Ok(Self {
            pattern: Regex::new(pattern)
                .with_context(|| format!("bad function filter {text:?}"))?,
            guid: guid(text),
        })
    }

    fn matches(&self, profile: &Profile, function: Function) -> bool {
        profile.names().spelling(function.name()) == Spelling::Md5(self.guid)
            || self.pattern.is_match(&profile.label(function).to_string())
    }
}

fn read_remapping(path: &Path) -> anyhow::Result<FxHashMap<String, String>> {
    let mut new_names = FxHashMap::default();
    for (line, text) in read_list(path)? {
        let [old, new] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            bail!(
                "{}:{line}: expected `OLD_SYMBOL NEW_SYMBOL`, found {text:?}",
                path.display()
            );
        };
        new_names.entry(old.to_owned()).or_insert(new.to_owned());
    }
    Ok(new_names)
}
