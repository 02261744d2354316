//! SSE to AVX2. An instruction and its VEX form share their semantics, which compute all 32 bytes.
//! Only as many are kept as the destination has.

/// Semantics for `destination = f(last operand but for an immediate, immediate)`.
macro_rules! unary {
    (|$a:pat_param, $immediate:pat_param| $result:expr) => {
        |m, op| {
            let ($a, $immediate) = (m.fetch(op, 1)?, op.immediate as usize & 0xff);
            m.put(op, $result)
        }
    };
}

/// Semantics for `destination = f(a, b, immediate)`. Without VEX, `a` is the destination.
macro_rules! binary {
    (|$a:pat_param, $b:pat_param, $immediate:pat_param| $result:expr) => {
        |m, op| {
            let (($a, $b), $immediate) = (m.sources(op)?, op.immediate as usize & 0xff);
            m.put(op, $result)
        }
    };
}

mod convert;
mod float;
mod integer;
pub mod mode;
mod moves;
mod shuffle;
mod text;

use iced_x86::Instruction;

use super::machine::Machine;
use super::op::{Halt, Kind, Op, Outcome, Semantics};

pub fn lower(instruction: &Instruction, op: &mut Op) -> Option<Semantics> {
    moves::lower(instruction, op)
        .or_else(|| integer::lower(instruction))
        .or_else(|| float::lower(instruction, op))
        .or_else(|| shuffle::lower(instruction))
        .or_else(|| convert::lower(instruction))
        .or_else(|| mode::lower(instruction))
}

/// A number that vectors are made of.
pub trait Lane: Copy + Default {
    const SIZE: usize = size_of::<Self>();
    /// How many there are in each half of a vector. Most shuffles stay within halves.
    const HALF: usize = 16 / Self::SIZE;

    fn read(bytes: &[u8]) -> Self;
    fn write(self, bytes: &mut [u8]);
}

macro_rules! lanes {
    ($($number:ty),*) => {$(
        impl Lane for $number {
            #[inline(always)]
            fn read(bytes: &[u8]) -> Self {
                Self::from_le_bytes(std::array::from_fn(|index| bytes[index]))
            }

            #[inline(always)]
            fn write(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_le_bytes());
            }
        }
    )*};
}
lanes!(u8, u16, u32, u64, u128, i8, i16, i32, i64, f32, f64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vector(pub [u8; 32]);

impl Vector {
    #[inline(always)]
    fn from_fn<T: Lane>(mut lane: impl FnMut(usize) -> T) -> Self {
        let mut vector = Self::default();
        for (index, bytes) in vector.0.chunks_exact_mut(T::SIZE).enumerate() {
            lane(index).write(bytes);
        }
        vector
    }

    /// Lane `index`, counting round and round.
    #[inline(always)]
    fn get<T: Lane>(&self, index: usize) -> T {
        T::read(&self.0[index * T::SIZE % 32..][..T::SIZE])
    }

    /// Lane `within` of the half that lane `index` is in.
    #[inline(always)]
    fn beside<T: Lane>(&self, index: usize, within: usize) -> T {
        self.get(index / T::HALF * T::HALF + within % T::HALF)
    }

    #[inline(always)]
    fn with<T: Lane>(mut self, index: usize, value: T) -> Self {
        value.write(&mut self.0[index * T::SIZE % 32..][..T::SIZE]);
        self
    }

    fn only<T: Lane>(first: T) -> Self {
        Self::default().with(0, first)
    }

    fn is_negative<T: Lane>(&self, index: usize) -> bool {
        self.get::<i8>((index + 1) * T::SIZE - 1) < 0
    }
}

impl Machine<'_> {
    /// An operand of any kind, filled up with zeros.
    #[inline(always)]
    fn fetch(&mut self, op: &Op, index: usize) -> Result<Vector, Halt> {
        let operand = op.operands[index];
        Ok(match operand.kind {
            Kind::Vector => {
                let whole = self.registers.vectors[usize::from(operand.slot) % 16];
                if operand.size == 32 {
                    whole
                } else {
                    whole.with(1, 0_u128)
                }
            }
            Kind::Memory if operand.size <= 8 => {
                Vector::only(self.memory.load(self.address(op), operand.size)?)
            }
            Kind::Memory => {
                let mut vector = Vector::default();
                self.memory
                    .read(self.address(op), &mut vector.0[..operand.size.into()])?;
                vector
            }
            Kind::Scalar | Kind::Absent => Vector::only(self.get(operand)),
        })
    }

    fn sources(&mut self, op: &Op) -> Result<(Vector, Vector), Halt> {
        let first = usize::from(op.vex);
        Ok((self.fetch(op, first)?, self.fetch(op, first + 1)?))
    }

    /// Writes the first operand, of any kind.
    fn put(&mut self, op: &Op, value: Vector) -> Outcome {
        let operand = op.operands[0];
        match operand.kind {
            Kind::Vector => {
                let register = &mut self.registers.vectors[usize::from(operand.slot) % 16];
                let high: u128 = match (operand.size, op.vex) {
                    (32, _) => value.get(1),
                    (_, true) => 0,
                    (_, false) => register.get(1),
                };
                *register = value.with(1, high);
            }
            Kind::Memory if operand.size <= 8 => {
                self.memory
                    .store(self.address(op), operand.size, value.get(0))?;
            }
            Kind::Memory => self
                .memory
                .write(self.address(op), &value.0[..operand.size.into()])?,
            Kind::Scalar | Kind::Absent => self.set(operand, value.get(0)),
        }
        Ok(())
    }
}
