//! The lines that `--show-mmap-events` adds.

use std::sync::Arc;

use memchr::memmem;

use super::tokens::{decimal, hex};
use crate::{Mapping, Module};

pub const PREFIX: &[u8] = b"PERF_RECORD_";

/// Parses an executable mapping, in any of these forms:
///
/// ```text
/// PERF_RECORD_MMAP -1/0: [0xffffffff81e00000(0x3e8fa000) @ 0xffffffff81e00000]: x [kernel.kallsyms]_text
/// PERF_RECORD_MMAP2 21/21: [0x7fd4efb57000(0x204000) @ 0 08:04 19532229 3585508847]: r-xp /lib/libdl.so
/// PERF_RECORD_MMAP2 21/21: [0x7fd4efb57000(0x204000) @ 0x1000 <9a3f…>]: r-xp /lib/libdl.so
/// ```
pub fn mapping(line: &[u8]) -> Option<Mapping> {
    let mut rest = line
        .strip_prefix(PREFIX)?
        .strip_prefix(b"MMAP")?
        .trim_ascii_end();
    let mut until = |end: &[u8]| {
        let field = &rest[..memmem::find(rest, end)?];
        rest = &rest[field.len() + end.len()..];
        Some(field)
    };
    until(b" ")?;
    let pid = decimal::<i32>(until(b"/")?)? as u32;
    until(b"[")?;
    let start = hex(until(b"(")?)?;
    let length = hex(until(b") @ ")?)?;
    let mut identity = until(b"]: ")?.split(|&byte| byte == b' ');
    let offset = hex(identity.next()?)?;
    let build_id = identity.next().and_then(build_id);
    if !until(b" ")?.contains(&b'x') {
        return None;
    }
    let module = Arc::new(Module::new(rest, build_id.as_deref()));
    Some(Mapping {
        start,
        end: start.saturating_add(length),
        offset,
        pid,
        module,
    })
}

fn build_id(word: &[u8]) -> Option<Vec<u8>> {
    let digits = word.strip_prefix(b"<")?.strip_suffix(b">")?;
    digits
        .chunks(2)
        .map(|pair| hex(pair).map(|byte| byte as u8))
        .collect()
}
