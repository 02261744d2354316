//! Integer moves, arithmetic and atomics. A `lock` prefix changes nothing in a private view.

use iced_x86::{Instruction, Mnemonic};

use super::flags::{self, CARRY, Flags, OVERFLOW, PARITY, SIGN, ZERO};
use super::machine::{Machine, RAX, RBX, RCX, RDX};
use super::op::{Halt, NO_MEMORY, Op, Operand, Outcome, Semantics, mask, signed, specialise};

pub fn lower(instruction: &Instruction, op: &mut Op) -> Option<Semantics> {
    use Mnemonic::*;
    let mut implicit = |to: (usize, u8), from: u8| {
        op.operands[0] = Operand::register(to.0, to.1);
        op.operands[1] = Operand::register(RAX, from);
    };
    let mnemonic = instruction.mnemonic();
    match mnemonic {
        Cbw => implicit((RAX, 2), 1),
        Cwde => implicit((RAX, 4), 2),
        Cdqe => implicit((RAX, 8), 4),
        Cwd => implicit((RDX, 2), 2),
        Cdq => implicit((RDX, 4), 4),
        Cqo => implicit((RDX, 8), 8),
        _ => {}
    }
    Some(match mnemonic {
        Mov | Movzx | Movnti => specialise!(op, copy),
        Movsx | Movsxd | Cbw | Cwde | Cdqe => specialise!(op, extend_sign),
        Cwd | Cdq | Cqo => |m, op| {
            let value = signed(m.get(op.operands[1]), op.operands[1].bits());
            m.write::<NO_MEMORY>(op, 0, (value >> 63) as u64)
        },
        Lea => |m, op| m.write::<NO_MEMORY>(op, 0, m.address(op)),
        Add => specialise!(op, add, false),
        Adc => specialise!(op, add, true),
        Sub => specialise!(op, subtract, false),
        Sbb => specialise!(op, subtract, true),
        Cmp => specialise!(op, compare),
        Test => specialise!(op, test),
        And => specialise!(op, logic, '&'),
        Or => specialise!(op, logic, '|'),
        Xor => specialise!(op, logic, '^'),
        Not => specialise!(op, not),
        Neg => specialise!(op, negate),
        Inc => specialise!(op, step, true),
        Dec => specialise!(op, step, false),
        Adcx => specialise!(op, add_in_chain, CARRY),
        Adox => specialise!(op, add_in_chain, OVERFLOW),
        Imul if instruction.op_count() == 3 => specialise!(op, multiply, 1),
        Imul if instruction.op_count() == 2 => specialise!(op, multiply, 0),
        Imul => specialise!(op, multiply_wide, true),
        Mul => specialise!(op, multiply_wide, false),
        Mulx => specialise!(op, multiply_without_flags),
        Idiv => specialise!(op, divide, true),
        Div => specialise!(op, divide, false),
        Xchg => specialise!(op, exchange),
        Xadd => specialise!(op, exchange_and_add),
        Cmpxchg => specialise!(op, compare_and_exchange),
        Cmpxchg16b => compare_and_exchange_pair,
        Clc => |m, _| set_carry(m, false),
        Stc => |m, _| set_carry(m, true),
        Cmc => |m, _| set_carry(m, !m.registers.flags.get(CARRY)?),
        Cmovo | Cmovno | Cmovb | Cmovae | Cmove | Cmovne | Cmovbe | Cmova | Cmovs | Cmovns
        | Cmovp | Cmovnp | Cmovl | Cmovge | Cmovle | Cmovg => specialise!(op, copy_if),
        Seto | Setno | Setb | Setae | Sete | Setne | Setbe | Seta | Sets | Setns | Setp | Setnp
        | Setl | Setge | Setle | Setg => specialise!(op, set_if),
        _ => return None,
    })
}

// Operands are moved to the top of a word, where the flags of every width are those of 64 bits.

#[inline(always)]
fn sum(a: u64, b: u64, carry: bool, bits: u32) -> (u64, Flags) {
    let spare = 64 - bits;
    let (a, b) = (a << spare, b << spare);
    let (partial, first) = a.overflowing_add(b);
    let (top, second) = partial.overflowing_add(u64::from(carry) << spare);
    let overflow = (((a ^ top) & (b ^ top)) as i64) < 0;
    let result = top >> spare;
    (result, Flags::of(result, bits, first | second, overflow))
}

#[inline(always)]
pub fn difference(a: u64, b: u64, borrow: bool, bits: u32) -> (u64, Flags) {
    let (result, mut flags) = sum(a, !b, !borrow, bits);
    flags.set ^= CARRY;
    (result, flags)
}

