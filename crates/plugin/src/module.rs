//! An LLVM module, as the loader's [`Compiler`].

use std::fmt::Display;

use reheat_loader::compiler::{
    Addressing, Body, Call, CallId, Callee, Compiler, Cost, Detail, Frame, FrameId, Function,
    FunctionId, Instruction, Mark, Operation, Position, Remark, SubprogramId, ValueProfile,
};
use reheat_profile::{Cutoff, Location, Summary};

use crate::abi::{self, Host, NONE, Slice, Text};

/// The module behind a host.
pub struct Module<'a>(pub &'a mut Host);

fn position(raw: abi::Position) -> Option<Position> {
    (raw.frame != NONE).then_some(Position {
        frame: FrameId(raw.frame),
        location: Location::new(raw.line, raw.discriminator),
        share: raw.share,
    })
}

fn call(raw: abi::Call) -> Call {
    let callee = match raw.callee {
        NONE if raw.is_indirect => Callee::Indirect,
        NONE => Callee::Opaque,
        function => Callee::Direct(FunctionId(function)),
    };
    Call {
        id: CallId(raw.id),
        callee,
        position: position(raw.at),
    }
}

fn instruction(raw: &abi::Instruction) -> Option<Instruction> {
    let operation = match raw.does {
        abi::Operation::Call => return Some(Instruction::Call(call(raw.site))),
        abi::Operation::Plain => Operation::Plain,
        abi::Operation::Branch => Operation::Branch,
        abi::Operation::Phi => Operation::Phi,
        abi::Operation::Intrinsic => Operation::Intrinsic,
    };
    Some(Instruction::Other(operation, position(raw.site.at)?))
}

/// The bridge gives the reason for a failure, and nothing for a success.
fn unless(obstacle: Text<'_>) -> Result<(), String> {
    match obstacle.get() {
        [] => Ok(()),
        _ => Err(obstacle.to_text()),
    }
}

