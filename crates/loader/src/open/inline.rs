//! Whether to inline one call, and doing so.

use reheat_profile::{Attributes, NodeId};

use super::OpenFunction;
use crate::compiler::{Call, CallId, Callee, Cost, Phase};
use crate::journal::{Refusal, Verdict};

/// A call and the instance that it would get.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub call: CallId,
    pub instance: NodeId,
    /// How often it ran.
    pub count: u64,
    /// Its part of the instance's samples.
    pub share: f32,
}

/// What became of a direct call.
pub(super) enum Attempt {
    /// It was inlined, and brought these calls with it.
    Inlined(Vec<CallId>),
    /// It stays, and its callee should get its samples.
    Refused,
    /// It stays, and its samples are not this module's to move.
    Skipped,
}

/// `share` of `count`, in the single precision that LLVM uses, so that both round alike.
pub(super) fn prorate(count: u64, share: f32) -> u64 {
    (count as f32 * share) as u64
}

impl OpenFunction<'_, '_> {
    pub(super) fn candidate(&self, call: Call, instance: NodeId) -> Candidate {
        let share = call.position.map_or(1.0, |position| position.share);
        Candidate {
            call: call.id,
            instance,
            count: prorate(self.loader.samples.entries(instance), share),
            share,
        }
    }

    pub(super) fn attempt_direct(&mut self, candidate: Candidate, callee: Callee) -> Attempt {
        let name = self.loader.samples.tree[candidate.instance].name();
        let refusal = match callee {
            // Inlining has turned an indirect call into one to another target than its hottest.
            Callee::Direct(callee) if self.loader.symbols[callee].name != name => {
                return Attempt::Skipped;
            }
            Callee::Direct(callee) if callee == self.function => Refusal::Recursive,
            Callee::Direct(callee) if self.loader.symbols[callee].can_be_inlined() => {
                let exposed = self.try_inline(candidate);
                return exposed.map_or(Attempt::Refused, Attempt::Inlined);
            }
            _ if self.loader.phase == Phase::ThinPreLink => {
                self.import(candidate.instance);
                Refusal::Deferred
            }
            _ => Refusal::NoBody,
        };
        self.note(candidate, Verdict::Refused(refusal));
        Attempt::Skipped
    }

    /// Inlines a call to a function with a body, if that is wise, and returns the calls exposed.
    pub(super) fn try_inline(&mut self, candidate: Candidate) -> Option<Vec<CallId>> {
        let inlined = self.judge(candidate).and_then(|()| {
            let inlined = self.loader.compiler.inline(candidate.call);
            inlined.map_err(Refusal::Forbidden)
        });
        let exposed = match inlined {
            Ok(exposed) => exposed,
            Err(refusal) => {
                self.note(candidate, Verdict::Refused(refusal));
                return None;
            }
        };
        self.note(candidate, Verdict::Inlined);
        self.loader.samples.mark_inlined(candidate.instance);
        self.frame_names = None;
        if candidate.share < 1.0 {
            for &call in &exposed {
                if let Some(position) = self.loader.compiler.call(call).position {
                    let share = position.share * candidate.share;
                    self.loader.compiler.set_share(call, share);
                }
            }
        }
        Some(exposed)
    }

    fn judge(&mut self, candidate: Candidate) -> Result<(), Refusal> {
        let loader = &mut *self.loader;
        let options = &loader.options.inlining;
        // Replay has weighed the call's hotness before it comes here.
        let threshold = match () {
            () if !options.enabled => return Err(Refusal::Disabled),
            () if !options.prioritized || candidate.count > loader.hotness.hot => {
                options.hot_threshold
            }
            () if options.for_size => options.cold_threshold,
            () => return Err(Refusal::Cold),
        };
        let attributes = loader.samples.tree[candidate.instance].attributes;
        let is_marked =
            options.follows_preinliner && attributes.contains(Attributes::SHOULD_INLINE);
        match loader
            .compiler
            .inline_cost(candidate.call, options.recursive)
        {
            Cost::Never(reason) => Err(Refusal::Forbidden(reason)),
            Cost::Of(cost) if cost >= threshold && !is_marked => {
                Err(Refusal::TooCostly { cost, threshold })
            }
            Cost::Of(_) | Cost::Always => Ok(()),
        }
    }

    /// Tells the journal of a decision.
    pub(super) fn note(&mut self, candidate: Candidate, verdict: Verdict) {
        let loader = &mut *self.loader;
        if loader.journal.is_kept() {
            let names = loader.profile.names();
            let path = loader.samples.tree.context(candidate.instance);
            let (call, count) = (candidate.call, candidate.count);
            (loader.journal).call(loader.compiler, call, (names, &path), count, verdict);
        }
    }
}
