//! Rearranging lanes.

use iced_x86::{Instruction, Mnemonic, OpKind};

use super::{Lane, Vector};
use crate::x86::machine::Machine;
use crate::x86::op::{Op, Outcome, Semantics};

/// The two bits of an immediate that choose for lane `index` of four.
fn choice(control: usize, index: usize) -> usize {
    control >> (index % 4 * 2) & 3
}

pub fn lower(instruction: &Instruction) -> Option<Semantics> {
    use Mnemonic::*;
    let by_immediate = instruction.op2_kind() == OpKind::Immediate8;
    Some(match instruction.mnemonic() {
        Punpcklbw | Vpunpcklbw => interleave::<u8, 0>,
        Punpckhbw | Vpunpckhbw => interleave::<u8, 8>,
        Punpcklwd | Vpunpcklwd => interleave::<u16, 0>,
        Punpckhwd | Vpunpckhwd => interleave::<u16, 4>,
        Punpckldq | Vpunpckldq | Unpcklps | Vunpcklps => interleave::<u32, 0>,
        Punpckhdq | Vpunpckhdq | Unpckhps | Vunpckhps => interleave::<u32, 2>,
        Punpcklqdq | Vpunpcklqdq | Unpcklpd | Vunpcklpd => interleave::<u64, 0>,
        Punpckhqdq | Vpunpckhqdq | Unpckhpd | Vunpckhpd => interleave::<u64, 1>,

        Movddup | Vmovddup => unary!(|a, _| pick::<u64>(a, |_| 0)),
        Movsldup | Vmovsldup => unary!(|a, _| pick::<u32>(a, |i| i & !1)),
        Movshdup | Vmovshdup => unary!(|a, _| pick::<u32>(a, |i| i | 1)),
        Pshufd | Vpshufd | Vpermilps if by_immediate => {
            unary!(|a, control| pick::<u32>(a, |i| choice(control, i)))
        }
        Pshuflw | Vpshuflw => unary!(|a, control| pick_words(a, control, 0)),
        Pshufhw | Vpshufhw => unary!(|a, control| pick_words(a, control, 4)),
        Vpermilpd if by_immediate => unary!(|a, control| pick::<u64>(a, |i| control >> i)),
        Vpermilps => binary!(|a, b, _| pick::<u32>(a, |i| b.get::<u32>(i) as usize)),
        Vpermilpd => binary!(|a, b, _| pick::<u64>(a, |i| b.get::<u64>(i) as usize >> 1)),
        Pshufb | Vpshufb => binary!(|a, b, _| Vector::from_fn(|i| match b.get::<u8>(i) {
            0x80.. => 0_u8,
            within => a.beside(i, within.into()),
        })),
        Shufps | Vshufps => binary!(|a, b, control| {
            Vector::from_fn::<u32>(|i| [a, b][i / 2 % 2].beside(i, choice(control, i)))
        }),
        Shufpd | Vshufpd => binary!(|a, b, control| {
            Vector::from_fn::<u64>(|i| [a, b][i % 2].beside(i, control >> i))
        }),
        Palignr | Vpalignr => binary!(|a, b, shift| Vector::from_fn(|i| match i % 16 + shift {
            within @ 0..16 => b.beside(i, within),
            within @ 16..32 => a.beside(i, within),
            _ => 0_u8,
        })),

        Vpermq | Vpermpd => {
            unary!(|a, control| Vector::from_fn::<u64>(|i| a.get(choice(control, i))))
        }
        Vpermd | Vpermps => {
            binary!(|indices, b, _| Vector::from_fn::<u32>(
                |i| b.get(indices.get::<u32>(i) as usize)
            ))
        }
        Vperm2i128 | Vperm2f128 => binary!(|a, b, control| Vector::from_fn(|i| {
            let control = control >> (4 * i);
            if control & 8 == 0 {
                [a, b][control >> 1 & 1].get(control)
            } else {
                0_u128
            }
        })),

        Pblendw | Vpblendw => blend::<u16>,
        Blendps | Vblendps | Vpblendd => blend::<u32>,
        Blendpd | Vblendpd => blend::<u64>,
        Pblendvb | Vpblendvb => blend_by_signs::<u8>,
        Blendvps | Vblendvps => blend_by_signs::<u32>,
        Blendvpd | Vblendvpd => blend_by_signs::<u64>,
        _ => return None,
    })
}

/// Gives each lane the one of its half that `within` names.
fn pick<T: Lane>(a: Vector, within: impl Fn(usize) -> usize) -> Vector {
    Vector::from_fn::<T>(|index| a.beside(index, within(index)))
}

/// Shuffles the four words from `first` in each half.
fn pick_words(a: Vector, control: usize, first: usize) -> Vector {
    pick::<u16>(a, |index| {
        if index & 4 == first {
            first + choice(control, index)
        } else {
            index
        }
    })
}

fn interleave<T: Lane, const FIRST: usize>(m: &mut Machine, op: &Op) -> Outcome {
    let (a, b) = m.sources(op)?;
    let lane = |index: usize| [a, b][index % 2].beside::<T>(index, FIRST + index % T::HALF / 2);
    m.put(op, Vector::from_fn(lane))
}

fn blend<T: Lane>(m: &mut Machine, op: &Op) -> Outcome {
    let (a, b) = m.sources(op)?;
    let lane = |index: usize| [a, b][op.immediate as usize >> (index % 8) & 1].get::<T>(index);
    m.put(op, Vector::from_fn(lane))
}

fn blend_by_signs<T: Lane>(m: &mut Machine, op: &Op) -> Outcome {
    let (a, b) = m.sources(op)?;
    let mask = if op.vex {
        m.fetch(op, 3)?
    } else {
        m.registers.vectors[0]
    };
    let lane = |index| [a, b][usize::from(mask.is_negative::<T>(index))].get::<T>(index);
    m.put(op, Vector::from_fn(lane))
}