impl Compiler for Module<'_> {
    fn functions(&mut self) -> Vec<Function> {
        let function = |facts: &abi::FunctionFacts<'_>| Function {
            name: facts.name.to_text(),
            suffix_policy: facts.suffix_policy.to_text(),
            is_defined: facts.is_defined,
            is_imported: facts.is_imported,
            wants_profile: facts.wants_profile,
            has_debug_info: facts.has_debug_info,
            claims_accuracy: facts.claims_accuracy,
            has_entry_count: facts.has_entry_count,
        };
        abi::bridge_functions(self.0)
            .get()
            .iter()
            .map(function)
            .collect()
    }

    fn probe_checksums(&mut self) -> Vec<(u64, u64)> {
        let checksums = abi::bridge_probe_checksums(self.0).get();
        checksums.iter().map(|it| (it.guid, it.value)).collect()
    }

    fn cutoffs(&mut self) -> Vec<Cutoff> {
        abi::bridge_cutoffs(self.0)
            .get()
            .iter()
            .map(Cutoff::from)
            .collect()
    }

    fn references(&mut self, function: FunctionId) -> Vec<FunctionId> {
        let referenced = abi::bridge_references(self.0, function.0).get();
        referenced.iter().copied().map(FunctionId).collect()
    }

    fn size(&mut self, function: FunctionId) -> u32 {
        abi::bridge_size(self.0, function.0)
    }

    fn subprogram_name(&mut self, subprogram: SubprogramId) -> String {
        abi::bridge_subprogram_name(self.0, subprogram.0).to_text()
    }

    fn open(&mut self, function: FunctionId, addressing: Addressing) {
        abi::bridge_open(self.0, function.0, addressing == Addressing::Probes);
    }

    fn body(&mut self, detail: Detail) -> Body {
        let raw = abi::bridge_body(self.0, detail == Detail::Calls);
        let (instructions, successors) = (raw.instructions.get(), raw.successors.get());
        let blocks = raw.blocks.get();
        let mut body = Body::with_capacity(blocks.len(), instructions.len(), successors.len());
        let mut start = (0, 0);
        for block in blocks {
            let end = (
                block.instructions_end as usize,
                block.successors_end as usize,
            );
            body.push(
                instructions[start.0..end.0].iter().filter_map(instruction),
                &successors[start.1..end.1],
                block.ends_in,
                block.has_weights,
            );
            start = end;
        }
        body
    }

    fn call(&mut self, id: CallId) -> Call {
        call(abi::bridge_call(self.0, id.0))
    }

    fn frame(&mut self, frame: FrameId) -> Frame {
        let raw = abi::bridge_frame(self.0, frame.0);
        Frame {
            subprogram: SubprogramId(raw.subprogram),
            call_site: position(raw.call_site),
        }
    }

    fn inline_cost(&mut self, call: CallId, allows_recursion: bool) -> Cost {
        let cost = abi::bridge_inline_cost(self.0, call.0, allows_recursion);
        match cost.is {
            abi::Verdict::Costs => Cost::Of(cost.value),
            abi::Verdict::Always => Cost::Always,
            abi::Verdict::Never => Cost::Never(cost.reason.to_text()),
        }
    }

    fn check_promotion(&mut self, call: CallId, target: FunctionId) -> Result<(), String> {
        unless(abi::bridge_promotion_obstacle(self.0, call.0, target.0))
    }

    fn would_be_forced_in(&mut self, target: FunctionId) -> bool {
        abi::bridge_would_be_forced_in(self.0, target.0)
    }

    fn value_profile(&mut self, call: CallId) -> ValueProfile {
        let mut total = 0;
        let targets = abi::bridge_targets(self.0, call.0, &mut total)
            .get()
            .to_vec();
        ValueProfile { total, targets }
    }

    fn inline(&mut self, call: CallId) -> Result<Vec<CallId>, String> {
        let mut exposed = Slice::from(&[][..]);
        unless(abi::bridge_inline(self.0, call.0, &mut exposed))?;
        Ok(exposed.get().iter().copied().map(CallId).collect())
    }

    fn promote(&mut self, call: CallId, target: FunctionId, [taken, missed]: [u32; 2]) -> CallId {
        CallId(abi::bridge_promote(self.0, call.0, target.0, taken, missed))
    }

    fn set_value_profile(&mut self, call: CallId, profile: &ValueProfile) {
        abi::bridge_set_targets(self.0, call.0, profile.targets[..].into(), profile.total);
    }

    fn set_share(&mut self, call: CallId, share: f32) {
        abi::bridge_set_share(self.0, call.0, share);
    }

    fn set_call_count(&mut self, call: CallId, count: Option<u32>) {
        abi::bridge_set_call_weights(self.0, call.0, count.as_slice().into());
    }

    fn set_branch_weights(&mut self, block: usize, weights: &[u32]) {
        abi::bridge_set_branch_weights(self.0, block as u32, weights.into());
    }

    fn set_entry_count(&mut self, function: FunctionId, count: u64, imports: &[u64]) {
        abi::bridge_set_entry_count(self.0, function.0, count, imports.into());
    }

    fn add_entries(&mut self, function: FunctionId, count: u64) {
        abi::bridge_add_entries(self.0, function.0, count.try_into().unwrap_or(i64::MAX));
    }

    fn mark(&mut self, function: FunctionId, mark: Mark) {
        abi::bridge_mark(self.0, function.0, mark);
    }

    fn set_summary(&mut self, summary: &Summary, is_partial: bool) {
        let cutoff = |cutoff: &Cutoff| abi::Cutoff {
            per_million: cutoff.cutoff,
            min_count: cutoff.min_count,
            num_counts: cutoff.num_counts,
        };
        let cutoffs: Vec<abi::Cutoff> = summary.cutoffs.iter().map(cutoff).collect();
        let summary = abi::Summary {
            cutoffs: cutoffs[..].into(),
            total: summary.total_count,
            max_count: summary.max_count,
            max_function_count: summary.max_function_count,
            num_counts: summary.num_counts,
            num_functions: summary.num_functions,
            is_partial,
        };
        abi::bridge_set_summary(self.0, &summary);
    }

    fn remove_probes(&mut self) {
        abi::bridge_remove_probes(self.0);
    }

    fn suggest_option(&mut self, name: &str, value: &str) {
        abi::bridge_suggest_option(name.into(), value.into());
    }

    fn wants_remarks(&mut self) -> bool {
        abi::bridge_wants_remarks(self.0)
    }

    fn remark(&mut self, kind: Remark, call: Option<CallId>, message: &dyn Display) {
        let (call, message) = (call.map_or(NONE, |call| call.0), message.to_string());
        abi::bridge_remark(self.0, call, kind == Remark::Missed, message[..].into());
    }

    fn warn(&mut self, message: &dyn Display) {
        abi::bridge_warn(self.0, format!("reheat: {message}")[..].into());
    }
}
