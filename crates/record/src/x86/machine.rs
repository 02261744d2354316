//! The state of the interpreted thread, and access to operands.

use super::cost;
use super::flags::Flags;
use super::memory::Memory;
use super::op::{Halt, Op, Operand, Outcome, mask};
use super::unknown::Unknown;
use super::vector::Vector;
use super::vector::mode::Mode;

pub const RAX: usize = 0;
pub const RCX: usize = 1;
pub const RDX: usize = 2;
pub const RBX: usize = 3;
pub const RSP: usize = 4;
pub const RBP: usize = 5;
pub const RSI: usize = 6;
pub const RDI: usize = 7;
// Further slots let every address and operand be read in the same way, with no branch.
pub const NOTHING: usize = 16;
pub const FS_BASE: usize = 17;
pub const GS_BASE: usize = 18;
pub const IMMEDIATE: usize = 19;
const SLOTS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    pub rip: u64,
    pub(super) general: [u64; SLOTS],
    pub(super) flags: Flags,
    /// The direction flag.
    pub(super) backwards: bool,
    pub(super) vectors: [Vector; 16],
    pub(super) mode: Mode,
    pub(super) unknown: Unknown,
}

impl Registers {
    /// How much of an XSAVE area we use: up to the end of the AVX state.
    pub const XSAVE_SIZE: usize = 832;

    /// From what ptrace gives. `xsave` is in the standard format.
    pub fn new(user: &libc::user_regs_struct, xsave: &[u8; Self::XSAVE_SIZE]) -> Self {
        const MXCSR: usize = 24;
        const LOW_HALVES: usize = 160;
        const HIGH_HALVES: usize = 576;
        const DIRECTION: u64 = 1 << 10;

        let mut general = [0; SLOTS];
        general[..16].copy_from_slice(&[
            user.rax, user.rcx, user.rdx, user.rbx, user.rsp, user.rbp, user.rsi, user.rdi,
            user.r8, user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15,
        ]);
        general[FS_BASE] = user.fs_base;
        general[GS_BASE] = user.gs_base;
        let vectors = std::array::from_fn(|index| {
            let mut vector = Vector::default();
            vector.0[..16].copy_from_slice(&xsave[LOW_HALVES + 16 * index..][..16]);
            vector.0[16..].copy_from_slice(&xsave[HIGH_HALVES + 16 * index..][..16]);
            vector
        });
        Self {
            rip: user.rip,
            general,
            flags: Flags::from_rflags(user.eflags),
            backwards: user.eflags & DIRECTION != 0,
            vectors,
            mode: Mode {
                x87_control: u16::from_le_bytes([xsave[0], xsave[1]]),
                mxcsr: u32::from_le_bytes(std::array::from_fn(|index| xsave[MXCSR + index])),
                flags_are_unknown: false,
            },
            unknown: Unknown::default(),
        }
    }

    pub fn stack_pointer(&self) -> u64 {
        self.general[RSP]
    }

    pub fn frame_pointer(&self) -> u64 {
        self.general[RBP]
    }
}

pub struct Machine<'a> {
    pub registers: Registers,
    pub memory: &'a mut Memory,
    /// What the instructions so far have cost, but for their cache lines.
    pub spent: u64,
    budget: u64,
}

impl<'a> Machine<'a> {
    pub fn new(registers: Registers, memory: &'a mut Memory, budget: u64) -> Self {
        Self {
            registers,
            memory,
            spent: 0,
            budget,
        }
    }

    /// What is left of the budget. Negative once it is overdrawn.
    pub fn balance(&self) -> i64 {
        self.budget as i64 - (self.spent + self.memory.lines_touched() * cost::NEW_LINE) as i64
    }

    /// Runs an op whose inputs are all known. `rip` already points past it.
    #[inline(always)]
    pub fn execute(&mut self, op: &Op) -> Outcome {
        self.registers.general[IMMEDIATE] = op.immediate;
        (op.run)(self, op)
    }

    #[inline(always)]
    fn slot(&self, slot: u8) -> u64 {
        self.registers.general[usize::from(slot) % SLOTS]
    }

    #[inline(always)]
    pub fn address(&self, op: &Op) -> u64 {
        let address = op.address;
        (self.slot(address.index).wrapping_mul(address.scale.into()))
            .wrapping_add(self.slot(address.base))
            .wrapping_add(self.slot(address.segment))
            .wrapping_add(op.displacement)
    }

    #[inline(always)]
    pub fn get(&self, register: Operand) -> u64 {
        self.slot(register.slot) >> (register.shift % 64) & mask(register.size)
    }

    /// Writes of one or two bytes keep the rest of the register. Those of four clear it.
    #[inline(always)]
    pub fn set(&mut self, register: Operand, value: u64) {
        let field = mask(register.size) << (register.shift % 64);
        let kept = if register.size < 4 { !field } else { 0 };
        let slot = &mut self.registers.general[usize::from(register.slot) % SLOTS];
        *slot = *slot & kept | value << (register.shift % 64) & field;
    }

    /// Reads scalar operand `index` of an op whose operand `M` is in memory.
    #[inline(always)]
    pub fn read<const M: usize>(&mut self, op: &Op, index: usize) -> Result<u64, Halt> {
        if index == M {
            self.memory.load(self.address(op), op.operands[index].size)
        } else {
            Ok(self.get(op.operands[index]))
        }
    }

    /// The counterpart of [`Self::read`].
    #[inline(always)]
    pub fn write<const M: usize>(&mut self, op: &Op, index: usize, value: u64) -> Outcome {
        if index == M {
            let size = op.operands[index].size;
            self.memory.store(self.address(op), size, value)
        } else {
            self.set(op.operands[index], value);
            Ok(())
        }
    }

    /// Writes the first operand and then the flags.
    #[inline(always)]
    pub fn finish<const M: usize>(&mut self, op: &Op, value: u64, flags: Flags) -> Outcome {
        self.write::<M>(op, 0, value)?;
        self.registers.flags = flags;
        Ok(())
    }

    #[inline(always)]
    pub fn push(&mut self, value: u64) -> Outcome {
        let top = self.registers.general[RSP].wrapping_sub(8);
        self.memory.store(top, 8, value)?;
        self.registers.general[RSP] = top;
        Ok(())
    }

    /// Pops from a stack whose top is at `top`.
    #[inline(always)]
    pub fn pop(&mut self, top: u64) -> Result<u64, Halt> {
        let value = self.memory.load(top, 8)?;
        self.registers.general[RSP] = top.wrapping_add(8);
        Ok(value)
    }
}
