//! From counts of addresses to a tree of functions.

mod build;
mod coverage;
mod line_contexts;
mod lines;
mod probe_contexts;
mod probes;
mod tail_calls;

use reheat_binary::{Address, Binary, Functions, Probes};
use reheat_profile::{Flavour, Names, Profile, Tree};

use crate::contexts::Sizes;
use crate::counts::Tally;
use crate::{Error, Options};
pub use coverage::Coverage;
use lines::LineTable;
use probes::ProbeTable;

/// A profile with every context that was seen.
pub struct Draft {
    pub tree: Tree,
    pub names: Names,
    pub flavour: Flavour,
    /// Only if the pre-inliner will ask.
    pub sizes: Option<Sizes>,
    pub coverage: Coverage,
}

impl Draft {
    pub fn from_counts(
        mut tally: Tally,
        binary: &Binary,
        options: &Options,
    ) -> Result<Self, Error> {
        let flavour = Flavour {
            probes: options.probes_in(binary),
            contexts: !matches!(tally, Tally::Flat(_)),
            flow_sensitive: binary.has_flow_sensitive_discriminators(),
            ..Flavour::default()
        };
        let functions = match options.fill_all_with_zero && !flavour.contexts {
            true => Functions::every(binary, options.symbols_in(binary))?,
            false => Functions::holding(binary, &tally.addresses(), options.symbols_in(binary))?,
        };
        let (functions, probes) = describe(functions, binary, flavour, options)?;
        let coverage = Coverage::check(&tally, binary, &functions, probes.as_ref())?;
        let mut names = match &mut tally {
            Tally::ByContext(contexts) => std::mem::take(&mut contexts.names),
            _ => Names::new(),
        };

        let tree = match &probes {
            Some(probes) => {
                let table = ProbeTable::new(&functions, probes, &mut names);
                match tally {
                    Tally::Flat(counts) => table.flat_tree(&counts, options),
                    Tally::ByStack(stacks) => {
                        probe_contexts::tree(&table, stacks, binary.code(), &options.contexts)
                    }
                    Tally::ByContext(_) => {
                        unreachable!("named contexts are refused for a binary with probes")
                    }
                }
            }
            None => {
                let table = LineTable::new(&functions, flavour.flow_sensitive, &mut names);
                match tally {
                    Tally::Flat(counts) => table.flat_tree(&counts, options),
                    Tally::ByStack(stacks) => line_contexts::tree(
                        &table,
                        line_contexts::expand(&table, stacks, &options.contexts),
                        options,
                    ),
                    Tally::ByContext(contexts) => line_contexts::tree(&table, contexts, options),
                }
            }
        };
        let sizes = needs_sizes(flavour, options)
            .then(|| Sizes::measure(&functions, probes.as_ref(), &mut names));
        Ok(Self {
            tree,
            names,
            flavour,
            sizes,
            coverage,
        })
    }

    pub fn from_profile(
        profile: &Profile,
        binary: &Binary,
        options: &Options,
    ) -> Result<Self, Error> {
        let (mut names, flavour) = (profile.names().clone(), profile.flavour());
        let symbols = binary.symbols().in_code().iter();
        let profiled = symbols.filter(|symbol| names.find(symbol.unnumbered_name()).is_some());
        let addresses: Vec<Address> = profiled.map(|symbol| symbol.address).collect();
        let functions = Functions::holding(binary, &addresses, options.symbols_in(binary))?;
        let (functions, probes) = describe(functions, binary, flavour, options)?;
        let sizes = needs_sizes(flavour, options)
            .then(|| Sizes::measure(&functions, probes.as_ref(), &mut names));
        let coverage = Coverage {
            functions: functions.all().len(),
            ..Coverage::default()
        };
        Ok(Self {
            tree: Tree::from_profile(profile),
            names,
            flavour,
            sizes,
            coverage,
        })
    }
}

/// Gives line-based contexts their names, as the unsymbolised format has them.
pub fn expand_line_contexts(
    tally: Tally,
    binary: &Binary,
    options: &Options,
) -> Result<Tally, Error> {
    let addresses = tally.addresses();
    match tally {
        Tally::ByStack(stacks) if !options.probes_in(binary) => {
            let mut functions = Functions::holding(binary, &addresses, false)?;
            functions.describe(binary)?;
            let mut names = Names::new();
            let table = LineTable::new(
                &functions,
                binary.has_flow_sensitive_discriminators(),
                &mut names,
            );
            let mut contexts = line_contexts::expand(&table, stacks, &options.contexts);
            contexts.names = names;
            Ok(Tally::ByContext(contexts))
        }
        other => Ok(other),
    }
}

fn needs_sizes(flavour: Flavour, options: &Options) -> bool {
    flavour.contexts
        && options
            .contexts
            .pre_inliner
            .is_some_and(|rules| rules.sizes_from_binary)
}

/// Reads as much about `functions` as a profile of `flavour` needs.
fn describe<'a>(
    mut functions: Functions<'a>,
    binary: &Binary<'a>,
    flavour: Flavour,
    options: &Options,
) -> Result<(Functions<'a>, Option<Probes<'a>>), Error> {
    if !flavour.probes || needs_sizes(flavour, options) {
        functions.describe(binary)?;
    }
    let sections = binary.probe_sections().filter(|_| flavour.probes);
    let probes = sections
        .map(|sections| Probes::decode(sections, binary, &functions))
        .transpose();
    let probes = probes.map_err(|source| Error::Probes {
        binary: binary.path().into(),
        source,
    })?;
    Ok((functions, probes))
}
