//! Turning an indirect call into a test and a direct call, and the value profile that stays.

use std::cmp::Reverse;

use reheat_profile::guid;

use super::OpenFunction;
use super::inline::{Candidate, prorate};
use crate::compiler::{Call, CallId, FunctionId, Target, ValueProfile};
use crate::journal::{Refusal, Verdict};

/// The count by which a value profile tells every later pass that a target has been promoted.
const PROMOTED: u64 = u64::MAX;

impl OpenFunction<'_, '_> {
    /// Promotes the candidate's target, which had `candidate.count` of the `remaining` calls that
    /// earlier targets left of `total`, and then tries to inline it.
    pub(super) fn promote_and_inline(
        &mut self,
        candidate: Candidate,
        total: u64,
        remaining: &mut u64,
    ) -> Option<Vec<CallId>> {
        let target = match self.promotable_target(candidate) {
            Ok(target) => target,
            Err(refusal) => {
                self.note(candidate, Verdict::Refused(refusal));
                return None;
            }
        };
        self.mark_promoted(candidate.call, target);
        *remaining = remaining.saturating_sub(candidate.count);
        let weights = fit_weights([candidate.count, *remaining]);
        let call = self
            .loader
            .compiler
            .promote(candidate.call, target, weights);
        let direct = Candidate { call, ..candidate };
        self.note(direct, Verdict::Promoted);

        let exposed = self.try_inline(direct);
        if exposed.is_none() {
            // The direct call is a copy, and claims the whole probe until told otherwise.
            let share = (candidate.count as f32 / total as f32).min(1.0);
            self.loader.compiler.set_share(call, share);
        }
        exposed
    }

    fn promotable_target(&mut self, candidate: Candidate) -> Result<FunctionId, Refusal> {
        let loader = &mut *self.loader;
        let max_targets = loader.options.promotion.max_targets;
        if !loader.options.inlining.enabled || max_targets == 0 {
            return Err(Refusal::Disabled);
        }
        let name = loader.samples.tree[candidate.instance].name();
        let target = loader.symbols.find(name).ok_or(Refusal::NoBody)?;
        let symbol = &loader.symbols[target];
        if !symbol.can_be_inlined() || !symbol.takes_profile() {
            return Err(Refusal::NoBody);
        }
        if target == self.function {
            return Err(Refusal::Recursive);
        }

        let mut promoted = loader.compiler.value_profile(candidate.call).targets;
        promoted.retain(|it| it.count == PROMOTED);
        let own = guid(&symbol.function.name);
        if promoted.len() >= max_targets || promoted.iter().any(|it| it.guid == own) {
            return Err(Refusal::PromotedEnough);
        }
        if loader.compiler.would_be_forced_in(target) {
            return Err(Refusal::Forbidden("it needs more CPU features".into()));
        }
        let legal = loader.compiler.check_promotion(candidate.call, target);
        legal.map(|()| target).map_err(Refusal::Forbidden)
    }

    fn mark_promoted(&mut self, call: CallId, target: FunctionId) {
        let guid = guid(&self.loader.symbols[target].function.name);
        let mut profile = self.loader.compiler.value_profile(call);
        if let Some(place) = profile.targets.iter().position(|it| it.guid == guid) {
            let listed = profile.targets.remove(place);
            profile.total = profile.total.saturating_sub(listed.count);
        }
        let count = PROMOTED;
        profile.targets.push(Target { guid, count });
        self.write_value_profile(call, profile);
    }

    /// Lists the targets of an indirect call for the passes that promote without inlining.
    pub(super) fn annotate_targets(&mut self, call: Call) {
        let (Some((caller, site)), Some(position)) = (self.call_site(call), call.position) else {
            return;
        };
        let line = self.loader.samples.tree[caller].line(site);
        let Some(line) = line.filter(|line| !line.targets.is_empty()) else {
            return;
        };
        let sampled = line.targets.iter().map(|target| Target {
            guid: self.loader.profile.names().guid(target.name),
            count: match position.share {
                share if share < 1.0 => prorate(target.count, share),
                _ => target.count.min(PROMOTED - 1),
            },
        });
        let sampled: Vec<Target> = sampled.collect();
        // The mark keeps later passes from a promotion that would break the build.
        let functions = line
            .targets
            .iter()
            .filter_map(|it| self.loader.symbols.find(it.name));
        let mut unsafe_targets: Vec<FunctionId> = functions.collect();
        unsafe_targets.retain(|&target| self.loader.compiler.would_be_forced_in(target));
        for target in unsafe_targets {
            self.mark_promoted(call.id, target);
        }
        let inlined = if self.loader.samples.has_contexts {
            0
        } else {
            self.entries_at(caller, site)
        };
        let counts = sampled.iter().map(|target| target.count);
        let mut total = counts.fold(inlined, u64::saturating_add);
        if total == 0 {
            if self.loader.options.counts.overwrites_weights {
                self.loader.compiler.set_call_count(call.id, None);
            }
            return;
        }

        let mut targets = self.loader.compiler.value_profile(call.id).targets;
        targets.retain(|it| it.count == PROMOTED);
        let promoted = targets.len();
        for target in sampled {
            if targets[..promoted].iter().any(|it| it.guid == target.guid) {
                total = total.saturating_sub(target.count);
            } else {
                targets.push(target);
            }
        }
        self.write_value_profile(call.id, ValueProfile { total, targets });
    }

    fn write_value_profile(&mut self, call: CallId, mut profile: ValueProfile) {
        let targets = &mut profile.targets;
        targets.sort_unstable_by_key(|it| Reverse((it.count, it.guid)));
        targets.truncate(self.loader.options.promotion.max_targets);
        self.loader.compiler.set_value_profile(call, &profile);
    }
}

/// Scales counts down together until they fit in branch weights.
fn fit_weights(counts: [u64; 2]) -> [u32; 2] {
    let divisor = counts[0].max(counts[1]) / u64::from(u32::MAX) + 1;
    counts.map(|count| (count / divisor) as u32)
}
