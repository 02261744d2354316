//! Putting counts on the function, its branches and its calls.

use reheat_flow::{Costs, Counts};

use super::OpenFunction;
use crate::compiler::{Block, Callee, Detail, Terminator};
use crate::journal::Outcome;
use crate::options::Inference;

impl OpenFunction<'_, '_> {
    pub(super) fn annotate(&mut self) -> Outcome {
        let body = self.loader.compiler.body(Detail::Everything);
        let graph = self.weigh(&body);
        let has_weights = graph.blocks().any(|block| graph.weight(block).is_some());
        if !has_weights && self.imports.is_empty() {
            return Outcome::Changed;
        }
        self.settle_instances();

        let head = self.loader.samples.tree[self.outline].head;
        let options = &self.loader.options.counts;
        let counts = match options.inference {
            Inference::Propagate => reheat_flow::propagate(&graph, head, options.max_sweeps),
            Inference::MinCostFlow => reheat_flow::infer(&graph, &Costs::LLVM),
            Inference::Estimate => reheat_flow::estimate(&graph, head),
        };
        // A function with samples did run, so its count is never zero. All ones means unknown.
        let entry_count = counts.entry().unwrap_or(head.saturating_add(1));
        let entry_count = entry_count.min(u64::MAX - 1);
        (self.loader.compiler).set_entry_count(self.function, entry_count, &self.imports);

        let mut weights = Vec::new();
        for (place, block) in (0..).zip(body.blocks()) {
            self.annotate_calls(block, counts.block(place));
            self.annotate_branch(block, place, &counts, &mut weights);
        }
        Outcome::Annotated { entry_count }
    }

    /// Marks every instance that the body drew on, including those inlined in an earlier phase.
    fn settle_instances(&mut self) {
        for &instance in self.instances.iter().flatten().flatten() {
            self.loader.samples.mark_inlined(instance);
            let name = self.loader.samples.tree[instance].name();
            self.loader.journal.applied(name);
        }
    }

    fn annotate_calls(&mut self, block: Block<'_>, count: u64) {
        let options = &self.loader.options.counts;
        let trusts_zero = options.overwrites_weights || options.accurate_blocks;
        if count == 0 && !trusts_zero {
            return;
        }
        for call in block.calls() {
            match call.callee {
                Callee::Direct(_) => {
                    let count = u32::try_from(count).unwrap_or(u32::MAX);
                    self.loader.compiler.set_call_count(call.id, Some(count));
                }
                _ if count > 0 => self.annotate_targets(call),
                Callee::Indirect => self.loader.compiler.set_call_count(call.id, None),
                Callee::Opaque => {}
            }
        }
    }

    fn annotate_branch(
        &mut self,
        block: Block<'_>,
        place: u32,
        counts: &Counts,
        weights: &mut Vec<u32>,
    ) {
        if block.terminator != Terminator::Branch || block.successors.len() < 2 {
            return;
        }
        weights.clear();
        weights.extend(counts.branch_weights(place).into_iter().flatten());
        // Weights already there come from the source, from promotion or from before the link,
        // when the code was closer to the lines that were sampled.
        let is_first = !block.has_weights && !weights.is_empty();
        if is_first || self.loader.options.counts.overwrites_weights {
            (self.loader.compiler).set_branch_weights(place as usize, weights);
        }
    }
}
