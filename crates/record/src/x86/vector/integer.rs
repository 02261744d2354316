//! Integer and bitwise arithmetic on vectors.

use iced_x86::{Instruction, Mnemonic};

use super::{Lane, Vector};
use crate::x86::flags::{CARRY, Flags, ZERO, when};
use crate::x86::machine::Machine;
use crate::x86::op::{Op, Outcome, Semantics};

/// Semantics that combine each lane with its counterpart.
macro_rules! each {
    ($lane:ty, $function:expr) => {
        binary!(|a, b, _| zip::<$lane>(a, b, $function))
    };
}

/// Semantics that shift all lanes by one count, from an immediate or from a vector.
macro_rules! shift {
    ($lane:ty, $function:expr) => {
        binary!(|a, count, _| map::<$lane>(a, |lane| $function(lane, limit(count.get(0)))))
    };
}

fn map<T: Lane>(a: Vector, function: impl Fn(T) -> T) -> Vector {
    Vector::from_fn(|index| function(a.get(index)))
}

fn zip<T: Lane>(a: Vector, b: Vector, function: impl Fn(T, T) -> T) -> Vector {
    Vector::from_fn(|index| function(a.get(index), b.get(index)))
}

fn limit(count: u64) -> u32 {
    count.min(64) as u32
}

pub fn lower(instruction: &Instruction) -> Option<Semantics> {
    let mnemonic = instruction.mnemonic();
    add(mnemonic)
        .or_else(|| multiply(mnemonic))
        .or_else(|| compare(mnemonic))
        .or_else(|| bitwise(mnemonic))
}

fn add(mnemonic: Mnemonic) -> Option<Semantics> {
    use Mnemonic::*;
    Some(match mnemonic {
        Paddb | Vpaddb => each!(u8, u8::wrapping_add),
        Paddw | Vpaddw => each!(u16, u16::wrapping_add),
        Paddd | Vpaddd => each!(u32, u32::wrapping_add),
        Paddq | Vpaddq => each!(u64, u64::wrapping_add),
        Psubb | Vpsubb => each!(u8, u8::wrapping_sub),
        Psubw | Vpsubw => each!(u16, u16::wrapping_sub),
        Psubd | Vpsubd => each!(u32, u32::wrapping_sub),
        Psubq | Vpsubq => each!(u64, u64::wrapping_sub),
        Paddsb | Vpaddsb => each!(i8, i8::saturating_add),
        Paddsw | Vpaddsw => each!(i16, i16::saturating_add),
        Paddusb | Vpaddusb => each!(u8, u8::saturating_add),
        Paddusw | Vpaddusw => each!(u16, u16::saturating_add),
        Psubsb | Vpsubsb => each!(i8, i8::saturating_sub),
        Psubsw | Vpsubsw => each!(i16, i16::saturating_sub),
        Psubusb | Vpsubusb => each!(u8, u8::saturating_sub),
        Psubusw | Vpsubusw => each!(u16, u16::saturating_sub),
        Pavgb | Vpavgb => each!(u8, |a, b| (a | b) - ((a ^ b) >> 1)),
        Pavgw | Vpavgw => each!(u16, |a, b| (a | b) - ((a ^ b) >> 1)),
        Pabsb | Vpabsb => unary!(|a, _| map(a, i8::wrapping_abs)),
        Pabsw | Vpabsw => unary!(|a, _| map(a, i16::wrapping_abs)),
        Pabsd | Vpabsd => unary!(|a, _| map(a, i32::wrapping_abs)),
        Phaddw | Vphaddw => binary!(|a, b, _| horizontal(a, b, u16::wrapping_add)),
        Phaddd | Vphaddd => binary!(|a, b, _| horizontal(a, b, u32::wrapping_add)),
        Psadbw | Vpsadbw => each!(u64, |a, b| {
            let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
            pairs.map(|(a, b)| u64::from(a.abs_diff(b))).sum()
        }),
        _ => return None,
    })
}

/// In each half, combines neighbours of `a`, then neighbours of `b`.
pub fn horizontal<T: Lane>(a: Vector, b: Vector, function: impl Fn(T, T) -> T) -> Vector {
    Vector::from_fn(|index| {
        let source = if index % T::HALF < T::HALF / 2 { a } else { b };
        function(
            source.beside(index, 2 * index),
            source.beside(index, 2 * index + 1),
        )
    })
}

fn multiply(mnemonic: Mnemonic) -> Option<Semantics> {
    use Mnemonic::*;
    Some(match mnemonic {
        Pmullw | Vpmullw => each!(u16, u16::wrapping_mul),
        Pmulld | Vpmulld => each!(u32, u32::wrapping_mul),
        Pmulhw | Vpmulhw => each!(i16, |a, b| ((i32::from(a) * i32::from(b)) >> 16) as i16),
        Pmulhuw | Vpmulhuw => each!(u16, |a, b| ((u32::from(a) * u32::from(b)) >> 16) as u16),
        Pmulhrsw | Vpmulhrsw => each!(i16, |a, b| ((i32::from(a) * i32::from(b) + 0x4000) >> 15)
            as i16),
        Pmuldq | Vpmuldq => each!(i64, |a, b| i64::from(a as i32) * i64::from(b as i32)),
        Pmuludq | Vpmuludq => each!(u64, |a, b| u64::from(a as u32) * u64::from(b as u32)),
        Pmaddwd | Vpmaddwd => each!(i32, |a, b| {
            (i32::from(a as i16) * i32::from(b as i16)).wrapping_add((a >> 16) * (b >> 16))
        }),
        Pmaddubsw | Vpmaddubsw => each!(i16, |a, b| {
            ((a & 0xff) * i16::from(b as i8)).saturating_add((a >> 8 & 0xff) * (b >> 8))
        }),
        Psignb | Vpsignb => each!(i8, |a, b| a.wrapping_mul(b.signum())),
        Psignw | Vpsignw => each!(i16, |a, b| a.wrapping_mul(b.signum())),
        Psignd | Vpsignd => each!(i32, |a, b| a.wrapping_mul(b.signum())),
        _ => return None,
    })
}

