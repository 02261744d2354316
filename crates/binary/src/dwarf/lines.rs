//! Source lines of the code that is asked for.

use std::ops::Range;

use super::DebugInfo;
use crate::{Address, Discriminator, Error};

/// Code that came from one line.
pub struct Row {
    pub range: Range<Address>,
    pub line: u32,
    pub discriminator: Discriminator,
}

/// A part of a unit's line table, by address.
pub struct Lines(Vec<Row>);

impl Lines {
    pub fn within(&self, range: &Range<Address>) -> impl Iterator<Item = &Row> {
        let first = self.0.partition_point(|row| row.range.end <= range.start);
        self.0[first..]
            .iter()
            .take_while(|row| row.range.start < range.end)
    }
}

impl DebugInfo<'_> {
    /// The rows of `unit` that touch the sorted ranges `wanted`.
    pub fn lines(&self, unit: usize, wanted: &[Range<Address>]) -> Result<Lines, Error> {
        self.read_lines(unit, wanted)
            .map_err(|source| self.damaged(source))
    }

    fn read_lines(&self, unit: usize, wanted: &[Range<Address>]) -> gimli::Result<Lines> {
        let mut kept = Vec::new();
        let Some(program) = self.skeleton(unit)?.line_program.clone() else {
            return Ok(Lines(kept));
        };
        let mut rows = program.rows();
        let mut previous: Option<gimli::LineRow> = None;
        // What is still ahead of the current sequence. A sequence of discarded code starts at zero,
        // and may run on into real addresses.
        let mut ahead = wanted;
        while let Some((_, &row)) = rows.next_row()? {
            match previous {
                None => {
                    let start = self
                        .span
                        .address(row.address())
                        .unwrap_or(Address(u32::MAX));
                    ahead = &wanted[wanted.partition_point(|range| range.end <= start)..];
                }
                Some(previous) => {
                    if let Some(range) = self.span.range(previous.address(), row.address()) {
                        ahead = &ahead[ahead
                            .iter()
                            .take_while(|next| next.end <= range.start)
                            .count()..];
                        if ahead.first().is_some_and(|next| next.start < range.end) {
                            let line = previous.line().map_or(0, |line| line.get() as u32);
                            let discriminator = Discriminator(previous.discriminator() as u32);
                            kept.push(Row {
                                range,
                                line,
                                discriminator,
                            });
                        }
                    }
                }
            }
            previous = (!row.end_sequence()).then_some(row);
        }
        kept.sort_by_key(|row| row.range.start);
        Ok(Lines(kept))
    }
}
