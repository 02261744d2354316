//! Inlining the hottest calls first, until the function has grown enough.

use super::inline::{Attempt, Candidate, prorate};
use super::{LeftCall, OpenFunction};
use crate::compiler::{Call, CallId, Callee, Detail, Phase};
use crate::journal::{Refusal, Verdict};
use crate::queue::{Growth, InlineQueue, Priority};

#[derive(Default)]
struct Worklist {
    queue: InlineQueue<Candidate>,
    left: Vec<LeftCall>,
    /// No less than the function's size. Counting that after every call would be quadratic.
    size_bound: u64,
}

impl OpenFunction<'_, '_> {
    pub(super) fn inline_by_priority(&mut self) -> Vec<LeftCall> {
        let mut work = Worklist::default();
        let body = self.loader.compiler.body(Detail::Calls);
        for call in body.blocks().flat_map(|block| block.calls()) {
            self.enqueue(call, &mut work);
        }

        let growth = self.loader.options.inlining.growth;
        work.size_bound = self.size();
        let limit = growth.limit(work.size_bound);
        let mut is_full = false;
        while let Some(candidate) = work.queue.pop() {
            if work.size_bound >= limit && growth != Growth::UNLIMITED && !is_full {
                work.size_bound = self.size();
                is_full = work.size_bound >= limit;
            }
            let call = self.loader.compiler.call(candidate.call);
            if is_full {
                self.note(
                    candidate,
                    Verdict::Refused(Refusal::CallerTooLarge { limit }),
                );
            } else if call.callee == Callee::Indirect {
                self.promote_targets(call, candidate.share, &mut work);
            } else {
                match self.attempt_direct(candidate, call.callee) {
                    Attempt::Inlined(exposed) => self.expose(candidate, &exposed, &mut work),
                    Attempt::Refused => work.left.push((call.id, candidate.instance)),
                    Attempt::Skipped => {}
                }
            }
        }
        work.left
    }

    fn size(&mut self) -> u64 {
        self.loader.compiler.size(self.function).into()
    }

    fn enqueue(&mut self, call: Call, work: &mut Worklist) {
        let Some(instance) = self.claim_instance(call) else {
            return;
        };
        let candidate = self.candidate(call, instance);
        let node = &self.loader.samples.tree[instance];
        let priority = Priority {
            count: candidate.count,
            size: node.lines().len() as u64,
            guid: self.loader.profile.names().guid(node.name()),
        };
        work.queue.push(priority, candidate);
    }

    /// Accounts for a call that was inlined, and queues the calls that came with it.
    fn expose(&mut self, inlined: Candidate, exposed: &[CallId], work: &mut Worklist) {
        if self.loader.options.inlining.growth != Growth::UNLIMITED {
            let name = self.loader.samples.tree[inlined.instance].name();
            work.size_bound = match self.loader.symbols.find(name) {
                // Guards, lifetime markers and copies of arguments come on top of the body.
                Some(callee) => {
                    work.size_bound + 4 * u64::from(self.loader.compiler.size(callee)) + 16
                }
                None => self.size(),
            };
        }
        for &call in exposed {
            let call = self.loader.compiler.call(call);
            self.enqueue(call, work);
        }
    }

    /// Promotes and inlines the few targets that dominate an indirect call.
    fn promote_targets(&mut self, call: Call, share: f32, work: &mut Worklist) {
        let (instances, total) = self.target_instances(call);
        let mut remaining = prorate(total, share);
        let mut promoted = 0;
        for instance in instances {
            if self.loader.phase == Phase::ThinPreLink {
                self.import(instance);
                continue;
            }
            let mut candidate = self.candidate(call, instance);
            candidate.share = share;
            candidate.count = prorate(self.loader.samples.entries(instance), share);

            // Each target adds a test to every call that misses it.
            let options = &self.loader.options.promotion;
            let percent = |count, percent| u128::from(count) * u128::from(percent);
            let is_minor = percent(candidate.count, 100) < percent(total, options.min_percent);
            if is_minor && promoted >= options.exempt_targets {
                return self.note(candidate, Verdict::Refused(Refusal::MinorTarget));
            }
            if !self.loader.hotness.is_hot(candidate.count) {
                return self.note(candidate, Verdict::Refused(Refusal::Cold));
            }
            if let Some(exposed) = self.promote_and_inline(candidate, total, &mut remaining) {
                self.expose(candidate, &exposed, work);
                promoted += 1;
            }
        }
    }
}
