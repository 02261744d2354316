//! The last steps: which contexts and functions stay.

use reheat_binary::{Binary, Functions};
use reheat_profile::{ColdContexts, Name, Profile, SymbolList, Tree};
use rustc_hash::FxHashSet;

use crate::summary::{Samples, Summary, density};
use crate::symbolize::{Coverage, Draft};
use crate::{Error, Generated, Options, SymbolSource, contexts};

/// Every file has its own functions of these names, so their counts would be a mixture.
const AMBIGUOUS_PREFIXES: [&str; 2] = ["__cxx_global_var_init", "__tls_init"];

pub fn finish(
    draft: Draft,
    samples: Samples,
    binary: &Binary,
    options: &Options,
) -> Result<Generated, Error> {
    let Draft {
        tree,
        names,
        flavour,
        sizes,
        coverage,
    } = draft;
    let mut profile = if flavour.contexts {
        contexts::choose(tree, names, flavour, sizes.as_ref(), options)
    } else {
        let mut profile = tree.freeze(names, flavour);
        if options.trim_cold {
            let threshold = options.thresholds.cold(profile.summary());
            profile.trim_cold_contexts(ColdContexts {
                threshold,
                merge_to_depth: None,
                trim: true,
                only_base: false,
            });
        }
        profile
    };
    drop_ambiguous(&mut profile);
    let has_counts = profile.functions().any(|function| function.total() > 0);
    if profile.is_empty() || !has_counts && !options.fill_all_with_zero {
        return Err(Error::EmptyProfile {
            binary: binary.path().into(),
        });
    }
    match options.symbol_list {
        Some(SymbolSource::DebugInfo) => {
            let functions = Functions::every(binary, options.symbols_in(binary))?;
            profile.set_symbols(
                functions
                    .all()
                    .iter()
                    .map(|function| function.name)
                    .collect(),
            );
        }
        Some(SymbolSource::SymbolTable) if !samples.timer_only => {
            profile.set_symbols(accounted_functions(binary, &coverage));
        }
        _ => {}
    }

    let density = density(&profile, options.thresholds.density_share);
    let enough = options.thresholds.enough_density;
    let summary = Summary {
        samples,
        functions: coverage.functions,
        undescribed_share: coverage.undescribed_share,
        missing_split_files: binary.missing_split_files(),
        density,
        record_longer: (0.0 < density && density < enough).then(|| enough / density),
    };
    Ok(Generated { profile, summary })
}

/// A listed function without samples counts as cold, so those that ran unseen are left out.
fn accounted_functions(binary: &Binary, coverage: &Coverage) -> SymbolList {
    let symbols = binary.symbols();
    let unseen = coverage
        .undescribed
        .iter()
        .filter_map(|&address| symbols.function_at(address));
    let unseen: FxHashSet<&str> = unseen.map(|symbol| symbol.function_name()).collect();
    let functions = symbols.in_code().iter().filter(|symbol| symbol.size > 0);
    functions
        .map(|symbol| symbol.function_name())
        .filter(|name| !unseen.contains(name))
        .collect()
}

fn drop_ambiguous(profile: &mut Profile) {
    let names = profile.names();
    let is_ambiguous = |text: &str| {
        AMBIGUOUS_PREFIXES
            .iter()
            .any(|prefix| text.starts_with(prefix))
    };
    let ambiguous: Vec<Name> = names
        .iter()
        .filter(|&name| names.text(name).is_some_and(is_ambiguous))
        .collect();
    if ambiguous.is_empty() {
        return;
    }
    profile.retain(|_, function| !ambiguous.contains(&function.name()));
    if profile
        .functions()
        .flat_map(|function| function.descendants())
        .any(|copy| ambiguous.contains(&copy.name()))
    {
        let mut tree = Tree::from_profile(profile);
        for node in tree.ids() {
            if ambiguous.contains(&tree[node].name()) {
                tree.detach(node);
            }
        }
        *profile = tree.freeze(profile.names().clone(), profile.flavour());
    }
}
