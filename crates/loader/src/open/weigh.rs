//! From samples at positions to a control-flow graph with weights.

use reheat_flow::{Graph, Successor};

use super::OpenFunction;
use super::inline::prorate;
use crate::compiler::{
    Addressing, Block, Body, Callee, Instruction, Operation, Position, Terminator,
};

impl OpenFunction<'_, '_> {
    /// The control-flow graph, where a block weighs as much as its heaviest instruction.
    pub(super) fn weigh(&mut self, body: &Body) -> Graph {
        let mut graph = Graph::default();
        for block in body.blocks() {
            let weights = block.instructions.iter();
            let weight = weights.filter_map(|&it| self.weight(it)).max();
            graph.push_block(weight, successors(body, block));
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
                // The profiled build inlined this call and we did not, so it was not hot.
                let was_inlined = call.callee != Callee::Indirect
                    && !self.loader.samples.has_contexts
                    && self.callee_instance(call).is_some();
                if was_inlined {
                    Some(0)
                } else {
                    self.count_at(call.position?)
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

fn successors<'a>(body: &'a Body, block: Block<'a>) -> impl Iterator<Item = Successor> + 'a {
    let numbered = block.successors.iter().enumerate();
    numbered.map(move |(slot, &next)| {
        let unwinds = block.terminator == Terminator::Invoke && slot == 1;
        let ends = body.block(next as usize).terminator == Terminator::Unreachable;
        Successor {
            unlikely: unwinds || ends,
            ..Successor::to(next)
        }
    })
}
