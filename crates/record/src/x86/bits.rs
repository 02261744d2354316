//! Shifts, rotations, bit tests and counts, BMI and CRC.

use iced_x86::{Instruction, Mnemonic};

use super::flags::{ALL, CARRY, Flags, OVERFLOW, PARITY, SIGN, ZERO, when};
use super::machine::Machine;
use super::op::{Halt, Kind, NO_MEMORY, Op, Outcome, Semantics, mask, signed, specialise};

/// Semantics that pass the operands at the given indices and the width to a function, which
/// returns the first operand's new value and may change the flags.
macro_rules! computing {
    ($op:expr, [$($index:literal),+], $function:expr) => {{
        fn run<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
            let mut flags = m.registers.flags;
            let value = $function($(m.read::<M>(op, $index)?,)+ op.operands[0].bits(), &mut flags);
            m.finish::<M>(op, value, flags)
        }
        specialise!($op, run)
    }};
}

pub fn lower(instruction: &Instruction, op: &Op) -> Option<Semantics> {
    use Mnemonic::*;
    let is_wide = op.operands[0].size >= 4;
    Some(match instruction.mnemonic() {
        Shl | Sal => computing!(op, [0, 1], shift_left),
        Shr => computing!(op, [0, 1], shift_right),
        Sar => computing!(op, [0, 1], shift_signed),
        Rol => computing!(op, [0, 1], rotate::<true>),
        Ror => computing!(op, [0, 1], rotate::<false>),
        Shld if is_wide => computing!(op, [0, 1, 2], shift_left_from),
        Shrd if is_wide => computing!(op, [0, 1, 2], shift_right_from),
        Shlx => computing!(op, [1, 2], flagless(shift_left)),
        Shrx => computing!(op, [1, 2], flagless(shift_right)),
        Sarx => computing!(op, [1, 2], flagless(shift_signed)),
        Rorx => computing!(op, [1, 2], flagless(rotate::<false>)),
        Bswap if is_wide => computing!(op, [0], swap_bytes),
        Movbe => computing!(op, [1], swap_bytes),
        Popcnt => computing!(op, [1], count_ones),
        Lzcnt => computing!(op, [1], count_zeros::<true>),
        Tzcnt => computing!(op, [1], count_zeros::<false>),
        Bsr => specialise!(op, scan, true),
        Bsf => specialise!(op, scan, false),
        Andn => computing!(op, [1, 2], |a: u64, b, bits, flags| bmi(
            !a & b,
            false,
            bits,
            flags
        )),
        Blsi => computing!(op, [1], isolate_lowest),
        Blsr => computing!(op, [1], clear_lowest),
        Blsmsk => computing!(op, [1], mask_to_lowest),
        Bzhi => computing!(op, [1, 2], clear_high),
        Bextr if op.vex => computing!(op, [1, 2], extract_field),
        Pdep => computing!(op, [1, 2], deposit),
        Pext => computing!(op, [1, 2], extract),
        Crc32 => specialise!(op, crc32),
        Bt => |m, op| test_bit(m, op, None),
        Bts => |m, op| test_bit(m, op, Some(|word, bit| word | bit)),
        Btr => |m, op| test_bit(m, op, Some(|word, bit| word & !bit)),
        Btc => |m, op| test_bit(m, op, Some(|word, bit| word ^ bit)),
        _ => return None,
    })
}

fn flagless(
    function: impl Fn(u64, u64, u32, &mut Flags) -> u64,
) -> impl Fn(u64, u64, u32, &mut Flags) -> u64 {
    move |value, count, bits, _| function(value, count, bits, &mut Flags::default())
}

fn bit(value: u64, index: u32) -> bool {
    value >> (index % 64) & 1 != 0
}

/// What all shifts share. `compute` gives the result and the last bit shifted out.
#[inline(always)]
fn shift(
    value: u64,
    count: u64,
    bits: u32,
    flags: &mut Flags,
    compute: impl Fn(u32) -> (u64, bool),
) -> u64 {
    let count = count as u32 % bits.max(32);
    if count == 0 {
        return value;
    }
    let (result, carry) = compute(count);
    *flags = Flags::of(result, bits, carry, bit(value ^ result, bits - 1))
        .forget(when(count > 1, OVERFLOW) | when(count >= bits, CARRY));
    result
}

fn shift_left(value: u64, count: u64, bits: u32, flags: &mut Flags) -> u64 {
    shift_left_from(value, 0, count, bits, flags)
}

fn shift_right(value: u64, count: u64, bits: u32, flags: &mut Flags) -> u64 {
    shift_right_from(value, 0, count, bits, flags)
}

fn shift_left_from(value: u64, fill: u64, count: u64, bits: u32, flags: &mut Flags) -> u64 {
    shift(value, count, bits, flags, |count| {
        let rest = bits.wrapping_sub(count);
        (value << count | fill.wrapping_shr(rest), bit(value, rest))
    })
}

fn shift_right_from(value: u64, fill: u64, count: u64, bits: u32, flags: &mut Flags) -> u64 {
    shift(value, count, bits, flags, |count| {
        let filled = fill.wrapping_shl(bits.wrapping_sub(count));
        (value >> count | filled, bit(value, count - 1))
    })
}

fn shift_signed(value: u64, count: u64, bits: u32, flags: &mut Flags) -> u64 {
    shift(value, count, bits, flags, |count| {
        let result = signed(value, bits) >> count;
        (result as u64, bit(value, count - 1))
    })
}

