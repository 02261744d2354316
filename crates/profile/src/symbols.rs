//! The list of all functions in the profiled program, which tells a cold function from a new one.

use std::cmp::Ordering;

use crate::Problem;

/// A set of symbol names.
///
/// ```
/// let symbols: reheat_profile::SymbolList = ["parse", "main"].into_iter().collect();
/// assert!(symbols.contains("main") && !symbols.contains("mai"));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SymbolList {
    /// Sorted and distinct, each followed by a NUL. Files hold exactly this, and it can be searched
    /// as it is.
    text: String,
}

impl SymbolList {
    /// Whether the program had a function with this name.
    pub fn contains(&self, symbol: &str) -> bool {
        let mut rest = self.text.as_bytes();
        while !rest.is_empty() {
            let start = memchr::memrchr(0, &rest[..rest.len() / 2]).map_or(0, |nul| nul + 1);
            let end = start + memchr::memchr(0, &rest[start..]).expect("each name ends in a NUL");
            match symbol.as_bytes().cmp(&rest[start..end]) {
                Ordering::Less => rest = &rest[..start],
                Ordering::Equal => return true,
                Ordering::Greater => rest = &rest[end + 1..],
            }
        }
        false
    }

    /// The names, sorted.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.text.split_terminator('\0')
    }

    /// The number of names.
    pub fn len(&self) -> usize {
        memchr::memchr_iter(0, self.text.as_bytes()).count()
    }

    /// Whether there are no names.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Adds the names of `other`.
    pub fn merge(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else if !other.is_empty() && *self != other {
            *self = self.iter().chain(other.iter()).collect();
        }
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    pub(crate) fn from_bytes(bytes: Vec<u8>) -> Result<Self, Problem> {
        if bytes.last().is_some_and(|&last| last != 0) {
            return Err(Problem::Truncated);
        }
        let text = String::from_utf8(bytes).map_err(|_| Problem::NotUtf8)?;
        let list = Self { text };
        Ok(if list.iter().is_sorted_by(|a, b| a < b) {
            list
        } else {
            list.iter().collect()
        })
    }
}

impl<'a> FromIterator<&'a str> for SymbolList {
    fn from_iter<I: IntoIterator<Item = &'a str>>(symbols: I) -> Self {
        let symbols = symbols.into_iter().filter(|symbol| !symbol.contains('\0'));
        let mut symbols: Vec<&str> = symbols.collect();
        symbols.sort();
        symbols.dedup();
        let text = symbols.into_iter().flat_map(|s| [s, "\0"]).collect();
        Self { text }
    }
}
