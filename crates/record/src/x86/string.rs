//! String instructions, forwards and with 64-bit addresses, as compilers and C libraries use them.

use iced_x86::{Instruction, Mnemonic, OpKind, Register};

use super::flags::ZERO;
use super::integer::difference;
use super::machine::{Machine, RAX, RCX, RDI, RSI};
use super::op::{Halt, Op, Operand, Outcome, Semantics};

/// `rep movs` and `rep stos` move about this many bytes in the unit of [`super::cost`].
const BYTES_PER_SLOT: u64 = 4;
/// What one step of `rep cmps` or `rep scas` costs.
const SLOTS_PER_STEP: u64 = 12;

pub fn lower(instruction: &Instruction, op: &mut Op) -> Option<Semantics> {
    use Mnemonic::*;
    let is_plain = |kind| {
        matches!(
            kind,
            OpKind::Register | OpKind::MemorySegRSI | OpKind::MemoryESRDI
        )
    };
    if !instruction.op_kinds().all(is_plain) || instruction.segment_prefix() != Register::None {
        return None;
    }
    op.operands[0] = Operand::register(RAX, instruction.memory_size().size() as u8);
    let prefixes = (
        instruction.has_repe_prefix(),
        instruction.has_repne_prefix(),
    );
    Some(match (instruction.mnemonic(), prefixes) {
        (Movsb | Movsw | Movsd | Movsq, (false, false)) => fill::<true, false>,
        (Movsb | Movsw | Movsd | Movsq, (true, false)) => fill::<true, true>,
        (Stosb | Stosw | Stosd | Stosq, (false, false)) => fill::<false, false>,
        (Stosb | Stosw | Stosd | Stosq, (true, false)) => fill::<false, true>,
        (Cmpsb | Cmpsw | Cmpsd | Cmpsq, (true, false)) => search::<true, true>,
        (Cmpsb | Cmpsw | Cmpsd | Cmpsq, (false, true)) => search::<true, false>,
        (Scasb | Scasw | Scasd | Scasq, (true, false)) => search::<false, true>,
        (Scasb | Scasw | Scasd | Scasq, (false, true)) => search::<false, false>,
        _ => return None,
    })
}

fn advance(m: &mut Machine, has_source: bool, bytes: u64) {
    let general = &mut m.registers.general;
    general[RDI] = general[RDI].wrapping_add(bytes);
    if has_source {
        general[RSI] = general[RSI].wrapping_add(bytes);
    }
}

/// `movs` if it `COPIES`, else `stos`.
fn fill<const COPIES: bool, const REPEATS: bool>(m: &mut Machine, op: &Op) -> Outcome {
    let element = op.operands[0];
    let general = m.registers.general;
    let count = if REPEATS { general[RCX] } else { 1 };
    let length = count.saturating_mul(element.size.into());
    let reads_its_own_output = COPIES && general[RDI].wrapping_sub(general[RSI]) < length;
    if m.registers.backwards || reads_its_own_output {
        return Err(Halt::Unknown);
    }
    if (length / BYTES_PER_SLOT) as i64 > m.balance() {
        return Err(Halt::TooLong);
    }

    let value = m.get(element).to_le_bytes();
    let mut bytes = value[..element.size.into()].repeat(count as usize);
    if COPIES {
        m.memory.read(general[RSI], &mut bytes)?;
    }
    m.memory.write(general[RDI], &bytes)?;
    m.spent += length / BYTES_PER_SLOT;
    advance(m, COPIES, length);
    if REPEATS {
        m.registers.general[RCX] = 0;
    }
    Ok(())
}

/// `cmps` if it has `TWO_STRINGS`, else `scas`, repeated while elements are `EQUAL` or are not.
fn search<const TWO_STRINGS: bool, const EQUAL: bool>(m: &mut Machine, op: &Op) -> Outcome {
    if m.registers.backwards {
        return Err(Halt::Unknown);
    }
    let element = op.operands[0];
    let general = m.registers.general;
    let mut flags = m.registers.flags;
    let mut count = 0;
    while count < general[RCX] {
        if (count * SLOTS_PER_STEP) as i64 > m.balance() {
            return Err(Halt::TooLong);
        }
        let offset = count * u64::from(element.size);
        let wanted = m.get(element);
        let mut load = |base: u64| m.memory.load(base.wrapping_add(offset), element.size);
        let left = if TWO_STRINGS {
            load(general[RSI])?
        } else {
            wanted
        };
        flags = difference(left, load(general[RDI])?, false, element.bits()).1;
        count += 1;
        if flags.get(ZERO)? != EQUAL {
            break;
        }
    }
    m.spent += count * SLOTS_PER_STEP;
    m.registers.flags = flags;
    m.registers.general[RCX] -= count;
    advance(m, TWO_STRINGS, count * u64::from(element.size));
    Ok(())
}
