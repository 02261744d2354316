//! The control registers of floating point, which glibc reads in `printf`, `sin` and others.

use iced_x86::{Instruction, Mnemonic};

use crate::x86::op::{Halt, Outcome, Semantics};

const EXCEPTION_FLAGS: u32 = 0x3f;
const INEXACT: u32 = 0x20;
const DEFAULT: u32 = 0x1f80;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    pub x87_control: u16,
    pub mxcsr: u32,
    /// Whether an operation may have raised an exception flag that `mxcsr` does not show.
    pub flags_are_unknown: bool,
}

impl Mode {
    /// Admits an operation if the thread rounds to nearest, keeps denormals and traps on nothing.
    /// One that `is_tame` can raise no flag but "inexact", which nearly all threads have raised.
    pub(super) fn admit(&mut self, is_tame: bool) -> Outcome {
        if self.mxcsr & !EXCEPTION_FLAGS != DEFAULT {
            return Err(Halt::Unknown);
        }
        self.flags_are_unknown |= !is_tame || self.mxcsr & INEXACT == 0;
        Ok(())
    }
}

pub fn lower(instruction: &Instruction) -> Option<Semantics> {
    use Mnemonic::*;
    Some(match instruction.mnemonic() {
        Stmxcsr | Vstmxcsr => |m, op| {
            if m.registers.mode.flags_are_unknown {
                return Err(Halt::Unknown);
            }
            m.write::<0>(op, 0, m.registers.mode.mxcsr.into())
        },
        Ldmxcsr | Vldmxcsr => |m, op| {
            m.registers.mode.mxcsr = m.read::<0>(op, 0)? as u32;
            m.registers.mode.flags_are_unknown = false;
            Ok(())
        },
        Fnstcw => |m, op| m.write::<0>(op, 0, m.registers.mode.x87_control.into()),
        Fldcw => |m, op| {
            const WRITABLE: u16 = 0x1f3f;
            const ALWAYS_SET: u16 = 0x40;
            m.registers.mode.x87_control = m.read::<0>(op, 0)? as u16 & WRITABLE | ALWAYS_SET;
            Ok(())
        },
        _ => return None,
    })
}

/// Whether an instruction writes a control register.
pub fn is_changed_by(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(
        mnemonic,
        Ldmxcsr | Vldmxcsr | Fldcw | Fldenv | Fnstenv | Fninit | Fnsave | Frstor
    )
}
