//! An estimate of the time that the CPU will take, by which bursts are measured out.
//!
//! A timer starts bursts more often in slow code than in fast code. Were they all of the same
//! number of instructions, slow code would be counted too often. Bursts of the same *duration* are
//! shorter there in just the measure that makes up for it.
//!
//! The unit is an issue slot, a sixth of a cycle or so. The weights of calls, turns and cache lines
//! are fitted to exact counts of the benchmark programs, and any within a factor of two do about as
//! well. Those of slow instructions are rough throughputs.

use iced_x86::{Instruction, Mnemonic};

/// A call, with its return.
const CALL: u16 = 24;
/// A branch that goes elsewhere than last time, and so may be mispredicted.
pub const TURN: u64 = 24;
/// The first touch of a cache line, which may miss.
pub const NEW_LINE: u64 = 32;

pub fn of(instruction: &Instruction) -> u16 {
    use Mnemonic::*;
    match instruction.mnemonic() {
        Call => 1 + CALL,
        Div | Idiv => 60,
        Divss | Divsd | Divps | Divpd | Vdivss | Vdivsd | Vdivps | Vdivpd => 30,
        Sqrtss | Sqrtsd | Sqrtps | Sqrtpd | Vsqrtss | Vsqrtsd | Vsqrtps | Vsqrtpd => 40,
        _ if instruction.has_lock_prefix() || instruction.is_string_instruction() => 60,
        _ => 1,
    }
}
