//! Inlining again what was inlined, and hot, in the profiled build.

use reheat_profile::NodeId;
use rustc_hash::FxHashSet;

use super::inline::Attempt;
use super::{LeftCall, OpenFunction};
use crate::compiler::{Block, Call, CallId, Callee, Cost, Detail, Phase};
use crate::journal::{Refusal, Verdict};

/// The calls that replay has met, over all its rounds.
#[derive(Default)]
struct Progress {
    /// In the order they were met.
    met: Vec<LeftCall>,
    seen: FxHashSet<CallId>,
    /// Those that were tried. Trying again would get the same answer.
    tried: FxHashSet<CallId>,
    inlined: FxHashSet<CallId>,
}

impl OpenFunction<'_, '_> {
    /// Inlines in rounds, each of which exposes the calls for the next.
    pub(super) fn replay_inlining(&mut self) -> Vec<LeftCall> {
        let mut progress = Progress::default();
        loop {
            let body = self.loader.compiler.body(Detail::Calls);
            let choose = |block| self.choose_in(block, &mut progress);
            let chosen: Vec<Vec<LeftCall>> = body.blocks().map(choose).collect();

            let inlined_before = progress.inlined.len();
            for (call, instance) in chosen.into_iter().rev().flatten() {
                if progress.tried.insert(call) && self.replay(call, instance) {
                    progress.inlined.insert(call);
                }
            }
            if progress.inlined.len() == inlined_before {
                break;
            }
        }

        let mut left = progress.met;
        left.retain(|(call, _)| !progress.inlined.contains(call));
        for &(call, instance) in &left {
            if !progress.tried.contains(&call) {
                let call = self.loader.compiler.call(call);
                self.note(
                    self.candidate(call, instance),
                    Verdict::Refused(Refusal::Cold),
                );
            }
        }
        left
    }

    /// The calls of a block to try. One hot call shows that the block ran, and takes all along.
    fn choose_in(&mut self, block: Block<'_>, progress: &mut Progress) -> Vec<LeftCall> {
        let with_instance = |call: Call| Some((call, self.claim_instance(call)?));
        let mut calls: Vec<(Call, NodeId)> = block.calls().filter_map(with_instance).collect();
        for &(call, instance) in &calls {
            if progress.seen.insert(call.id) {
                progress.met.push((call.id, instance));
            }
        }
        if !calls.iter().any(|&(_, instance)| self.was_hot(instance)) {
            calls.retain(|&(call, _)| self.is_worth_its_size(call));
        }
        let by_id = |(call, instance): (Call, NodeId)| (call.id, instance);
        calls.into_iter().map(by_id).collect()
    }

    /// Inlines a call, or the hot targets of an indirect one. Says whether anything was inlined.
    fn replay(&mut self, call: CallId, instance: NodeId) -> bool {
        let call = self.loader.compiler.call(call);
        if call.callee != Callee::Indirect {
            let mut candidate = self.candidate(call, instance);
            candidate.share = 1.0;
            let attempt = self.attempt_direct(candidate, call.callee);
            return matches!(attempt, Attempt::Inlined(_));
        }

        let (instances, mut remaining) = self.target_instances(call);
        let mut any_inlined = false;
        for instance in instances {
            let mut candidate = self.candidate(call, instance);
            (candidate.count, candidate.share) = (self.loader.samples.entries(instance), 1.0);
            if self.loader.phase == Phase::ThinPreLink {
                self.import(instance);
            } else if self.was_hot(instance) {
                let total = remaining;
                any_inlined |=
                    (self.promote_and_inline(candidate, total, &mut remaining)).is_some();
            }
        }
        any_inlined
    }

    fn was_hot(&self, instance: NodeId) -> bool {
        let (total, hotness) = (
            self.loader.samples.tree[instance].total,
            self.loader.hotness,
        );
        // With a symbol list, code without samples becomes cold. A warm instance left behind
        // would then be optimised for size.
        if self.loader.trusts_symbol_list(self.function) {
            !hotness.is_cold(total)
        } else {
            hotness.is_hot(total)
        }
    }

    fn is_worth_its_size(&mut self, call: Call) -> bool {
        let loader = &mut *self.loader;
        let Callee::Direct(callee) = call.callee else {
            return false;
        };
        let options = &loader.options.inlining;
        options.for_size
            && loader.symbols[callee].function.is_defined
            && match loader.compiler.inline_cost(call.id, false) {
                Cost::Always => true,
                Cost::Never(_) => false,
                Cost::Of(cost) => cost <= options.cold_threshold,
            }
    }
}
