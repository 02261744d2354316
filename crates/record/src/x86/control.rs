//! Branches and the stack.

use iced_x86::{Code, FlowControl, Instruction, Mnemonic};

use super::machine::{Machine, RBP, RCX, RSP};
use super::op::{Halt, Op, Outcome, Semantics, specialise};

/// How a block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// It runs into the next one.
    None,
    Conditional,
    Jump,
    IndirectJump,
    Call,
    IndirectCall,
    Return,
}

impl Transfer {
    pub(super) fn of(instruction: &Instruction) -> Self {
        match instruction.flow_control() {
            FlowControl::Next => Self::None,
            FlowControl::ConditionalBranch => Self::Conditional,
            FlowControl::IndirectBranch => Self::IndirectJump,
            FlowControl::Call => Self::Call,
            FlowControl::IndirectCall => Self::IndirectCall,
            FlowControl::Return => Self::Return,
            _ => Self::Jump,
        }
    }

    pub(super) fn is_unconditional(self) -> bool {
        !matches!(self, Self::None | Self::Conditional)
    }
}

pub fn lower(instruction: &Instruction, op: &Op) -> Option<Semantics> {
    Some(match instruction.code() {
        Code::Jmp_rel8_64 | Code::Jmp_rel32_64 | Code::Jmp_rm64 => specialise!(op, jump),
        Code::Call_rel32_64 | Code::Call_rm64 => specialise!(op, call),
        Code::Retnq => |m, _| {
            m.registers.rip = m.pop(m.registers.general[RSP])?;
            Ok(())
        },
        Code::Jrcxz_rel8_64 => |m, op| branch_if(m, op, m.registers.general[RCX] == 0),
        _ if instruction.is_jcc_short_or_near() => {
            |m, op| branch_if(m, op, m.registers.flags.satisfy(op.condition)?)
        }
        Code::Push_r64 | Code::Push_rm64 | Code::Pushq_imm8 | Code::Pushq_imm32 => {
            specialise!(op, push)
        }
        Code::Pop_r64 => |m, op| {
            let value = m.pop(m.registers.general[RSP])?;
            m.set(op.operands[0], value);
            Ok(())
        },
        Code::Leaveq => |m, _| {
            m.registers.general[RBP] = m.pop(m.registers.general[RBP])?;
            Ok(())
        },
        _ => match instruction.mnemonic() {
            Mnemonic::Syscall => |_, _| Err(Halt::SystemCall),
            Mnemonic::Pause => |_, _| Err(Halt::Pause),
            Mnemonic::Ud2 | Mnemonic::Int3 | Mnemonic::Hlt => |_, _| Err(Halt::Fault),
            _ => return None,
        },
    })
}

fn branch_if(m: &mut Machine, op: &Op, taken: bool) -> Outcome {
    m.registers.rip = std::hint::select_unpredictable(taken, op.immediate, m.registers.rip);
    Ok(())
}

fn jump<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    m.registers.rip = m.read::<M>(op, 0)?;
    Ok(())
}

fn call<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let target = m.read::<M>(op, 0)?;
    m.push(m.registers.rip)?;
    m.registers.rip = target;
    Ok(())
}

fn push<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let value = m.read::<M>(op, 0)?;
    m.push(value)
}
