//! The order in which the functions of a module are processed.

use crate::compiler::FunctionId;
use crate::module::Loader;
use crate::order::{Call, CallGraph, CycleOrder, ProfiledCalls};

/// The functions that take a profile. Callers come first, so that each has taken the samples of
/// the calls it inlines, and handed on the others, before its callees count theirs.
pub(crate) fn callers_first(loader: &mut Loader<'_>) -> Vec<FunctionId> {
    let (symbols, options) = (&loader.symbols, &loader.options.order);
    let processed = symbols.iter().filter(|(_, symbol)| symbol.takes_profile());
    let mut functions: Vec<FunctionId> = processed.map(|(function, _)| function).collect();
    if !options.top_down {
        return functions;
    }
    if !options.profiled_call_graph {
        return by_references(loader, &functions);
    }

    let mut calls = ProfiledCalls::of_tree(&loader.samples.tree, loader.samples.has_contexts);
    for &function in &functions {
        calls.add_function(symbols[function].name);
    }
    let names = loader.profile.names();
    let mut places = vec![0; names.len()];
    let order = calls.callers_first(names, options.cycles);
    for (place, name) in order.into_iter().enumerate() {
        places[name.index()] = place;
    }
    functions.sort_by_key(|&function| places[symbols[function].name.index()]);
    functions
}

/// The order by the static call graph, which is searched in the order of the module and of the
/// references in each function.
fn by_references(loader: &mut Loader<'_>, functions: &[FunctionId]) -> Vec<FunctionId> {
    let mut calls = Vec::new();
    for &function in functions {
        let callees = loader.compiler.references(function).into_iter();
        calls.extend(callees.map(|callee| Call {
            caller: function.0,
            callee: callee.0,
            weight: 1,
        }));
    }
    let graph = CallGraph::from_grouped(loader.symbols.iter().count(), calls);
    let order = graph
        .callers_first(CycleOrder::Unsorted)
        .into_iter()
        .map(FunctionId);
    order
        .filter(|&function| loader.symbols[function].takes_profile())
        .collect()
}
