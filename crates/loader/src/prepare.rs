//! Reading what a module needs of a profile, and pairing it with the module's functions.

use reheat_profile::{Header, Profile, ReadError, Tree};
use rustc_hash::FxHashMap;

use crate::Options;
use crate::compiler::{Compiler, FunctionId, Phase};
use crate::hotness::Hotness;
use crate::journal::Journal;
use crate::module::Loader;
use crate::samples::Samples;
use crate::symbols::{Symbols, spellings};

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
                    compiler.adopt(id);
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
        if header.flavour.flow_sensitive {
            profile.mask_discriminators(Profile::BASE_DISCRIMINATOR_MASK);
        }

        Ok(Self {
            symbols: Symbols::new(functions, &mut profile, &header, &options.matching),
            samples: Samples::new(Tree::from_profile(&profile), &profile),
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
        })
    }
}
