//! Values that we cannot compute.
//!
//! Ops know nothing of these. Once there is one, each op is first checked against iced's tables of
//! what it reads and writes. If it reads an unknown, or has no semantics here, what it writes
//! becomes unknown. The burst ends if that is the next instruction or the place of a store.

use std::ops::Range;

use iced_x86::{
    CpuidFeature, EncodingKind, FlowControl, Instruction, InstructionInfoFactory, Mnemonic,
    OpAccess, OpKind, Register, RflagsBits, UsedMemory,
};

use super::flags;
use super::machine::{FS_BASE, GS_BASE, Machine, RSP};
use super::op::{Halt, Op, Outcome, has_no_effect};
use super::vector::mode;

/// A bit for each general register, then for each low half and each high half of a vector.
type RegisterSet = u64;
pub const LOW_HALVES: u32 = 16;
pub const HIGH_HALVES: u32 = 32;

/// Past this many separate unknown ranges of memory, little is left to be learnt.
const MAX_RANGES: usize = 64;

/// The registers and memory whose contents here mean nothing. Flags keep their own account.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unknown {
    pub registers: RegisterSet,
    pub memory: Vec<Range<u64>>,
}

impl Unknown {
    pub fn is_empty(&self) -> bool {
        self.registers == 0 && self.memory.is_empty()
    }

    fn overlaps(&self, range: &Range<u64>) -> bool {
        let overlaps = |other: &Range<u64>| other.start < range.end && range.start < other.end;
        self.memory.iter().any(overlaps)
    }

    fn learn(&mut self, known: &Range<u64>) {
        if self.overlaps(known) {
            let around = |range: &Range<u64>| {
                let before = range.start..range.end.min(known.start);
                [before, range.start.max(known.end)..range.end]
            };
            let pieces = self.memory.iter().flat_map(around);
            self.memory = pieces.filter(|piece| !piece.is_empty()).collect();
        }
    }

    fn forget(&mut self, range: Range<u64>) -> Outcome {
        self.learn(&range);
        let touches =
            |other: &&mut Range<u64>| other.end == range.start || other.start == range.end;
        match self.memory.iter_mut().find(touches) {
            Some(other) => *other = other.start.min(range.start)..other.end.max(range.end),
            None => self.memory.push(range),
        }
        if self.memory.len() > MAX_RANGES {
            return Err(Halt::Unknown);
        }
        Ok(())
    }
}

/// What an instruction reads and writes.
#[derive(Default)]
pub struct Effects {
    reads: RegisterSet,
    writes: RegisterSet,
    /// Those of `writes` that keep nothing of their old value.
    replaces: RegisterSet,
    flags_written: u8,
    memory: Vec<UsedMemory>,
    /// Whether it touches other bytes than those of `memory`.
    memory_is_inexact: bool,
    /// What a push or a pop adds to the stack pointer.
    stack_change: i32,
    /// Whether the above is all that it does.
    can_be_skipped: bool,
}

impl Effects {
    pub fn of(instruction: &Instruction, factory: &mut InstructionInfoFactory) -> Self {
        use Mnemonic::*;
        let mnemonic = instruction.mnemonic();
        let mut effects = Self::default();
        if mnemonic == Vzeroupper {
            effects.replaces = 0xffff << HIGH_HALVES;
        }
        if mnemonic == Vzeroupper || has_no_effect(mnemonic) {
            return effects;
        }

        let info = factory.info(instruction);
        let mut writes_segment = false;
        for used in info.used_registers() {
            let (register, access) = (used.register(), used.access());
            let set = register_set(register);
            if may_write(access) {
                effects.writes |= set;
                writes_segment |= register.is_segment_register();
            }
            // iced leaves out that the bit scans keep their destination when given zero.
            if access != OpAccess::Write || matches!(mnemonic, Bsf | Bsr) {
                effects.reads |= set;
            } else if register.size() >= 4 {
                effects.replaces |= set;
            }
        }
        effects.flags_written = flags::from_iced(instruction.rflags_modified());
        effects.memory = info.used_memory().to_vec();
        effects.memory_is_inexact = effects
            .memory
            .iter()
            .any(|used| used.memory_size().size() == 0)
            || instruction.is_string_instruction()
            || matches!(mnemonic, Vmaskmovps | Vmaskmovpd | Vpmaskmovd | Vpmaskmovq)
            || matches!(mnemonic, Bt | Bts | Btr | Btc)
                && instruction.op0_kind() == OpKind::Memory
                && instruction.op1_kind() == OpKind::Register;
        if matches!(mnemonic, Push | Pop) {
            effects.stack_change = instruction.stack_pointer_increment();
        }
        let pops_oddly = mnemonic == Pop
            && (instruction.op0_kind() == OpKind::Memory
                || instruction.op0_register().full_register() == Register::RSP);
        effects.can_be_skipped = !(effects.memory_is_inexact || writes_segment || pops_oddly)
            && only_computes(instruction);
        effects
    }
}

