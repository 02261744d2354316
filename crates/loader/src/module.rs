//! The loader's run over one module.

use reheat_profile::{Header, Name, Profile, ReadError, SuffixPolicy, canonical_name};
use rustc_hash::FxHashMap;

use crate::compiler::{Addressing, Compiler, FunctionId, Mark, Phase, SubprogramId};
use crate::hotness::Hotness;
use crate::journal::{Event, Journal, Outcome};
use crate::open::OpenFunction;
use crate::samples::Samples;
use crate::symbols::Symbols;
use crate::{KnobError, Options, Settings, schedule};

/// Why a module got no profile.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The profile is damaged, or is none.
    #[error(transparent)]
    Profile(#[from] ReadError),
    /// The settings are wrong.
    #[error(transparent)]
    Settings(#[from] KnobError),
}

/// Applies the profile in `bytes` to the compiler's module. Returns what was decided, if
/// [`Settings::log`] is set.
pub fn load(
    compiler: &mut dyn Compiler,
    bytes: &[u8],
    settings: &Settings,
    phase: Phase,
) -> Result<Vec<Event>, LoadError> {
    let mut header = reheat_profile::identify(bytes)?;
    let options = settings.options(header.flavour)?;
    header.flavour.flow_sensitive = options.matching.is_flow_sensitive;
    let journal = Journal::new(settings.log.is_some(), compiler.wants_remarks());
    let mut loader = Loader::new(compiler, bytes, header, options, phase, journal)?;
    loader.run();
    Ok(loader.journal.finish(loader.profile.names()))
}

/// What lasts from one function to the next.
pub(crate) struct Loader<'a> {
    pub compiler: &'a mut dyn Compiler,
    pub options: Options,
    pub phase: Phase,
    pub header: Header,
    /// The source of names and of the symbol list. Its counts are not kept up; `samples` are.
    pub profile: Profile,
    pub samples: Samples,
    pub symbols: Symbols,
    pub hotness: Hotness,
    pub journal: Journal,
    /// The checksum of each function with probes, by GUID.
    pub checksums: FxHashMap<u64, u64>,
    /// Entries of instances that stayed calls, where their samples are not returned.
    pub unreturned_entries: Vec<(FunctionId, u64)>,
    pub subprogram_names: FxHashMap<SubprogramId, Option<Name>>,
}

impl Loader<'_> {
    fn run(&mut self) {
        let order = schedule::callers_first(self);
        let lacks_probes = self.addressing() == Addressing::Probes && self.checksums.is_empty();
        if lacks_probes {
            if !order.is_empty() && !self.phase.is_post_link() {
                self.compiler.warn(
                    &"the profile counts pseudo probes, and this code has none; compile it with \
                      `reheat flags --profile`, or with -fpseudo-probe-for-profiling",
                );
            }
            return;
        }

        for function in order {
            self.compiler.open(function, self.addressing());
            let outcome = self.process(function);
            let name = &self.symbols[function].function.name;
            self.journal.function(self.compiler, name, outcome);
        }
        for (function, entries) in std::mem::take(&mut self.unreturned_entries) {
            self.compiler.add_entries(function, entries);
        }
        self.prepare_later_passes();
    }

    fn process(&mut self, function: FunctionId) -> Outcome {
        let is_known_cold = self.is_cold_without_samples(function);
        let symbol = &self.symbols[function];
        if is_known_cold && !symbol.function.has_entry_count {
            self.compiler.set_entry_count(function, 0, &[]);
        }
        let Some(outline) = self.samples.outline(symbol.name) else {
            if !is_known_cold {
                return Outcome::Unsampled;
            }
            // One with counts from before the link was judged then, with more to go by.
            if self.options.hotness.shrinks_cold && !symbol.function.has_entry_count {
                self.compiler.mark(function, Mark::Small);
            }
            return Outcome::Cold;
        };

        let samples = &self.samples.tree[outline];
        if self.addressing() == Addressing::Lines && !symbol.function.has_debug_info {
            self.compiler.warn(&format_args!(
                "{} has samples but no debug info to place them by; compile it with `reheat flags`",
                symbol.function.name
            ));
            return Outcome::NoDebugInfo;
        }
        // An imported body may differ from the one that this module has the checksum of.
        let checksum = self.checksum(symbol.name);
        if !symbol.function.is_imported && checksum.is_some_and(|it| it != samples.checksum) {
            return Outcome::Changed;
        }
        OpenFunction::new(self, function, outline).process()
    }

    /// Whether having no samples would show that the function does not run. Without a promise of
    /// that, it may just be new.
    fn is_cold_without_samples(&self, function: FunctionId) -> bool {
        let symbol = &self.symbols[function];
        // A function that the profiled build inlined everywhere has samples, only not its own.
        self.is_accurate(function)
            || (self.trusts_symbol_list(function)
                && !symbol.is_mentioned
                && self.profile.symbols().contains(&symbol.function.name))
    }

    fn is_accurate(&self, function: FunctionId) -> bool {
        self.options.hotness.accurate || self.symbols[function].function.claims_accuracy
    }

    pub fn trusts_symbol_list(&self, function: FunctionId) -> bool {
        self.options.hotness.trusts_symbol_list
            && !self.profile.symbols().is_empty()
            && !self.is_accurate(function)
    }

    fn prepare_later_passes(&mut self) {
        let host = &self.options.host;
        let aligns = self.options.hot_code.aligns;
        for (option, value, is_wanted) in [
            ("enable-ext-tsp-block-placement", "true", host.ext_tsp),
            (
                "use-iterative-bfi-inference",
                "true",
                host.iterative_frequencies,
            ),
            (
                "inline-enable-cost-benefit-analysis",
                "true",
                host.inlines_by_benefit,
            ),
            (
                "x86-experimental-pref-innermost-loop-alignment",
                "6",
                aligns,
            ),
        ] {
            if is_wanted {
                self.compiler.suggest_option(option, value);
            }
        }
        // The loader needs them again at link time.
        let has_probes = self.addressing() == Addressing::Probes;
        if host.removes_probes && has_probes && !self.phase.is_pre_link() {
            self.compiler.remove_probes();
        }
    }

    pub fn addressing(&self) -> Addressing {
        if self.header.flavour.probes {
            Addressing::Probes
        } else {
            Addressing::Lines
        }
    }

    /// The checksum that the module has for a function, if the profile counts probes.
    pub fn checksum(&self, name: Name) -> Option<u64> {
        let has_probes = self.addressing() == Addressing::Probes;
        let guid = has_probes.then(|| self.profile.names().guid(name))?;
        self.checksums.get(&guid).copied()
    }

    /// The profile's name for a subprogram, unless the debug info left it nameless.
    pub fn subprogram_name(&mut self, subprogram: SubprogramId) -> Option<Name> {
        *self.subprogram_names.entry(subprogram).or_insert_with(|| {
            let symbol = self.compiler.subprogram_name(subprogram);
            let name = canonical_name(&symbol, SuffixPolicy::Selected, self.header.unique_suffixes);
            (!name.is_empty()).then(|| self.profile.intern(name))
        })
    }
}
