//! The loader's work on one function.

mod annotate;
mod imports;
mod inline;
mod instances;
mod priority;
mod promote;
mod replay;
mod weigh;

use reheat_profile::{Attributes, Name, NodeId};
use rustc_hash::FxHashSet;

use crate::compiler::{CallId, Callee, FunctionId};
use crate::journal::Outcome;
use crate::module::Loader;

/// The function that the compiler has open, and its place in the profile.
pub(crate) struct OpenFunction<'l, 'c> {
    loader: &'l mut Loader<'c>,
    function: FunctionId,
    /// The samples of its own copy.
    outline: NodeId,
    /// By frame id: whether the frame was looked up, and the instance found for it.
    instances: Vec<Option<Option<NodeId>>>,
    /// The names of the frames in its body, once that was needed.
    frame_names: Option<FxHashSet<Name>>,
    /// The GUIDs of the functions that ThinLTO should import for it.
    imports: Vec<u64>,
}

/// A call that has an instance, and was not inlined.
type LeftCall = (CallId, NodeId);

impl<'l, 'c> OpenFunction<'l, 'c> {
    pub fn new(loader: &'l mut Loader<'c>, function: FunctionId, outline: NodeId) -> Self {
        Self {
            loader,
            function,
            outline,
            instances: Vec::new(),
            frame_names: None,
            imports: Vec::new(),
        }
    }

    pub fn process(mut self) -> Outcome {
        // Most functions call nothing that has an instance, and need not be searched for it.
        if self.loader.samples.tree[self.outline].children().len() > 0 {
            let left = if self.loader.options.inlining.prioritized {
                self.inline_by_priority()
            } else {
                self.replay_inlining()
            };
            // Contexts wait where they are until their function's turn.
            if !self.loader.samples.has_contexts {
                left.into_iter().for_each(|call| self.return_samples(call));
            }
        }
        self.annotate()
    }

    fn return_samples(&mut self, (call, instance): LeftCall) {
        let loader = &mut *self.loader;
        let Callee::Direct(callee) = loader.compiler.call(call).callee else {
            return;
        };
        let (symbol, samples) = (&loader.symbols[callee], &mut loader.samples);
        let attributes = samples.tree[instance].attributes;
        let entries = samples.entries(instance);
        if !symbol.function.is_defined
            || samples.tree[instance].name() != symbol.name
            || entries == 0
            || attributes.contains(Attributes::DUPLICATED_INTO_BASE)
        {
            return;
        }
        // In any other order, the callee may be done already.
        if loader.options.inlining.returns_counts && loader.options.order.top_down {
            samples.return_to_outline(instance, symbol.name);
        } else {
            loader.unreturned_entries.push((callee, entries));
        }
    }
}