fn copy<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let value = m.read::<M>(op, 1)?;
    m.write::<M>(op, 0, value)
}

fn extend_sign<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let value = signed(m.read::<M>(op, 1)?, op.operands[1].bits());
    m.write::<M>(op, 0, value as u64)
}

fn copy_if<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let (old, new) = (m.read::<M>(op, 0)?, m.read::<M>(op, 1)?);
    let holds = m.registers.flags.satisfy(op.condition)?;
    m.write::<M>(op, 0, if holds { new } else { old })
}

fn set_if<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let holds = m.registers.flags.satisfy(op.condition)?;
    m.write::<M>(op, 0, holds.into())
}

fn set_carry(m: &mut Machine, carry: bool) -> Outcome {
    let new = Flags::known(flags::when(carry, CARRY));
    m.registers.flags.update(CARRY, new);
    Ok(())
}

fn add<const M: usize, const WITH_CARRY: bool>(m: &mut Machine, op: &Op) -> Outcome {
    let carry = WITH_CARRY && m.registers.flags.get(CARRY)?;
    let (a, b) = (m.read::<M>(op, 0)?, m.read::<M>(op, 1)?);
    let (result, flags) = sum(a, b, carry, op.operands[0].bits());
    m.finish::<M>(op, result, flags)
}

fn add_in_chain<const M: usize, const FLAG: u8>(m: &mut Machine, op: &Op) -> Outcome {
    let mut flags = m.registers.flags;
    let (a, b) = (m.read::<M>(op, 0)?, m.read::<M>(op, 1)?);
    let (result, of_sum) = sum(a, b, flags.get(FLAG)?, op.operands[0].bits());
    flags.update(FLAG, Flags::known(flags::when(of_sum.get(CARRY)?, FLAG)));
    m.finish::<M>(op, result, flags)
}

fn subtract<const M: usize, const WITH_BORROW: bool>(m: &mut Machine, op: &Op) -> Outcome {
    let borrow = WITH_BORROW && m.registers.flags.get(CARRY)?;
    let (a, b) = (m.read::<M>(op, 0)?, m.read::<M>(op, 1)?);
    let (result, flags) = difference(a, b, borrow, op.operands[0].bits());
    m.finish::<M>(op, result, flags)
}

fn compare<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let (a, b) = (m.read::<M>(op, 0)?, m.read::<M>(op, 1)?);
    m.registers.flags = difference(a, b, false, op.operands[0].bits()).1;
    Ok(())
}

fn test<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let result = m.read::<M>(op, 0)? & m.read::<M>(op, 1)?;
    m.registers.flags = Flags::of(result, op.operands[0].bits(), false, false);
    Ok(())
}

fn logic<const M: usize, const OPERATOR: char>(m: &mut Machine, op: &Op) -> Outcome {
    let (a, b) = (m.read::<M>(op, 0)?, m.read::<M>(op, 1)?);
    let result = match OPERATOR {
        '&' => a & b,
        '|' => a | b,
        _ => a ^ b,
    };
    let flags = Flags::of(result, op.operands[0].bits(), false, false);
    m.finish::<M>(op, result, flags)
}

fn not<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let value = m.read::<M>(op, 0)?;
    m.write::<M>(op, 0, !value)
}

fn negate<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let (result, flags) = difference(0, m.read::<M>(op, 0)?, false, op.operands[0].bits());
    m.finish::<M>(op, result, flags)
}

fn step<const M: usize, const UP: bool>(m: &mut Machine, op: &Op) -> Outcome {
    let by = if UP { 1 } else { u64::MAX };
    let (result, mut flags) = sum(m.read::<M>(op, 0)?, by, false, op.operands[0].bits());
    flags.update(CARRY, m.registers.flags);
    m.finish::<M>(op, result, flags)
}

/// The whole product of two numbers of `bits` bits, and the flags that say whether it is as narrow.
#[inline(always)]
fn product(a: u64, b: u64, bits: u32, is_signed: bool) -> (u128, Flags) {
    let (whole, fits) = if is_signed {
        let whole = i128::from(signed(a, bits)) * i128::from(signed(b, bits));
        (whole as u128, whole == signed(whole as u64, bits).into())
    } else {
        let whole = u128::from(a) * u128::from(b);
        (whole, whole >> bits == 0)
    };
    let flags = Flags::known(flags::when(!fits, CARRY | OVERFLOW));
    (whole, flags.forget(PARITY | ZERO | SIGN))
}

