//! `pcmpistri`, on which glibc builds `strspn` and its kin.

use super::Vector;
use crate::x86::flags::{CARRY, Flags, OVERFLOW, SIGN, ZERO, when};
use crate::x86::machine::{Machine, RCX};
use crate::x86::op::{Op, Outcome};

/// The characters of a vector, and how many come before the first zero.
fn characters(vector: Vector, format: u64, count: usize) -> ([i32; 16], usize) {
    let all: [i32; 16] = std::array::from_fn(|index| match format {
        0 => vector.get::<u8>(index).into(),
        1 => vector.get::<u16>(index).into(),
        2 => vector.get::<i8>(index).into(),
        _ => vector.get::<i16>(index).into(),
    });
    (
        all,
        all[..count]
            .iter()
            .take_while(|&&character| character != 0)
            .count(),
    )
}

pub fn compare_strings(m: &mut Machine, op: &Op) -> Outcome {
    let field = |position: u32| op.immediate >> position & 3;
    let count = 16 >> (field(0) & 1);
    let (pattern, pattern_length) = characters(m.fetch(op, 0)?, field(0), count);
    let (text, text_length) = characters(m.fetch(op, 1)?, field(0), count);
    let (pattern, text) = (&pattern[..pattern_length], &text[..text_length]);

    let matches = |at: usize| match field(2) {
        0 => text
            .get(at)
            .is_some_and(|character| pattern.contains(character)),
        1 => text.get(at).is_some_and(|character| {
            pattern
                .chunks_exact(2)
                .any(|range| (range[0]..=range[1]).contains(character))
        }),
        2 => text.get(at) == pattern.get(at),
        _ => (at..count)
            .zip(pattern)
            .all(|(at, wanted)| text.get(at) == Some(wanted)),
    };
    let is_negated = |at: usize| field(4) == 1 || field(4) == 3 && at < text_length;
    let is_hit = |at: &usize| matches(*at) != is_negated(*at);
    let index = if field(6) & 1 == 0 {
        (0..count).find(is_hit)
    } else {
        (0..count).rfind(is_hit)
    };

    m.registers.general[RCX] = index.unwrap_or(count) as u64;
    m.registers.flags = Flags::known(
        when(index.is_some(), CARRY)
            | when(text_length < count, ZERO)
            | when(pattern_length < count, SIGN)
            | when(is_hit(&0), OVERFLOW),
    );
    Ok(())
}