fn compare(mnemonic: Mnemonic) -> Option<Semantics> {
    use Mnemonic::*;
    Some(match mnemonic {
        Pcmpeqb | Vpcmpeqb => each!(i8, |a, b| -i8::from(a == b)),
        Pcmpeqw | Vpcmpeqw => each!(i16, |a, b| -i16::from(a == b)),
        Pcmpeqd | Vpcmpeqd => each!(i32, |a, b| -i32::from(a == b)),
        Pcmpeqq | Vpcmpeqq => each!(i64, |a, b| -i64::from(a == b)),
        Pcmpgtb | Vpcmpgtb => each!(i8, |a, b| -i8::from(a > b)),
        Pcmpgtw | Vpcmpgtw => each!(i16, |a, b| -i16::from(a > b)),
        Pcmpgtd | Vpcmpgtd => each!(i32, |a, b| -i32::from(a > b)),
        Pcmpgtq | Vpcmpgtq => each!(i64, |a, b| -i64::from(a > b)),
        Pminub | Vpminub => each!(u8, u8::min),
        Pminuw | Vpminuw => each!(u16, u16::min),
        Pminud | Vpminud => each!(u32, u32::min),
        Pminsb | Vpminsb => each!(i8, i8::min),
        Pminsw | Vpminsw => each!(i16, i16::min),
        Pminsd | Vpminsd => each!(i32, i32::min),
        Pmaxub | Vpmaxub => each!(u8, u8::max),
        Pmaxuw | Vpmaxuw => each!(u16, u16::max),
        Pmaxud | Vpmaxud => each!(u32, u32::max),
        Pmaxsb | Vpmaxsb => each!(i8, i8::max),
        Pmaxsw | Vpmaxsw => each!(i16, i16::max),
        Pmaxsd | Vpmaxsd => each!(i32, i32::max),
        Pcmpistri | Vpcmpistri => super::text::compare_strings,
        Ptest | Vptest => test::<{ u64::MAX }>,
        Vtestps => test::<{ 1 << 63 | 1 << 31 }>,
        Vtestpd => test::<{ 1 << 63 }>,
        _ => return None,
    })
}

fn test<const BITS: u64>(m: &mut Machine, op: &Op) -> Outcome {
    let (a, b) = (m.fetch(op, 0)?, m.fetch(op, 1)?);
    let is_empty = |flip: u64| zip::<u64>(a, b, |a, b| (a ^ flip) & b & BITS) == Vector::default();
    m.registers.flags = Flags::known(when(is_empty(0), ZERO) | when(is_empty(u64::MAX), CARRY));
    Ok(())
}

fn bitwise(mnemonic: Mnemonic) -> Option<Semantics> {
    use Mnemonic::*;
    Some(match mnemonic {
        Pand | Andps | Andpd | Vpand | Vandps | Vandpd => each!(u128, |a, b| a & b),
        Pandn | Andnps | Andnpd | Vpandn | Vandnps | Vandnpd => each!(u128, |a, b| !a & b),
        Por | Orps | Orpd | Vpor | Vorps | Vorpd => each!(u128, |a, b| a | b),
        Pxor | Xorps | Xorpd | Vpxor | Vxorps | Vxorpd => each!(u128, |a, b| a ^ b),
        Psllw | Vpsllw => shift!(u16, u16::unbounded_shl),
        Pslld | Vpslld => shift!(u32, u32::unbounded_shl),
        Psllq | Vpsllq => shift!(u64, u64::unbounded_shl),
        Psrlw | Vpsrlw => shift!(u16, u16::unbounded_shr),
        Psrld | Vpsrld => shift!(u32, u32::unbounded_shr),
        Psrlq | Vpsrlq => shift!(u64, u64::unbounded_shr),
        Psraw | Vpsraw => shift!(i16, i16::unbounded_shr),
        Psrad | Vpsrad => shift!(i32, i32::unbounded_shr),
        Pslldq | Vpslldq => shift!(u128, |half: u128, bytes| half.unbounded_shl(8 * bytes)),
        Psrldq | Vpsrldq => shift!(u128, |half: u128, bytes| half.unbounded_shr(8 * bytes)),
        Vpsllvd => each!(u32, u32::unbounded_shl),
        Vpsrlvd => each!(u32, u32::unbounded_shr),
        Vpsravd => each!(i32, |a, count| a.unbounded_shr(count as u32)),
        Vpsllvq => each!(u64, |a, count| a.unbounded_shl(limit(count))),
        Vpsrlvq => each!(u64, |a, count| a.unbounded_shr(limit(count))),
        _ => return None,
    })
}