fn multiply<const M: usize, const FIRST: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let (a, b) = (m.read::<M>(op, FIRST)?, m.read::<M>(op, FIRST + 1)?);
    let (whole, flags) = product(a, b, op.operands[0].bits(), true);
    m.finish::<M>(op, whole as u64, flags)
}

/// The low and the high half of the implicit operand of `mul` and `div`.
fn accumulator(size: u8) -> (Operand, Operand) {
    let low = Operand::register(RAX, size);
    match size {
        1 => (low, Operand { shift: 8, ..low }),
        _ => (low, Operand::register(RDX, size)),
    }
}

fn multiply_wide<const M: usize, const SIGNED: bool>(m: &mut Machine, op: &Op) -> Outcome {
    let (low, high) = accumulator(op.operands[0].size);
    let (whole, flags) = product(m.get(low), m.read::<M>(op, 0)?, low.bits(), SIGNED);
    m.set(low, whole as u64);
    m.set(high, (whole >> low.bits()) as u64);
    m.registers.flags = flags;
    Ok(())
}

fn multiply_without_flags<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let [high, low, ..] = op.operands;
    let factor = m.get(Operand::register(RDX, low.size));
    let (whole, _) = product(factor, m.read::<M>(op, 2)?, low.bits(), false);
    m.set(low, whole as u64);
    m.set(high, (whole >> low.bits()) as u64);
    Ok(())
}

fn divide<const M: usize, const SIGNED: bool>(m: &mut Machine, op: &Op) -> Outcome {
    let (low, high) = accumulator(op.operands[0].size);
    let bits = low.bits();
    let divisor = m.read::<M>(op, 0)?;
    let (quotient, remainder, fits) = if SIGNED {
        let dividend = i128::from(signed(m.get(high), bits)) << bits | i128::from(m.get(low));
        let divisor = i128::from(signed(divisor, bits));
        let quotient = dividend.checked_div(divisor).ok_or(Halt::Fault)?;
        let fits = quotient == signed(quotient as u64, bits).into();
        (quotient as u64, (dividend % divisor) as u64, fits)
    } else {
        let dividend = u128::from(m.get(high)) << bits | u128::from(m.get(low));
        let quotient = dividend.checked_div(divisor.into()).ok_or(Halt::Fault)?;
        let remainder = dividend % u128::from(divisor);
        (quotient as u64, remainder as u64, quotient >> bits == 0)
    };
    if !fits {
        return Err(Halt::Fault);
    }
    m.set(low, quotient);
    m.set(high, remainder);
    m.registers.flags.unknown = flags::ALL;
    Ok(())
}

fn exchange<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let (a, b) = (m.read::<M>(op, 0)?, m.read::<M>(op, 1)?);
    m.write::<M>(op, 0, b)?;
    m.write::<M>(op, 1, a)
}

fn exchange_and_add<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let (a, b) = (m.read::<M>(op, 0)?, m.read::<M>(op, 1)?);
    let (result, flags) = sum(a, b, false, op.operands[0].bits());
    // The store may fail and its address may use the register. Of two registers, the sum is last.
    if M == 0 {
        m.finish::<M>(op, result, flags)?;
        m.write::<M>(op, 1, a)
    } else {
        m.write::<M>(op, 1, a)?;
        m.finish::<M>(op, result, flags)
    }
}

fn compare_and_exchange<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    if M != 0 {
        // CPUs differ in which upper halves the register form clears, and no compiler emits it.
        return Err(Halt::Unknown);
    }
    let expected = Operand::register(RAX, op.operands[0].size);
    let found = m.read::<M>(op, 0)?;
    let (gap, flags) = difference(m.get(expected), found, false, expected.bits());
    if gap & mask(expected.size) == 0 {
        m.write::<M>(op, 0, m.get(op.operands[1]))?;
    } else {
        m.set(expected, found);
    }
    m.registers.flags = flags;
    Ok(())
}

fn compare_and_exchange_pair(m: &mut Machine, op: &Op) -> Outcome {
    let low = m.address(op);
    if !low.is_multiple_of(16) {
        return Err(Halt::Fault);
    }
    let found = [m.memory.load(low, 8)?, m.memory.load(low + 8, 8)?];
    let general = &mut m.registers.general;
    let equal = found == [general[RAX], general[RDX]];
    if equal {
        m.memory.store(low, 8, general[RBX])?;
        m.memory.store(low + 8, 8, general[RCX])?;
    }
    [general[RAX], general[RDX]] = found;
    let new = Flags::known(flags::when(equal, ZERO));
    m.registers.flags.update(ZERO, new);
    Ok(())
}
