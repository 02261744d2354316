//! The samples of a script, whichever fields `perf script -F` was asked for.
//!
//! ```text
//! 2                                  how often, in aggregated scripts only
//! app 4711 12.5: cycles:             a heading; without a stack, the address and branches follow it
//! <tab>   4005dc main (/bin/app)     stack frames
//! <tab>   400634
//!  0x4005c8/0x4005dc/P/-/-/0  ...    branches
//! ```

use std::sync::Arc;

use memchr::memrchr_iter;
use rustc_hash::FxHashMap;

use super::tokens::{self, decimal, hex, words};
use crate::{Branch, Sample, Space};

/// More frames or branches than fit into a record of perf.data.
const ENTRY_LIMIT: usize = 8192;

/// Passes the samples in `text` to `visit`, and returns how many lines made no sense.
pub fn parse(
    text: &[u8],
    space: &Arc<Space>,
    only_pid: Option<u32>,
    visit: impl FnMut(Sample<'_>),
) -> u64 {
    let mut parser = Parser {
        space,
        spaces_by_pid: FxHashMap::default(),
        only_pid,
        visit,
        count: 1,
        headings: Vec::new(),
        stack: Vec::new(),
        branches: Vec::new(),
        unreadable: 0,
    };
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text).chain([text.len()]) {
        parser.line(text[start..end].trim_ascii_end());
        start = end + 1;
    }
    parser.finish_sample();
    parser.unreadable
}

/// The last place in `text` that is surely between two samples.
pub fn last_boundary(text: &[u8]) -> Option<usize> {
    let ends = || memrchr_iter(b'\n', text);
    let mut lines = ends()
        .zip(ends().skip(1))
        .map(|(end, before)| (before + 1, &text[before + 1..end]));
    let closing = lines.clone().find(|(_, line)| {
        line.trim_ascii().is_empty() || !tokens::split_at_branches(line).1.is_empty()
    });
    match closing {
        Some((start, line)) => Some(start + line.len() + 1),
        None => lines
            .find(|(_, line)| !is_frame(line))
            .map(|(start, _)| start),
    }
}

fn is_frame(line: &[u8]) -> bool {
    line.iter().find(|&&byte| byte != b' ') == Some(&b'\t')
}

fn is_comment(line: &[u8]) -> bool {
    matches!(
        line.trim_ascii_start(),
        [b'#' | b';', ..] | [b'/', b'/', ..]
    )
}

struct Parser<'a, V> {
    space: &'a Arc<Space>,
    spaces_by_pid: FxHashMap<u32, Arc<Space>>,
    only_pid: Option<u32>,
    visit: V,
    count: u64,
    /// Lines whose meaning depends on what follows: each a timer sample, or the last one the
    /// heading of a stack, or all of them a stack whose tabs were turned into spaces.
    headings: Vec<&'a [u8]>,
    stack: Vec<u64>,
    branches: Vec<Branch>,
    unreadable: u64,
}