fn rotate<const LEFT: bool>(value: u64, count: u64, bits: u32, flags: &mut Flags) -> u64 {
    let mut all = *flags;
    let result = shift(value, count, bits, &mut all, |count| {
        let left = if LEFT { count } else { 64 - count } % bits;
        let result = value << left | value >> ((bits - left) % bits);
        (result, bit(result, if LEFT { 0 } else { bits - 1 }))
    });
    flags.update(CARRY | OVERFLOW, all);
    result
}

fn swap_bytes(value: u64, bits: u32, _: &mut Flags) -> u64 {
    value.swap_bytes() >> (64 - bits)
}

fn count_ones(value: u64, _: u32, flags: &mut Flags) -> u64 {
    *flags = Flags::known(when(value == 0, ZERO));
    value.count_ones().into()
}

fn count_zeros<const LEADING: bool>(value: u64, bits: u32, flags: &mut Flags) -> u64 {
    let count = if LEADING {
        value.leading_zeros() - (64 - bits)
    } else {
        value.trailing_zeros().min(bits)
    };
    *flags = Flags::known(when(value == 0, CARRY) | when(count == 0, ZERO))
        .forget(PARITY | SIGN | OVERFLOW);
    count.into()
}

/// `bsr` and `bsf`. Given zero they leave the destination alone, and LLVM relies on that.
fn scan<const M: usize, const REVERSE: bool>(m: &mut Machine, op: &Op) -> Outcome {
    let value = m.read::<M>(op, 1)?;
    if value != 0 {
        let index = if REVERSE {
            value.ilog2()
        } else {
            value.trailing_zeros()
        };
        m.set(op.operands[0], index.into());
    }
    m.registers.flags = Flags::known(when(value == 0, ZERO)).forget(ALL & !ZERO);
    Ok(())
}

fn bmi(result: u64, carry: bool, bits: u32, flags: &mut Flags) -> u64 {
    *flags = Flags::of(result, bits, carry, false).forget(PARITY);
    result
}

fn isolate_lowest(value: u64, bits: u32, flags: &mut Flags) -> u64 {
    bmi(value & value.wrapping_neg(), value != 0, bits, flags)
}

fn clear_lowest(value: u64, bits: u32, flags: &mut Flags) -> u64 {
    bmi(value & value.wrapping_sub(1), value == 0, bits, flags)
}

fn mask_to_lowest(value: u64, bits: u32, flags: &mut Flags) -> u64 {
    bmi(value ^ value.wrapping_sub(1), value == 0, bits, flags)
}

fn low_bits(value: u64, count: u8) -> u64 {
    value & !u64::MAX.unbounded_shl(count.into())
}

fn clear_high(value: u64, index: u64, bits: u32, flags: &mut Flags) -> u64 {
    let index = index as u8;
    bmi(low_bits(value, index), index >= bits as u8, bits, flags)
}

fn extract_field(value: u64, control: u64, bits: u32, flags: &mut Flags) -> u64 {
    let [start, length, ..] = control.to_le_bytes();
    let field = low_bits(value.unbounded_shr(start.into()), length);
    *flags = Flags::of(field, bits, false, false).forget(PARITY | SIGN);
    field
}

/// The index of each set bit of `selector`, with its rank among those.
fn ranked_bits(selector: u64) -> impl Iterator<Item = (u32, u32)> {
    (0..64).filter(move |&index| bit(selector, index)).zip(0..)
}

fn deposit(value: u64, selector: u64, _: u32, _: &mut Flags) -> u64 {
    let place = |(index, rank)| u64::from(bit(value, rank)) << index;
    ranked_bits(selector).map(place).sum()
}

fn extract(value: u64, selector: u64, _: u32, _: &mut Flags) -> u64 {
    let place = |(index, rank)| u64::from(bit(value, index)) << rank;
    ranked_bits(selector).map(place).sum()
}

fn crc32<const M: usize>(m: &mut Machine, op: &Op) -> Outcome {
    const CASTAGNOLI: u64 = 0x82f6_3b78;
    let mut crc = m.get(op.operands[0]) & mask(4) ^ m.read::<M>(op, 1)?;
    for _ in 0..op.operands[1].bits() {
        crc = (crc >> 1) ^ ((crc & 1) * CASTAGNOLI);
    }
    m.write::<M>(op, 0, crc)
}

fn test_bit(m: &mut Machine, op: &Op, change: Option<fn(u64, u64) -> u64>) -> Result<(), Halt> {
    let [target, index, ..] = op.operands;
    let selected = 1 << (m.get(index) % u64::from(target.bits()));
    let word;
    if target.kind == Kind::Memory {
        let mut address = m.address(op);
        if index.slot < 16 {
            // An index in a register reaches beyond the operand, in both directions.
            let words = signed(m.get(index), index.bits()).div_euclid(target.bits().into());
            address = address.wrapping_add_signed(words * i64::from(target.size));
        }
        word = m.memory.load(address, target.size)?;
        if let Some(change) = change {
            (m.memory).store(address, target.size, change(word, selected))?;
        }
    } else {
        word = m.get(target);
        if let Some(change) = change {
            m.write::<NO_MEMORY>(op, 0, change(word, selected))?;
        }
    }
    let new = Flags::known(when(word & selected != 0, CARRY)).forget(ALL & !CARRY);
    m.registers.flags.update(ALL & !ZERO, new);
    Ok(())
}
