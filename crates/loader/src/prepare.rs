//! Reading what a module needs of a profile, and pairing it with the module's functions.

use reheat_profile::{Header, Profile, ReadError, Tree};
use rustc_hash::FxHashMap;

use crate::Options;
use crate::compiler::{Compiler, FunctionId, Mark, Phase};
use crate::hotness::Hotness;
use crate::journal::Journal;
use crate::module::Loader;
use crate::samples::Samples;
use crate::stale::{Changes, Scope};
use crate::symbols::{Symbol, Symbols, spellings};

impl<'a> Loader<'a> {
    pub fn new(
        compiler: &'a mut dyn Compiler,
        bytes: &[u8],
        header: Header,
        options: Options,
        phase: Phase,
        journal: Journal,
    ) -> Result<Self, ReadError> {
        let mut functions = compiler.functions();
        if options.matching.adopts_functions {
            // Rust's standard library comes compiled without a profile, and LLVM inlines nothing
            // across that difference.
            for (id, function) in (0..).map(FunctionId).zip(&mut functions) {
                if function.is_defined && !function.wants_profile {
                    compiler.mark(id, Mark::WantsProfile);
                    function.wants_profile = true;
                }
            }
        }

        let spell = |function| spellings(function, &header, &options.matching);
        let mut wanted: Vec<&str> = functions.iter().flat_map(spell).collect();
        wanted.dedup();
        let mut profile = Profile::read_for(bytes, &wanted)?;
        let mut cutoffs = compiler.cutoffs();
        if cutoffs.is_empty() {
            compiler.set_summary(profile.summary(), header.flavour.partial);
            cutoffs.clone_from(&profile.summary().cutoffs);
        }
        keep_base_discriminators(&mut profile, header);

        let mut loader = Self {
            symbols: Symbols::new(functions, &mut profile, &header, &options.matching),
            samples: Samples::new(Tree::new(), &profile),
            hotness: Hotness::new(&cutoffs, &options.hotness),
            checksums: compiler.probe_checksums().into_iter().collect(),
            unreturned_entries: Vec::new(),
            subprogram_names: FxHashMap::default(),
            compiler,
            options,
            phase,
            header,
            profile,
            journal,
        };
        let changes = loader.find_changes(bytes)?;
        loader.take_samples(&changes);
        Ok(loader)
    }

    /// Compares the module with the profile, reading more of both only if names have changed.
    fn find_changes(&mut self, bytes: &[u8]) -> Result<Changes, ReadError> {
        let scope = Scope {
            locations: self.options.matching.salvages_stale,
            names: self.options.matching.salvages_unused,
        };
        if !scope.locations && !scope.names {
            return Ok(Changes::default());
        }
        let code = self.survey(|symbol| symbol.is_mentioned);
        let changes = Changes::find(&code, &self.profile, scope);
        if !(changes.suspects_renames() || scope.names && self.was_salvaged_before()) {
            return Ok(changes);
        }

        self.profile = Profile::read_whole(bytes)?;
        keep_base_discriminators(&mut self.profile, self.header);
        let functions = self.symbols.iter().map(|(_, it)| it.function.clone());
        let matching = &self.options.matching;
        self.symbols = Symbols::new(
            functions.collect(),
            &mut self.profile,
            &self.header,
            matching,
        );
        self.subprogram_names.clear();
        let code = self.survey(|_| true);
        Ok(Changes::find(&code, &self.profile, scope))
    }

    /// Whether a function has counts from before the link that its name does not explain.
    fn was_salvaged_before(&self) -> bool {
        let is_unexplained = |(_, symbol): (_, &Symbol)| {
            symbol.function.has_entry_count
                && !symbol.is_mentioned
                && !(self.profile.names().text(symbol.name))
                    .is_some_and(|name| self.profile.symbols().contains(name))
        };
        self.phase.is_post_link() && self.symbols.iter().any(is_unexplained)
    }

    fn take_samples(&mut self, changes: &Changes) {
        if changes.is_empty() {
            self.samples = Samples::new(Tree::from_profile(&self.profile), &self.profile);
            return;
        }
        self.samples = Samples::new(changes.translate(&self.profile), &self.profile);
        self.symbols.mention(|name| changes.is_renamed(name));
        for rename in changes.renames() {
            self.journal.renamed(self.profile.names(), rename);
        }
        for old_name in changes.salvaged() {
            self.journal.applied(old_name);
        }
        // LLVM's loaders for machine code would look the old locations up.
        if self.header.flavour.flow_sensitive {
            for option in [
                "disable-ra-fsprofile-loader",
                "disable-layout-fsprofile-loader",
            ] {
                self.compiler.suggest_option(option, "true");
            }
        }
    }
}

fn keep_base_discriminators(profile: &mut Profile, header: Header) {
    if header.flavour.flow_sensitive {
        profile.mask_discriminators(Profile::BASE_DISCRIMINATOR_MASK);
    }
}
