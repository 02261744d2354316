//! SSE to AVX2.

use iced_x86::Instruction;

use super::op::{Op, Semantics};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vector(pub [u8; 32]);

pub fn lower(_: &Instruction, _: &mut Op) -> Option<Semantics> {
    None
}
