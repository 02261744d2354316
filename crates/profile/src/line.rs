//! Places in a function, and the counts and calls seen there.

use std::fmt;

use crate::Name;

/// A place in a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// Lines from the start of the function, modulo 2^16, or the index of a pseudo probe.
    pub line: u32,
    /// Tells apart the blocks of one line.
    pub discriminator: u32,
}

impl Location {
    /// The largest `line` that profiles hold.
    pub const MAX_LINE: u32 = 0xffff;

    /// The place with this line offset and discriminator.
    pub const fn new(line: u32, discriminator: u32) -> Self {
        Self {
            line,
            discriminator,
        }
    }

    /// A number that sorts as the location does, in one comparison.
    #[inline]
    pub(crate) fn key(self) -> u64 {
        u64::from(self.line) << 32 | u64::from(self.discriminator)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.discriminator {
            0 => write!(f, "{}", self.line),
            discriminator => write!(f, "{}.{discriminator}", self.line),
        }
    }
}

/// A function that a line called, or a virtual table that it called through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The calling line.
    pub location: Location,
    /// What was called.
    pub name: Name,
    /// How often.
    pub count: u64,
}

/// The samples of one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    /// The place.
    pub location: Location,
    /// How often it ran.
    pub count: u64,
    /// The calls that it made and that were not inlined, most frequent first.
    pub targets: &'a [Target],
}

/// A line as it is stored. Most lines call nothing, so targets lie in an array of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Count {
    pub location: Location,
    pub count: u64,
}

/// The lines of one function, in order of location.
#[derive(Clone, Debug)]
pub struct Lines<'a> {
    pub(crate) counts: &'a [Count],
    pub(crate) targets: &'a [Target],
}

impl<'a> Lines<'a> {
    pub(crate) fn at(&self, location: Location) -> Option<Line<'a>> {
        let index = position(self.counts, location).ok()?;
        Some(Line {
            location,
            count: self.counts[index].count,
            targets: &self.targets[range_at(self.targets, location, |target| target.location)],
        })
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    #[inline]
    fn next(&mut self) -> Option<Line<'a>> {
        let &Count { location, count } = self.counts.split_off_first()?;
        let here = self.targets.iter().take_while(|t| t.location == location);
        let targets = self.targets.split_off(..here.count())?;
        Some(Line {
            location,
            count,
            targets,
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.counts.len(), Some(self.counts.len()))
    }
}

impl ExactSizeIterator for Lines<'_> {}

pub(crate) fn position(counts: &[Count], location: Location) -> Result<usize, usize> {
    counts.binary_search_by_key(&location.key(), |count| count.location.key())
}

/// The run of sorted `items` that lies at `location`.
pub(crate) fn range_at<T>(
    items: &[T],
    location: Location,
    location_of: impl Fn(&T) -> Location,
) -> std::ops::Range<usize> {
    let start = items.partition_point(|item| location_of(item).key() < location.key());
    let here = items[start..].iter();
    start
        ..start
            + here
                .take_while(|item| location_of(item) == location)
                .count()
}

/// Adds counts, stopping at the largest.
pub(crate) fn sum(counts: impl IntoIterator<Item = u64>) -> u64 {
    counts.into_iter().fold(0, u64::saturating_add)
}
