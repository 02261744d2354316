//! The order in which the functions of a module are processed.

use crate::compiler::FunctionId;
use crate::module::Loader;
use crate::order::{CycleOrder, ProfiledCalls};

/// The functions that take a profile. Callers come first, so that each has taken the samples of
/// the calls it inlines, and handed on the others, before its callees count theirs.
pub(crate) fn callers_first(loader: &mut Loader<'_>) -> Vec<FunctionId> {
    let (symbols, options) = (&loader.symbols, &loader.options.order);
    let processed = symbols.iter().filter(|(_, symbol)| symbol.takes_profile());
    let mut functions: Vec<FunctionId> = processed.map(|(function, _)| function).collect();
    if !options.top_down {
        return functions;
    }

    let (mut calls, cycles) = match options.profiled_call_graph {
        true if loader.samples.has_contexts => (
            ProfiledCalls::of_contexts(&loader.samples.tree),
            options.cycles,
        ),
        true => (ProfiledCalls::of(&loader.profile), options.cycles),
        false => (ProfiledCalls::default(), CycleOrder::Unsorted),
    };
    for &function in &functions {
        let caller = symbols[function].name;
        calls.add_function(caller);
        if !options.profiled_call_graph {
            for callee in loader.compiler.references(function) {
                calls.add_call(caller, symbols[callee].name, 1);
            }
        }
    }

    let names = loader.profile.names();
    let mut places = vec![0; names.len()];
    for (place, name) in calls.callers_first(names, cycles).into_iter().enumerate() {
        places[name.index()] = place;
    }
    functions.sort_by_key(|&function| places[symbols[function].name.index()]);
    functions
}
