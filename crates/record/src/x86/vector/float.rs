//! Floating-point arithmetic. In the default mode of MXCSR it is Rust's, but for which NaN results.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};

use iced_x86::{Instruction, Mnemonic};

use super::integer::horizontal;
use super::{Lane, Vector};
use crate::x86::flags::{CARRY, Flags, PARITY, ZERO};
use crate::x86::machine::Machine;
use crate::x86::op::{Halt, Op, Outcome, Semantics};

pub trait Float:
    Lane
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const ALL_ONES: Self;
    /// What an invalid operation gives.
    const INDEFINITE: Self;

    /// Whether it is zero, or so far from the limits that three such cannot overflow or underflow.
    fn is_tame(self) -> bool;
    fn is_nan(self) -> bool;
    fn quiet(self) -> Self;
    fn sqrt(self) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// `mode` is as in the immediate of `roundsd`.
    fn round_by(self, mode: u64) -> Self;
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Float for $float {
            const ALL_ONES: Self = Self::from_bits(!0);
            const INDEFINITE: Self = Self::from_bits(!0 << (Self::MANTISSA_DIGITS - 2));

            fn is_tame(self) -> bool {
                let exponent = (self.abs().to_bits() >> (Self::MANTISSA_DIGITS - 1)) as i32 - Self::MAX_EXP;
                self.to_bits() << 1 == 0 || exponent.abs() < Self::MAX_EXP / 4
            }

            fn is_nan(self) -> bool {
                self.is_nan()
            }

            fn quiet(self) -> Self {
                Self::from_bits(self.to_bits() | 1 << (Self::MANTISSA_DIGITS - 2))
            }

            fn sqrt(self) -> Self {
                self.sqrt()
            }

            fn mul_add(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }

            fn round_by(self, mode: u64) -> Self {
                match mode % 8 {
                    1 => self.floor(),
                    2 => self.ceil(),
                    3 => self.trunc(),
                    _ => self.round_ties_even(),
                }
            }
        }
    )*};
}
floats!(f32, f64);

/// Picks the copy of a function for the instruction's precision, and for one lane or all.
macro_rules! shaped {
    ($instruction:expr, $function:ident $(, $parameter:expr)*) => {{
        let shape = $instruction.memory_size();
        match (shape.element_size(), shape.is_packed()) {
            (4, false) => $function::<f32, false $(, $parameter)*> as Semantics,
            (4, true) => $function::<f32, true $(, $parameter)*>,
            (_, false) => $function::<f64, false $(, $parameter)*>,
            (_, true) => $function::<f64, true $(, $parameter)*>,
        }
    }};
}

#[rustfmt::skip]
pub fn lower(instruction: &Instruction, op: &mut Op) -> Option<Semantics> {
    use Mnemonic::*;
    Some(match instruction.mnemonic() {
        Addss | Addsd | Addps | Addpd | Vaddss | Vaddsd | Vaddps | Vaddpd => shaped!(instruction, combine, '+'),
        Subss | Subsd | Subps | Subpd | Vsubss | Vsubsd | Vsubps | Vsubpd => shaped!(instruction, combine, '-'),
        Mulss | Mulsd | Mulps | Mulpd | Vmulss | Vmulsd | Vmulps | Vmulpd => shaped!(instruction, combine, '*'),
        Divss | Divsd | Divps | Divpd | Vdivss | Vdivsd | Vdivps | Vdivpd => shaped!(instruction, combine, '/'),
        Minss | Minsd | Minps | Minpd | Vminss | Vminsd | Vminps | Vminpd => shaped!(instruction, combine, '<'),
        Maxss | Maxsd | Maxps | Maxpd | Vmaxss | Vmaxsd | Vmaxps | Vmaxpd => shaped!(instruction, combine, '>'),
        Cmpss | Cmpsd | Cmpps | Cmppd | Vcmpss | Vcmpsd | Vcmpps | Vcmppd => shaped!(instruction, compare),
        Sqrtss | Sqrtsd | Sqrtps | Sqrtpd
        | Vsqrtss | Vsqrtsd | Vsqrtps | Vsqrtpd => shaped!(instruction, transform, false),
        Roundss | Roundsd | Roundps | Roundpd
        | Vroundss | Vroundsd | Vroundps | Vroundpd => shaped!(instruction, transform, true),
        Comiss | Ucomiss | Vcomiss | Vucomiss => compare_into_flags::<f32>,
        Comisd | Ucomisd | Vcomisd | Vucomisd => compare_into_flags::<f64>,
        Haddps | Vhaddps => add_neighbours::<f32>,
        Haddpd | Vhaddpd => add_neighbours::<f64>,
        mnemonic => {
            let is_it = |forms: &[[Mnemonic; 4]; 3]| forms.iter().position(|form| form.contains(&mnemonic));
            let (signs, order) = (0..).zip(&FUSED).find_map(|(signs, forms)| Some((signs, is_it(forms)?)))?;
            op.immediate = signs | (order as u64) << 2;
            shaped!(instruction, fuse)
        }
    })
}

