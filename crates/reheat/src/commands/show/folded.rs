//! Folded stacks, the input of flame graph tools: `main;parse;next 120`.

use std::io::{self, Write};
use std::sync::OnceLock;

use reheat_profile::{Attributes, Function, Name, Names, Profile};

use super::overview::total_samples;
use crate::demangle::readable;

pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let frames = Frames {
        names: profile.names(),
        texts: vec![OnceLock::new(); profile.names().len()],
    };
    profile.write_each(out, |function, out| {
        let callers = function.context().iter().rev().skip(1).rev();
        let mut stack = callers
            .flat_map(|frame| [frames.text(frame.name), ";"])
            .collect();
        frames.fold(function, &mut stack, out);
    })
}

struct Frames<'a> {
    names: &'a Names,
    /// Demangling is slow, and names recur.
    texts: Vec<OnceLock<String>>,
}

impl Frames<'_> {
    fn text(&self, name: Name) -> &str {
        // Rust's `[u8; 4]` must not end a frame.
        self.texts[name.index()].get_or_init(|| readable(self.names, name).replace(';', ","))
    }

    fn fold(&self, function: Function, stack: &mut String, out: &mut Vec<u8>) {
        let callers = stack.len();
        stack.push_str(self.text(function.name()));
        let callees = function.callees().map(|(_, callee)| callee);
        let own = function
            .total()
            .saturating_sub(total_samples(callees.clone()));
        if own > 0 {
            out.extend_from_slice(stack.as_bytes());
            out.extend_from_slice(format!(" {own}\n").as_bytes());
        }
        stack.push(';');
        for callee in callees {
            if !callee
                .attributes()
                .contains(Attributes::DUPLICATED_INTO_BASE)
            {
                self.fold(callee, stack, out);
            }
        }
        stack.truncate(callers);
    }
}
