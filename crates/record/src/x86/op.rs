//! Instructions in the form in which they are run.

use iced_x86::{ConditionCode, Instruction, Mnemonic, OpKind, Register};

use super::machine::{FS_BASE, GS_BASE, IMMEDIATE, Machine, NOTHING};
use super::{bits, control, integer, string, vector};

/// Why an instruction was not carried out. It has then changed no register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// We cannot compute its result.
    Unknown,
    /// It traps, touches memory that we cannot read, or overwrites code.
    Fault,
    SystemCall,
    Pause,
    /// It would take longer than the burst has left.
    TooLong,
}

pub type Outcome = Result<(), Halt>;
pub type Semantics = fn(&mut Machine, &Op) -> Outcome;

/// The value of [`Op::memory`] when no operand is in memory.
pub const NO_MEMORY: usize = 4;

/// Picks the copy of a function that is compiled for the place of the op's memory operand, which
/// saves a badly predicted test for each operand.
macro_rules! specialise {
    ($op:expr, $function:ident $(, $parameter:expr)*) => {
        match $op.memory {
            0 => $function::<0 $(, { $parameter })*> as Semantics,
            1 => $function::<1 $(, { $parameter })*>,
            2 => $function::<2 $(, { $parameter })*>,
            _ => $function::<{ $crate::x86::op::NO_MEMORY } $(, { $parameter })*>,
        }
    };
}
pub(super) use specialise;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Absent,
    /// A general register or an immediate.
    Scalar,
    Vector,
    Memory,
}

#[derive(Clone, Copy, Default)]
pub struct Operand {
    pub kind: Kind,
    /// The index in the general or the vector registers.
    pub slot: u8,
    /// 8 for `ah`, `bh`, `ch` and `dh`.
    pub shift: u8,
    /// In bytes.
    pub size: u8,
}

impl Operand {
    pub fn register(slot: usize, size: u8) -> Self {
        Self {
            kind: Kind::Scalar,
            slot: slot as u8,
            shift: 0,
            size,
        }
    }

    pub fn bits(self) -> u32 {
        u32::from(self.size) * 8
    }
}

/// The parts of an address. Those that it lacks name a slot that holds zero.
#[derive(Clone, Copy, Default)]
pub struct Address {
    pub segment: u8,
    pub base: u8,
    pub index: u8,
    pub scale: u8,
}

#[derive(Clone, Copy)]
pub struct Op {
    pub run: Semantics,
    /// An immediate, or the target of a branch.
    pub immediate: u64,
    pub displacement: u64,
    pub address: Address,
    pub operands: [Operand; 4],
    /// Which operand is in memory.
    pub memory: u8,
    pub condition: ConditionCode,
    /// Whether it is VEX-encoded, and so clears the upper half of a vector that it writes.
    pub vex: bool,
    /// From the start of its block, in bytes.
    pub offset: u8,
}

impl Op {
    pub fn new(instruction: &Instruction, offset: u8) -> Self {
        let mut op = Self {
            run: |_, _| Err(Halt::Unknown),
            immediate: 0,
            displacement: 0,
            address: Address::default(),
            operands: Default::default(),
            memory: NO_MEMORY as u8,
            condition: instruction.condition_code(),
            vex: instruction.encoding() == iced_x86::EncodingKind::VEX,
            offset,
        };
        if let Some(run) = op.lower(instruction) {
            op.run = run;
        }
        op
    }

    /// Fills in the operands and finds the semantics, if we have them.
    pub(super) fn lower(&mut self, instruction: &Instruction) -> Option<Semantics> {
        if instruction.is_string_instruction() {
            return string::lower(instruction, self);
        }
        if has_no_effect(instruction.mnemonic()) {
            return Some(|_, _| Ok(()));
        }
        if !self.vex && instruction.encoding() != iced_x86::EncodingKind::Legacy {
            return None;
        }
        for index in 0..instruction.op_count() {
            let operand = self.operand(instruction, index)?;
            *self.operands.get_mut(index as usize)? = operand;
        }
        integer::lower(instruction, self)
            .or_else(|| control::lower(instruction, self))
            .or_else(|| bits::lower(instruction, self))
            .or_else(|| vector::lower(instruction, self))
    }

    fn operand(&mut self, instruction: &Instruction, index: u32) -> Option<Operand> {
        match instruction.op_kind(index) {
            OpKind::Register => register_operand(instruction.op_register(index)),
            OpKind::Memory => {
                self.memory = index as u8;
                self.address = address(instruction)?;
                self.displacement = instruction.memory_displacement64();
                Some(Operand {
                    kind: Kind::Memory,
                    size: instruction.memory_size().size().try_into().ok()?,
                    ..Operand::default()
                })
            }
            OpKind::NearBranch64 => {
                self.immediate = instruction.near_branch64();
                Some(Operand::register(IMMEDIATE, 8))
            }
            _ => {
                self.immediate = instruction.try_immediate(index).ok()?;
                Some(Operand::register(IMMEDIATE, 8))
            }
        }
    }
}

fn register_operand(register: Register) -> Option<Operand> {
    let kind = if register.is_gpr() {
        Kind::Scalar
    } else if register.is_xmm() || register.is_ymm() {
        Kind::Vector
    } else {
        return None;
    };
    let is_high_byte = (Register::AH..=Register::BH).contains(&register);
    Some(Operand {
        kind,
        slot: register.full_register().number() as u8,
        shift: if is_high_byte { 8 } else { 0 },
        size: register.size() as u8,
    })
}

fn address(instruction: &Instruction) -> Option<Address> {
    let slot = |register: Register| match register {
        // iced has added the instruction pointer to the displacement.
        Register::None | Register::RIP => Some(NOTHING as u8),
        _ => register.is_gpr64().then(|| register.number() as u8),
    };
    let segment = match instruction.memory_segment() {
        _ if instruction.mnemonic() == Mnemonic::Lea => NOTHING,
        Register::FS => FS_BASE,
        Register::GS => GS_BASE,
        _ => NOTHING,
    };
    Some(Address {
        segment: segment as u8,
        base: slot(instruction.memory_base())?,
        index: slot(instruction.memory_index())?,
        scale: instruction.memory_index_scale() as u8,
    })
}

pub fn has_no_effect(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(mnemonic, Nop | Endbr64 | Lfence | Mfence | Sfence)
        || matches!(mnemonic, Prefetcht0 | Prefetcht1 | Prefetcht2)
        || matches!(mnemonic, Prefetchnta | Prefetchw)
}

/// The low `size` bytes.
#[inline(always)]
pub fn mask(size: u8) -> u64 {
    u64::MAX >> (64_u32.wrapping_sub(8 * u32::from(size)) % 64)
}

/// The low `bits` bits of `value` as a signed number.
#[inline(always)]
pub fn signed(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}