/// By the signs of the product and the addend, then by the order of the operands.
#[rustfmt::skip]
const FUSED: [[[Mnemonic; 4]; 3]; 4] = {
    use Mnemonic::*;
    [
        [[Vfmadd132ss, Vfmadd132sd, Vfmadd132ps, Vfmadd132pd],
         [Vfmadd213ss, Vfmadd213sd, Vfmadd213ps, Vfmadd213pd],
         [Vfmadd231ss, Vfmadd231sd, Vfmadd231ps, Vfmadd231pd]],
        [[Vfmsub132ss, Vfmsub132sd, Vfmsub132ps, Vfmsub132pd],
         [Vfmsub213ss, Vfmsub213sd, Vfmsub213ps, Vfmsub213pd],
         [Vfmsub231ss, Vfmsub231sd, Vfmsub231ps, Vfmsub231pd]],
        [[Vfnmadd132ss, Vfnmadd132sd, Vfnmadd132ps, Vfnmadd132pd],
         [Vfnmadd213ss, Vfnmadd213sd, Vfnmadd213ps, Vfnmadd213pd],
         [Vfnmadd231ss, Vfnmadd231sd, Vfnmadd231ps, Vfnmadd231pd]],
        [[Vfnmsub132ss, Vfnmsub132sd, Vfnmsub132ps, Vfnmsub132pd],
         [Vfnmsub213ss, Vfnmsub213sd, Vfnmsub213ps, Vfnmsub213pd],
         [Vfnmsub231ss, Vfnmsub231sd, Vfnmsub231ps, Vfnmsub231pd]],
    ]
};

/// How many lanes an operation computes.
fn lane_count<F: Float>(op: &Op, packed: bool) -> usize {
    if packed {
        usize::from(op.operands[0].size) / F::SIZE
    } else {
        1
    }
}

/// Admits an operation that has these inputs and results.
#[inline(always)]
fn admit<F: Float>(m: &mut Machine, op: &Op, packed: bool, vectors: &[Vector]) -> Outcome {
    let is_tame = |vector: &Vector| {
        (0..lane_count::<F>(op, packed)).all(|index| vector.get::<F>(index).is_tame())
    };
    m.registers.mode.admit(vectors.iter().all(is_tame))
}

/// Computes all lanes, or replaces the first of `rest`.
#[inline(always)]
fn shape<F: Float>(packed: bool, rest: Vector, lane: impl Fn(usize) -> F) -> Vector {
    if packed {
        Vector::from_fn(lane)
    } else {
        rest.with(0, lane(0))
    }
}

/// Replaces a NaN by the one that the CPU gives for these operands.
#[inline(always)]
fn settle<F: Float>(result: F, a: F, b: F) -> F {
    if !result.is_nan() {
        return result;
    }
    [a, b]
        .into_iter()
        .find(|operand| operand.is_nan())
        .map_or(F::INDEFINITE, F::quiet)
}

