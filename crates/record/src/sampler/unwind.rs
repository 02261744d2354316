//! The call stack at the end of a burst.

use reheat_trace::write::MAX_FRAMES;

use super::image::Rule;
use super::space::Space;
use crate::x86::{Memory, Registers};

const AT_ENTRY: Rule = Rule::Frame {
    from_frame_pointer: false,
    offset: 8,
    saved_frame_pointer: None,
};

/// For code that has no unwind table.
const BY_FRAME_POINTER: Rule = Rule::Frame {
    from_frame_pointer: true,
    offset: 16,
    saved_frame_pointer: Some(-16),
};

/// The return addresses, innermost first. They stop at the first word that does not point at code,
/// so that none of the program's data is taken for one.
pub fn callers<'a>(
    space: &'a Space,
    registers: &Registers,
    is_at_entry: bool,
    memory: &'a mut Memory,
) -> impl Iterator<Item = u64> + 'a {
    let rule_at = |address| {
        Some(
            space
                .region(address)?
                .rule(address)
                .unwrap_or(BY_FRAME_POINTER),
        )
    };
    let mut rule = if is_at_entry {
        Some(AT_ENTRY)
    } else {
        rule_at(registers.rip)
    };
    let mut stack_pointer = registers.stack_pointer();
    let mut frame_pointer = registers.frame_pointer();
    let next = move || {
        let Rule::Frame {
            from_frame_pointer,
            offset,
            saved_frame_pointer,
        } = rule?
        else {
            return None;
        };
        let base = if from_frame_pointer {
            frame_pointer
        } else {
            stack_pointer
        };
        stack_pointer = base
            .checked_add_signed(offset)
            .filter(|&above| above > stack_pointer)?;
        let mut load = |offset| {
            memory
                .load(stack_pointer.wrapping_add_signed(offset), 8)
                .ok()
        };
        if let Some(offset) = saved_frame_pointer {
            frame_pointer = load(offset)?;
        }
        let caller = load(-8)?;
        // A call that never returns may be the last instruction of its function.
        rule = Some(rule_at(caller.checked_sub(1)?)?);
        Some(caller)
    };
    std::iter::from_fn(next).take(MAX_FRAMES)
}
