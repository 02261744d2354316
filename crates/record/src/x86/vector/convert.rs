//! Changing the type of lanes.

use iced_x86::{Instruction, Mnemonic};

use super::float::Float;
use super::{Lane, Vector};
use crate::x86::machine::Machine;
use crate::x86::op::{Op, Outcome, Semantics, signed};

pub fn lower(instruction: &Instruction) -> Option<Semantics> {
    use Mnemonic::*;
    Some(match instruction.mnemonic() {
        Pmovzxbw | Vpmovzxbw => widen::<u8, u16>,
        Pmovzxbd | Vpmovzxbd => widen::<u8, u32>,
        Pmovzxbq | Vpmovzxbq => widen::<u8, u64>,
        Pmovzxwd | Vpmovzxwd => widen::<u16, u32>,
        Pmovzxwq | Vpmovzxwq => widen::<u16, u64>,
        Pmovzxdq | Vpmovzxdq => widen::<u32, u64>,
        Pmovsxbw | Vpmovsxbw => widen::<i8, i16>,
        Pmovsxbd | Vpmovsxbd => widen::<i8, i32>,
        Pmovsxbq | Vpmovsxbq => widen::<i8, i64>,
        Pmovsxwd | Vpmovsxwd => widen::<i16, i32>,
        Pmovsxwq | Vpmovsxwq => widen::<i16, i64>,
        Pmovsxdq | Vpmovsxdq => widen::<i32, i64>,
        Cvtdq2pd | Vcvtdq2pd => widen::<i32, f64>,
        Packsswb | Vpacksswb => |m, op| pack(m, op, |a: i16| a.clamp(-0x80, 0x7f) as i8),
        Packuswb | Vpackuswb => |m, op| pack(m, op, |a: i16| a.clamp(0, 0xff) as u8),
        Packssdw | Vpackssdw => |m, op| pack(m, op, |a: i32| a.clamp(-0x8000, 0x7fff) as i16),
        Packusdw | Vpackusdw => |m, op| pack(m, op, |a: i32| a.clamp(0, 0xffff) as u16),

        Cvtps2pd | Vcvtps2pd => |m, op| all(m, op, |a: f32| f64::from(a)),
        Cvtpd2ps | Vcvtpd2ps => |m, op| all(m, op, |a: f64| a as f32),
        Cvtdq2ps | Vcvtdq2ps => |m, op| all(m, op, |a: i32| a as f32),
        Cvttps2dq | Vcvttps2dq => |m, op| all(m, op, |a: f32| integer(a.trunc(), 32) as i32),
        Cvttpd2dq | Vcvttpd2dq => |m, op| all(m, op, |a: f64| integer(a.trunc(), 32) as i32),
        Cvtps2dq | Vcvtps2dq => {
            |m, op| all(m, op, |a: f32| integer(a.round_ties_even(), 32) as i32)
        }
        Cvtpd2dq | Vcvtpd2dq => {
            |m, op| all(m, op, |a: f64| integer(a.round_ties_even(), 32) as i32)
        }
        Cvtss2sd | Vcvtss2sd => |m, op| first(m, op, |a: f32, _| (f64::from(a), a.is_tame())),
        Cvtsd2ss | Vcvtsd2ss => |m, op| {
            first(m, op, |a: f64, _| {
                (a as f32, a.is_tame() && (a as f32).is_normal())
            })
        },
        Cvtsi2ss | Vcvtsi2ss => |m, op| first(m, op, |a, bits| (signed(a, bits) as f32, true)),
        Cvtsi2sd | Vcvtsi2sd => |m, op| first(m, op, |a, bits| (signed(a, bits) as f64, true)),
        Cvttss2si | Vcvttss2si => |m, op| to_register(m, op, f32::trunc),
        Cvttsd2si | Vcvttsd2si => |m, op| to_register(m, op, f64::trunc),
        Cvtss2si | Vcvtss2si => |m, op| to_register(m, op, f32::round_ties_even),
        Cvtsd2si | Vcvtsd2si => |m, op| to_register(m, op, f64::round_ties_even),
        _ => return None,
    })
}

fn widen<From: Lane, To: Lane + std::convert::From<From>>(m: &mut Machine, op: &Op) -> Outcome {
    let source = m.fetch(op, 1)?;
    m.put(op, Vector::from_fn(|index| To::from(source.get(index))))
}

/// In each half, the narrowed lanes of the first source and then those of the second.
fn pack<From: Lane, To: Lane>(m: &mut Machine, op: &Op, narrow: fn(From) -> To) -> Outcome {
    let (a, b) = m.sources(op)?;
    let lane = |index: usize| narrow([a, b][index / From::HALF % 2].beside(index / 2, index));
    m.put(op, Vector::from_fn(lane))
}

/// A whole number as an integer of `bits` bits, or the lowest one if it does not fit.
fn integer(whole: impl Into<f64>, bits: u32) -> i64 {
    let (whole, lowest) = (whole.into(), i64::MIN >> (64 - bits));
    if whole.abs() < -(lowest as f64) {
        whole as i64
    } else {
        lowest
    }
}

fn all<From: Lane, To: Lane>(m: &mut Machine, op: &Op, convert: fn(From) -> To) -> Outcome {
    m.registers.mode.admit(false)?;
    let source = m.fetch(op, 1)?;
    m.put(op, Vector::from_fn(|index| convert(source.get(index))))
}

/// Converts one lane. `convert` also gets the width of the operand that it comes from, and
/// says whether the conversion is tame.
fn first<From: Lane, To: Lane>(
    m: &mut Machine,
    op: &Op,
    convert: fn(From, u32) -> (To, bool),
) -> Outcome {
    let (rest, source) = m.sources(op)?;
    let bits = op.operands[1 + usize::from(op.vex)].bits();
    let (lane, is_tame) = convert(source.get(0), bits);
    m.registers.mode.admit(is_tame)?;
    m.put(op, rest.with(0, lane))
}

fn to_register<F: Float + Into<f64>>(m: &mut Machine, op: &Op, round: fn(F) -> F) -> Outcome {
    let source: F = m.fetch(op, 1)?.get(0);
    let whole = integer(round(source), op.operands[0].bits());
    m.registers
        .mode
        .admit(source.is_tame() && whole != i64::from(i32::MIN) && whole != i64::MIN)?;
    m.put(op, Vector::only(whole))
}