fn combine<F: Float, const PACKED: bool, const OPERATOR: char>(
    m: &mut Machine,
    op: &Op,
) -> Outcome {
    let (left, right) = m.sources(op)?;
    let lane = |index| {
        let (a, b): (F, F) = (left.get(index), right.get(index));
        match OPERATOR {
            '+' => settle(a + b, a, b),
            '-' => settle(a - b, a, b),
            '*' => settle(a * b, a, b),
            '/' => settle(a / b, a, b),
            '<' if a < b => a,
            '>' if a > b => a,
            _ => b,
        }
    };
    let result = shape(PACKED, left, lane);
    admit::<F>(m, op, PACKED, &[left, right, result])?;
    m.put(op, result)
}

fn add_neighbours<F: Float>(m: &mut Machine, op: &Op) -> Outcome {
    let (a, b) = m.sources(op)?;
    admit::<F>(m, op, true, &[a, b])?;
    put_unless_nan::<F>(m, op, true, horizontal::<F>(a, b, F::add))
}

/// For operations in which CPUs differ on the NaN that results.
fn put_unless_nan<F: Float>(m: &mut Machine, op: &Op, packed: bool, result: Vector) -> Outcome {
    if (0..lane_count::<F>(op, packed)).any(|index| result.get::<F>(index).is_nan()) {
        return Err(Halt::Unknown);
    }
    m.put(op, result)
}

/// Rounds, or takes the square root.
fn transform<F: Float, const PACKED: bool, const ROUNDS: bool>(
    m: &mut Machine,
    op: &Op,
) -> Outcome {
    let (rest, source) = if PACKED {
        (Vector::default(), m.fetch(op, 1)?)
    } else {
        m.sources(op)?
    };
    let lane = |index| {
        let a: F = source.get(index);
        settle(
            if ROUNDS {
                a.round_by(op.immediate)
            } else {
                a.sqrt()
            },
            a,
            a,
        )
    };
    let result = shape(PACKED, rest, lane);
    admit::<F>(m, op, PACKED, &[source, result])?;
    m.put(op, result)
}

fn fuse<F: Float, const PACKED: bool>(m: &mut Machine, op: &Op) -> Outcome {
    let operands = [m.fetch(op, 0)?, m.fetch(op, 1)?, m.fetch(op, 2)?];
    admit::<F>(m, op, PACKED, &operands)?;
    let order = [[0, 2, 1], [1, 0, 2], [1, 2, 0]][op.immediate as usize >> 2];
    let negate_if = |bit, value: F| {
        if op.immediate & bit == 0 {
            value
        } else {
            -value
        }
    };
    let lane = |index| {
        let [a, b, addend] = order.map(|operand: usize| operands[operand].get::<F>(index));
        negate_if(2, a).mul_add(b, negate_if(1, addend))
    };
    put_unless_nan::<F>(m, op, PACKED, shape(PACKED, operands[0], lane))
}

fn compare<F: Float, const PACKED: bool>(m: &mut Machine, op: &Op) -> Outcome {
    let (a, b) = m.sources(op)?;
    admit::<F>(m, op, PACKED, &[a, b])?;
    let predicate = op.immediate % if op.vex { 16 } else { 8 };
    let lane = |index| {
        // Bit 2 negates the predicate. Bit 3 negates what it says of unordered operands.
        let holds = match a.get::<F>(index).partial_cmp(&b.get(index)) {
            Some(order) => {
                [order.is_eq(), order.is_lt(), order.is_le(), false][predicate as usize % 4]
            }
            None => (predicate % 4 == 3) != (predicate & 8 != 0),
        };
        if holds != (predicate & 4 != 0) {
            F::ALL_ONES
        } else {
            F::default()
        }
    };
    m.put(op, shape(PACKED, a, lane))
}

fn compare_into_flags<F: Float>(m: &mut Machine, op: &Op) -> Outcome {
    let (a, b): (F, F) = (m.fetch(op, 0)?.get(0), m.fetch(op, 1)?.get(0));
    m.registers.mode.admit(a.is_tame() && b.is_tame())?;
    m.registers.flags = Flags::known(match a.partial_cmp(&b) {
        Some(Ordering::Greater) => 0,
        Some(Ordering::Less) => CARRY,
        Some(Ordering::Equal) => ZERO,
        None => CARRY | PARITY | ZERO,
    });
    Ok(())
}
