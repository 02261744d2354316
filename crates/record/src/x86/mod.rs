//! The look-ahead interpreter: which branches is a stopped x86-64 thread about to take?
//!
//! Instructions are decoded once into [`op::Op`]s, each a function and its operands. Those
//! functions compute on plain numbers. What cannot be computed is the business of [`unknown`].

mod bits;
mod code;
mod control;
mod cost;
mod flags;
mod integer;
mod machine;
mod memory;
mod op;
mod string;
mod unknown;
mod vector;

#[cfg(test)]
mod tests;

use reheat_trace::Branch;
use reheat_trace::write::MAX_BRANCHES;

pub use code::Code;
use control::Transfer;
use machine::Machine;
pub use machine::Registers;
pub use memory::{Memory, Source};
use op::Halt;

use crate::End;

/// How far a burst may overrun in search of a good place to end.
const GRACE_COST: i64 = 400;
const GRACE_BRANCHES: usize = 32;

/// What a thread is about to do.
#[derive(Default)]
pub struct Burst {
    /// The taken branches, oldest first.
    pub branches: Vec<Branch>,
    /// Whether the thread will have just been called, with the return address on top of its stack.
    pub ends_at_entry: bool,
    pub instructions: u64,
    /// What is left of the budget.
    pub unspent: u64,
    /// The start of each block that was not in the decode cache, or had changed.
    pub new_code: Vec<u64>,
}

/// Interprets from `registers` until it has spent `budget` (see [`cost`]), and leaves them and
/// `memory` as they will be.
pub fn look_ahead(
    registers: &mut Registers,
    memory: &mut Memory,
    code: &mut Code,
    budget: u64,
    burst: &mut Burst,
) -> End {
    burst.branches.clear();
    burst.new_code.clear();
    burst.instructions = 0;
    code.distrust();
    let mut machine = Machine::new(registers.clone(), memory, budget);
    let end = run(&mut machine, code, burst);
    burst.unspent = machine.balance().max(0) as u64;
    *registers = machine.registers;
    end
}

fn run(machine: &mut Machine, code: &mut Code, burst: &mut Burst) -> End {
    let mut spin = SpinDetector::default();
    let mut previous = None;
    let mut arrival = Transfer::None;
    loop {
        let start = machine.registers.rip;
        let Some(id) = code.find(start, previous, machine.memory, &mut burst.new_code) else {
            return End::Fault;
        };
        previous = Some(id);
        burst.ends_at_entry = arrival == Transfer::Call;
        let room = MAX_BRANCHES - burst.branches.len();
        if machine.balance() <= 0 || room <= GRACE_BRANCHES {
            // llvm-profgen drops samples that end in a prologue or an epilogue, so go on a little.
            let is_in_body = matches!(arrival, Transfer::Conditional | Transfer::Return)
                && !code.block(id).is_epilogue();
            if is_in_body || machine.balance() <= -GRACE_COST || room == 0 {
                return End::Length;
            }
        }
        if spin.is_stuck(machine, burst.branches.len()) {
            burst.branches.truncate(spin.branches);
            return End::SpinWait;
        }
        if let Err(end) = run_block(machine, code, id, burst) {
            burst.ends_at_entry &= machine.registers.rip == start;
            return end;
        }

        let to = machine.registers.rip;
        machine.spent += code.leave(id, to);
        let block = code.block(id);
        arrival = Transfer::None;
        if block.transfer.is_unconditional() || to != block.end() {
            let from = block.last_instruction();
            burst.branches.push(Branch { from, to });
            arrival = block.transfer;
        }
    }
}

/// Runs a block to its end, or up to the instruction that ends the burst.
fn run_block(
    machine: &mut Machine,
    code: &mut Code,
    id: code::BlockId,
    burst: &mut Burst,
) -> Result<(), End> {
    let start = machine.registers.rip;
    machine.registers.rip = code.block(id).end();
    let count = code.ops(id).len();
    let mut done = 0;
    if machine.registers.unknown.is_empty() {
        for op in code.ops(id) {
            // An op that halts has changed nothing, so the careful loop can try it again.
            if machine.execute(op).is_err() {
                break;
            }
            done += 1;
        }
    }
    let mut outcome = Ok(());
    if done < count {
        let (ops, effects) = code.ops_with_effects(id);
        for (op, effects) in ops.iter().zip(effects).skip(done) {
            if let Err(halt) = unknown::execute(machine, op, effects) {
                machine.registers.rip = start + u64::from(op.offset);
                outcome = Err(halt.into());
                break;
            }
            done += 1;
        }
    }
    burst.instructions += done as u64;
    outcome
}

impl From<Halt> for End {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Unknown => End::Unknown,
            Halt::Fault => End::Fault,
            Halt::SystemCall => End::SystemCall,
            Halt::Pause => End::SpinWait,
            Halt::TooLong => End::Length,
        }
    }
}

/// Finds loops that only another thread can end, since they come back to the same state. It
/// compares with a snapshot that is renewed at doubling intervals (Brent's algorithm).
#[derive(Default)]
struct SpinDetector {
    snapshot: Option<Registers>,
    memory_changes: u64,
    branches: usize,
}

impl SpinDetector {
    fn is_stuck(&mut self, machine: &Machine, branches: usize) -> bool {
        let memory_changes = machine.memory.changes();
        if let Some(snapshot) = &self.snapshot
            && snapshot.rip == machine.registers.rip
            && self.memory_changes == memory_changes
            && *snapshot == machine.registers
        {
            return true;
        }
        if branches > 2 * self.branches {
            self.snapshot = Some(machine.registers.clone());
            self.memory_changes = memory_changes;
            self.branches = branches;
        }
        false
    }
}
