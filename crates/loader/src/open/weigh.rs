//! From samples at positions to a control-flow graph with weights.

use reheat_flow::{Graph, Successor};

use super::OpenFunction;
use super::inline::prorate;
use crate::compiler::{
    Addressing, Block, Body, Callee, Instruction, Operation, Position, Terminator,
};
use crate::options::Inference;

/// A call cannot be made unconditional, so one without samples was mostly merged with others like
/// it on a slow path.
const ODDS_AGAINST_UNSAMPLED_CALL: u32 = 4;

impl OpenFunction<'_, '_> {
    /// The control-flow graph, where a block weighs as much as its heaviest instruction.
    pub(super) fn weigh(&mut self, body: &Body) -> Graph {
        let weigh = |block: Block<'_>| {
            let instructions = block.instructions.iter();
            instructions.filter_map(|&it| self.weight(it)).max()
        };
        let weights: Vec<Option<u64>> = body.blocks().map(weigh).collect();
        let mut graph = Graph::default();
        for (block, &weight) in body.blocks().zip(&weights) {
            graph.push_block(weight, successors(body, block, &weights));
        }
        graph
    }

    fn weight(&mut self, instruction: Instruction) -> Option<u64> {
        if self.loader.addressing() == Addressing::Probes {
            let position = instruction.position()?;
            return Some(prorate(self.count_at(position)?, position.share));
        }
        match instruction {
            // Their lines are often those of the code that they lead to or come from.
            Instruction::Other(Operation::Branch | Operation::Phi | Operation::Intrinsic, _) => {
                None
            }
            Instruction::Other(_, position) => self.count_at(position),
            Instruction::Call(call) => {
                let is_flat_call =
                    call.callee != Callee::Indirect && !self.loader.samples.has_contexts;
                match is_flat_call.then(|| self.callee_instance(call)).flatten() {
                    None => self.count_at(call.position?),
                    Some(copy) if self.loader.options.counts.inference == Inference::Estimate => {
                        Some(self.loader.samples.entries(copy))
                    }
                    // The profiled build inlined this call and we did not, so it was not hot.
                    Some(_) => Some(0),
                }
            }
        }
    }

    fn count_at(&mut self, position: Position) -> Option<u64> {
        let instance = self.frame_instance(position.frame)?;
        let line = self.loader.samples.tree[instance].line(position.location)?;
        Some(line.count)
    }
}

fn successors<'a>(
    body: &'a Body,
    block: Block<'a>,
    weights: &'a [Option<u64>],
) -> impl Iterator<Item = Successor> + 'a {
    let numbered = block.successors.iter().enumerate();
    numbered.map(move |(slot, &next)| {
        let unwinds = block.terminator == Terminator::Invoke && slot == 1;
        let target = body.block(next as usize);
        let is_unsampled_call = weights[next as usize].is_none() && target.calls().next().is_some();
        Successor {
            block: next,
            unlikely: unwinds || target.terminator == Terminator::Unreachable,
            odds: if is_unsampled_call {
                1
            } else {
                ODDS_AGAINST_UNSAMPLED_CALL
            },
        }
    })
}
