//! The name table of a file that is being written.

use memchr::memmem;
use rayon::prelude::*;

use super::{Format, unsupported, used_names};
use crate::canonical::UNIQUE_SUFFIX;
use crate::record::Record;
use crate::{Name, Names, Profile, Spelling, WriteError};

/// How many bytes of each name one round of sorting looks at.
const KEY_BYTES: usize = size_of::<u128>();
/// So few names stay in the cache, and are compared directly.
const FEW_NAMES: usize = 32;
/// Bounds the recursion for many names with a very long common prefix.
const MAX_KEYED_BYTES: usize = 32 * KEY_BYTES;

/// The names that some records use, sorted so that equal profiles give equal files.
pub struct NameIndex<'a> {
    names: &'a Names,
    md5: bool,
    /// With its GUID if the file has MD5 names.
    sorted: Vec<(u128, Name)>,
    positions: Vec<u32>,
    /// Whether a name has a `.__uniq.N` suffix.
    pub unique_suffixes: bool,
}

impl<'a> NameIndex<'a> {
    pub fn new(
        profile: &'a Profile,
        records: &[Record],
        format: Format,
        md5: bool,
    ) -> Result<Self, WriteError> {
        let names = &profile.names;
        let used = used_names(profile, records);
        let texts = || used.par_iter().filter_map(|&name| names.text(name));
        if !md5
            && let Some(text) =
                texts().find_first(|text| memchr::memchr(0, text.as_bytes()).is_some())
        {
            return Err(unsupported(format, format!("the name {text:?}")));
        }
        let suffix = memmem::Finder::new(UNIQUE_SUFFIX);
        let unique_suffixes =
            profile.unique_suffixes || texts().any(|text| suffix.find(text.as_bytes()).is_some());

        let guid = |name| if md5 { names.spelling(name).guid() } else { 0 };
        let mut sorted: Vec<_> = used
            .par_iter()
            .map(|&name| (guid(name).into(), name))
            .collect();
        if md5 {
            sorted.par_sort_unstable();
        } else if !names.is_sorted() {
            sort_by_text(&mut sorted, names, 0);
        }
        let mut positions = vec![0; names.len()];
        for (position, (_, name)) in (0..).zip(&sorted) {
            positions[name.index()] = position;
        }
        Ok(Self {
            names,
            md5,
            sorted,
            positions,
            unique_suffixes,
        })
    }

    /// The position of a name in the table.
    #[inline]
    pub fn of(&self, name: Name) -> u32 {
        self.positions[name.index()]
    }

    pub fn len(&self) -> usize {
        self.sorted.len()
    }

    /// The name at a position, as the file is to spell it.
    pub fn spelling(&self, position: usize) -> Spelling<'a> {
        match self.sorted[position] {
            (guid, _) if self.md5 => Spelling::Md5(guid as u64),
            (_, name) => self.names.spelling(name),
        }
    }
}

/// Sorts names that agree in their first `depth` bytes. Mangled names share long prefixes and lie
/// far apart, so it pays to sort by a copy of the next few bytes and then to refine the ties.
fn sort_by_text(keyed: &mut [(u128, Name)], names: &Names, depth: usize) {
    if keyed.len() <= FEW_NAMES || depth >= MAX_KEYED_BYTES {
        return keyed.sort_unstable_by(|a, b| names.compare(a.1, b.1));
    }
    for (key, name) in &mut *keyed {
        let text = names.text(*name).unwrap_or_default().as_bytes();
        let rest = text.get(depth..).unwrap_or_default();
        // No name holds a NUL, so padding with it keeps the order.
        let padded = || std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0));
        *key = u128::from_be_bytes(rest.first_chunk().copied().unwrap_or_else(padded));
    }
    keyed.par_sort_unstable_by_key(|&(key, _)| key);
    keyed
        .par_chunk_by_mut(|a, b| a.0 == b.0)
        .for_each(|ties| sort_by_text(ties, names, depth + KEY_BYTES));
}
