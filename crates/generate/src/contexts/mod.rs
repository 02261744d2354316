//! Choosing which calling contexts a profile keeps.

mod pre_inliner;
mod promotion;
mod sizes;

use reheat_profile::{ColdContexts, Flavour, Location, Name, Names, Profile, Summary, Tree};

use crate::Options;
pub use sizes::Sizes;

pub fn choose(
    mut tree: Tree,
    names: Names,
    mut flavour: Flavour,
    sizes: Option<&Sizes>,
    options: &Options,
) -> Profile {
    let contexts = &options.contexts;
    let summary = summarize(&tree, &names);
    if let Some(rules) = &contexts.pre_inliner {
        pre_inliner::run(
            &mut tree,
            &names,
            sizes,
            rules,
            &summary,
            options.thresholds.cold(&summary),
        );
        flavour.pre_inlined = true;
    }
    let mut profile = tree.freeze(names, flavour);
    drop(tree);

    let merge_cold = contexts
        .merge_cold
        .unwrap_or(contexts.pre_inliner.is_none());
    if merge_cold || options.trim_cold {
        profile.trim_cold_contexts(ColdContexts {
            threshold: options.thresholds.hot(&summary),
            merge_to_depth: merge_cold.then_some(contexts.cold_depth),
            trim: options.trim_cold,
            only_base: contexts.pre_inliner.is_some(),
        });
    }
    if contexts.nest {
        profile.nest(contexts.duplicate_into_base);
    }
    profile
}

/// The summary of the profile that adds up the contexts of each function.
fn summarize(tree: &Tree, names: &Names) -> Summary {
    let mut merged = Tree::new();
    for node in tree.ids().map(|id| &tree[id]) {
        let function = merged.root_or_insert(node.name());
        for line in node.lines().filter(|line| line.count > 0) {
            merged[function].add_count(line.location, line.count);
        }
    }
    Summary::of(&merged.freeze(names.clone(), Flavour::default()))
}

/// The order in which LLVM keeps the callees of a context. Where several would do equally well,
/// taking the first in this order gives llvm-profgen's profile.
fn sibling_rank(names: &Names, call_site: Location, callee: Name) -> u64 {
    let site = u64::from(call_site.discriminator) << 32 | u64::from(call_site.line);
    names.guid(callee).wrapping_add(site.wrapping_mul(33))
}