/// Whether an instruction changes nothing but the operands and flags that iced lists for it.
fn only_computes(instruction: &Instruction) -> bool {
    use CpuidFeature::*;
    let is_ordinary = |feature: &CpuidFeature| {
        matches!(feature, INTEL8086 | INTEL186 | INTEL386 | INTEL486 | X64)
            || matches!(feature, CMOV | CX8 | CMPXCHG16B | MOVBE | ADX)
            || matches!(feature, POPCNT | LZCNT | BMI1 | FPU | FPU287 | FPU387)
            || matches!(feature, MMX | SSE | SSE2 | SSE3 | SSSE3 | SSE4_1 | SSE4_2)
            || matches!(feature, AES | PCLMULQDQ | SHA | GFNI | CPUID)
            || matches!(feature, TSC | RDTSCP | RDPID | RDRAND | RDSEED)
    };
    let is_vector = matches!(
        instruction.encoding(),
        EncodingKind::VEX | EncodingKind::EVEX
    );
    (is_vector || instruction.cpuid_features().iter().all(is_ordinary))
        && instruction.flow_control() == FlowControl::Next
        && !instruction.is_privileged()
        && instruction.rflags_modified() & RflagsBits::DF == 0
        && !mode::is_changed_by(instruction.mnemonic())
&& !matches!(instruction.mnemonic(), Mnemonic::Enter | Mnemonic::Rcl | Mnemonic::Rcr)
        // These trap, and the kernel may or may not emulate them.
        && !matches!(instruction.mnemonic(), Mnemonic::Sldt | Mnemonic::Smsw | Mnemonic::Str | Mnemonic::Sgdt | Mnemonic::Sidt)
}

fn may_write(access: OpAccess) -> bool {
    use OpAccess::*;
    matches!(access, Write | CondWrite | ReadWrite | ReadCondWrite)
}

/// Registers that we do not model need no bit: no op that we interpret reads them.
fn register_set(register: Register) -> RegisterSet {
    let number = register.full_register().number() as u32;
    if register.is_gpr() {
        1 << number
    } else if register.is_vector_register() && number < 16 {
        let high = u64::from(!register.is_xmm());
        1 << (LOW_HALVES + number) | high << (HIGH_HALVES + number)
    } else {
        0
    }
}

/// The bytes that an access covers, if we know them.
fn place(machine: &Machine, used: &UsedMemory) -> Option<Range<u64>> {
    let registers = &machine.registers;
    let start = used.virtual_address(0, |register, _, _| match register {
        Register::FS => Some(registers.general[FS_BASE]),
        Register::GS => Some(registers.general[GS_BASE]),
        _ if register.is_segment_register() => Some(0),
        _ => (register.is_gpr64() && registers.unknown.registers & register_set(register) == 0)
            .then(|| registers.general[register.number()]),
    })?;
    Some(start..start.checked_add(used.memory_size().size() as u64)?)
}

/// Runs an op whose inputs may be unknown, or which we may not be able to interpret.
pub fn execute(machine: &mut Machine, op: &Op, effects: &Effects) -> Outcome {
    let unknown = &machine.registers.unknown;
    let mut is_computable = unknown.registers & effects.reads == 0
        && (!effects.memory_is_inexact || unknown.memory.is_empty());
    let mut stored = None;
    for used in &effects.memory {
        let place = place(machine, used);
        if used.access() != OpAccess::Write {
            is_computable &= place.as_ref().is_some_and(|place| !unknown.overlaps(place));
        }
        if may_write(used.access()) && stored.replace(place.ok_or(Halt::Unknown)?).is_some() {
            return Err(Halt::Unknown);
        }
    }

    let outcome = if is_computable {
        machine.execute(op)
    } else {
        Err(Halt::Unknown)
    };
    let registers = &mut machine.registers;
    match outcome {
        Ok(()) => {
            registers.unknown.registers &= !effects.replaces;
            if let Some(stored) = stored {
                registers.unknown.learn(&stored);
            }
        }
        Err(Halt::Unknown) if effects.can_be_skipped => {
            let mut lost = effects.writes;
            if effects.stack_change != 0 {
                lost &= !(1 << RSP);
            }
            if lost & 1 << RSP != 0 {
                return outcome;
            }
            if let Some(stored) = stored {
                registers.unknown.forget(stored)?;
            }
            let top = &mut registers.general[RSP];
            *top = top.wrapping_add_signed(effects.stack_change.into());
            registers.unknown.registers |= lost;
            registers.flags.unknown |= effects.flags_written;
            registers.mode.flags_are_unknown = true;
        }
        Err(_) => return outcome,
    }
    Ok(())
}
