//! Moving vectors and their lanes between registers and memory.

use iced_x86::{Instruction, Mnemonic};

use super::{Lane, Vector};
use crate::x86::machine::Machine;
use crate::x86::op::{Kind, Op, Outcome, Semantics};

pub fn lower(instruction: &Instruction, op: &Op) -> Option<Semantics> {
    use Mnemonic::*;
    let is_store = op.operands[0].kind == Kind::Memory;
    let is_merge = !is_store && op.operands[1].kind != Kind::Memory;
    Some(match instruction.mnemonic() {
        Movaps | Movapd | Movups | Movupd | Movdqa | Movdqu | Lddqu => unary!(|a, _| a),
        Vmovaps | Vmovapd | Vmovups | Vmovupd | Vmovdqa | Vmovdqu | Vlddqu => unary!(|a, _| a),
        Movntps | Movntpd | Movntdq | Movntdqa => unary!(|a, _| a),
        Vmovntps | Vmovntpd | Vmovntdq | Vmovntdqa => unary!(|a, _| a),
        Movss | Vmovss if is_merge => insert::<u32>,
        Movsd | Vmovsd if is_merge => insert::<u64>,
        Movd | Vmovd | Movss | Vmovss => extract::<u32>,
        Movq | Vmovq | Movsd | Vmovsd => extract::<u64>,
        Movlps | Movlpd | Vmovlps | Vmovlpd if is_store => extract::<u64>,
        Movlps | Movlpd | Vmovlps | Vmovlpd => insert::<u64>,
        Movhps | Movhpd | Vmovhps | Vmovhpd if is_store => {
            unary!(|a, _| Vector::only(a.get::<u64>(1)))
        }
        Movhps | Movhpd | Vmovhps | Vmovhpd | Movlhps | Vmovlhps => {
            binary!(|a, b, _| a.with(1, b.get::<u64>(0)))
        }
        Movhlps | Vmovhlps => binary!(|a, b, _| a.with(0, b.get::<u64>(1))),

        Pinsrb | Vpinsrb => insert::<u8>,
        Pinsrw | Vpinsrw => insert::<u16>,
        Pinsrd | Vpinsrd => insert::<u32>,
        Pinsrq | Vpinsrq => insert::<u64>,
        Vinserti128 | Vinsertf128 => binary!(|a, b, index| a.with(index, b.get::<u128>(0))),
        Insertps | Vinsertps => insert_and_clear,
        Pextrb | Vpextrb => extract::<u8>,
        Pextrw | Vpextrw => extract::<u16>,
        Pextrd | Vpextrd | Extractps | Vextractps => extract::<u32>,
        Pextrq | Vpextrq => extract::<u64>,
        Vextracti128 | Vextractf128 => unary!(|a, index| Vector::only(a.get::<u128>(index))),

        Vpbroadcastb => broadcast::<u8>,
        Vpbroadcastw => broadcast::<u16>,
        Vpbroadcastd | Vbroadcastss => broadcast::<u32>,
        Vpbroadcastq | Vbroadcastsd => broadcast::<u64>,
        Vbroadcasti128 | Vbroadcastf128 => broadcast::<u128>,
        Pmovmskb | Vpmovmskb => signs::<u8>,
        Movmskps | Vmovmskps => signs::<u32>,
        Movmskpd | Vmovmskpd => signs::<u64>,
        Vmaskmovps | Vpmaskmovd => move_masked::<u32>,
        Vmaskmovpd | Vpmaskmovq => move_masked::<u64>,
        Vzeroupper => |m, _| {
            for vector in &mut m.registers.vectors {
                *vector = vector.with(1, 0_u128);
            }
            Ok(())
        },
        _ => return None,
    })
}

fn insert<T: Lane>(m: &mut Machine, op: &Op) -> Outcome {
    let (a, b) = m.sources(op)?;
    m.put(op, a.with(op.immediate as usize % T::HALF, b.get::<T>(0)))
}

fn extract<T: Lane>(m: &mut Machine, op: &Op) -> Outcome {
    let lane: T = m.fetch(op, 1)?.get(op.immediate as usize % T::HALF);
    m.put(op, Vector::only(lane))
}

fn insert_and_clear(m: &mut Machine, op: &Op) -> Outcome {
    let ((a, b), control) = (m.sources(op)?, op.immediate as usize & 0xff);
    let from = if op
        .operands
        .iter()
        .any(|operand| operand.kind == Kind::Memory)
    {
        0
    } else {
        control >> 6
    };
    let merged = a.with(control >> 4 & 3, b.get::<u32>(from));
    let lane = |index| {
        if control >> index & 1 == 0 {
            merged.get(index)
        } else {
            0_u32
        }
    };
    m.put(op, Vector::from_fn(lane))
}

fn broadcast<T: Lane>(m: &mut Machine, op: &Op) -> Outcome {
    let lane: T = m.fetch(op, 1)?.get(0);
    m.put(op, Vector::from_fn(|_| lane))
}

fn signs<T: Lane>(m: &mut Machine, op: &Op) -> Outcome {
    let vector = m.fetch(op, 1)?;
    let bit = |index| u64::from(vector.is_negative::<T>(index)) << index;
    m.put(op, Vector::only((0..2 * T::HALF).map(bit).sum::<u64>()))
}

/// Lanes that are masked out are not touched, and may lie in memory that is not there.
fn move_masked<T: Lane>(m: &mut Machine, op: &Op) -> Outcome {
    let is_store = op.operands[0].kind == Kind::Memory;
    let mask = m.fetch(op, 1)?;
    let mut data = if is_store {
        m.fetch(op, 2)?
    } else {
        Vector::default()
    };
    for (index, lane) in data.0.chunks_exact_mut(T::SIZE).enumerate() {
        let address = m.address(op).wrapping_add((index * T::SIZE) as u64);
        match (mask.is_negative::<T>(index), is_store) {
            (true, true) => m.memory.write(address, lane)?,
            (true, false) => m.memory.read(address, lane)?,
            (false, _) => {}
        }
    }
    if is_store { Ok(()) } else { m.put(op, data) }
}