impl<'a, V: FnMut(Sample<'_>)> Parser<'a, V> {
    fn line(&mut self, line: &'a [u8]) {
        if line.is_empty() {
            return self.finish_sample();
        }
        if is_frame(line)
            && let Some(address) = words(line).next().and_then(hex)
        {
            return self.stack.push(address);
        }
        if is_comment(line) {
            return;
        }
        let (heading, branches) = tokens::split_at_branches(line);
        if heading.trim_ascii().is_empty() {
            if self.stack.is_empty() {
                let frames = self
                    .headings
                    .drain(..)
                    .filter_map(|line| hex(line.trim_ascii()));
                self.stack.extend(frames);
            }
        } else if let Some(count) = decimal::<u32>(line) {
            self.finish_sample();
            self.count = count.into();
        } else {
            if !self.stack.is_empty() {
                self.finish_sample();
            }
            self.headings.push(heading);
        }
        if !branches.is_empty() {
            tokens::branches(branches, &mut self.branches);
            self.finish_sample();
        }
    }

    fn finish_sample(&mut self) {
        let has_body = !self.stack.is_empty() || !self.branches.is_empty();
        if !has_body && self.headings.is_empty() {
            return;
        }
        let own_heading = if has_body { self.headings.pop() } else { None };
        for index in 0..self.headings.len() {
            match Heading::parse(self.headings[index], true) {
                heading if heading.address.is_some() => self.emit(heading, false),
                _ => self.unreadable += 1,
            }
        }
        if self.stack.len().max(self.branches.len()) > ENTRY_LIMIT {
            self.unreadable += 1;
        } else if has_body {
            self.emit(
                Heading::parse(own_heading.unwrap_or_default(), self.stack.is_empty()),
                true,
            );
        }
        self.headings.clear();
        self.stack.clear();
        self.branches.clear();
    }

    fn emit(&mut self, heading: Heading, with_body: bool) {
        let count = std::mem::replace(&mut self.count, 1);
        if count == 0
            || heading
                .pid
                .zip(self.only_pid)
                .is_some_and(|(pid, only)| pid != only)
        {
            return;
        }
        let space = match heading.pid {
            Some(pid) => self
                .spaces_by_pid
                .entry(pid)
                .or_insert_with(|| self.space.seen_by(pid).into()),
            None => self.space,
        };
        let (stack, branches) = if with_body {
            (&self.stack[..], &self.branches[..])
        } else {
            (&[][..], &[][..])
        };
        let stack_has_offsets = stack
            .first()
            .is_some_and(|&leaf| is_offset(leaf, branches, space));
        let address = heading
            .address
            .or(stack.first().copied().filter(|_| !stack_has_offsets));
        (self.visit)(Sample {
            count,
            address,
            stack,
            stack_has_offsets,
            branches,
            space,
        });
    }
}

/// Whether the innermost frame is a file offset. It is close to where the newest branch went.
fn is_offset(leaf: u64, branches: &[Branch], space: &Space) -> bool {
    match branches.first() {
        Some(newest) if newest.to == leaf => false,
        Some(newest) => space.find(newest.to).is_some_and(|mapping| {
            leaf.abs_diff(mapping.offset_of(newest.to)) < leaf.abs_diff(newest.to)
        }),
        None => {
            let holds_offset = |mapping: &crate::Mapping| {
                leaf.checked_sub(mapping.offset)
                    .is_some_and(|within| within < mapping.end - mapping.start)
            };
            space.find(leaf).is_none() && space.mappings().iter().any(holds_offset)
        }
    }
}

/// What precedes the stack or the branches of a sample.
struct Heading {
    pid: Option<u32>,
    address: Option<u64>,
}

impl Heading {
    /// perf prints command, pid/tid, CPU, `time:`, period, `event:`, address, symbol and file, each
    /// only if asked for. It right-aligns the address in 16 columns, which tells it from the rest.
    fn parse(text: &[u8], has_address: bool) -> Self {
        let alone = hex(text.trim_ascii()).map(|address| (0, address));
        let (end, address) = match alone
            .or_else(|| aligned_address(text))
            .filter(|_| has_address)
        {
            Some((start, address)) => (start, Some(address)),
            None => (text.len(), None),
        };
        let pid = words(&text[..end])
            .take_while(|word| !word.ends_with(b":"))
            .find_map(|word| decimal(word.split(|&byte| byte == b'/').next()?));
        Self { pid, address }
    }
}

/// The last field of 16 columns that holds only spaces and then hexadecimal digits, and its start.
fn aligned_address(text: &[u8]) -> Option<(usize, u64)> {
    (0..=text.len().checked_sub(16)?).rev().find_map(|start| {
        let set_off = |at: usize| text.get(at).is_none_or(|&byte| byte == b' ');
        let apart = set_off(start + 16) && set_off(start.wrapping_sub(1));
        apart
            .then(|| hex(text[start..start + 16].trim_ascii_start()))?
            .map(|address| (start, address))
    })
}
