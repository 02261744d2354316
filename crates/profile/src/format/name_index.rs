//! The name table of a file that is being written.

use rayon::prelude::*;

use super::{Format, unsupported, used_names};
use crate::record::Record;
use crate::{Name, Profile, Spelling, WriteError};

/// The names that some records use, sorted so that equal profiles give equal files.
pub struct NameIndex<'a> {
    sorted: Vec<(Spelling<'a>, Name)>,
    positions: Vec<u32>,
}

impl<'a> NameIndex<'a> {
    pub fn new(
        profile: &'a Profile,
        records: &[Record],
        format: Format,
        md5: bool,
    ) -> Result<Self, WriteError> {
        let spell = |name| match profile.names.spelling(name) {
            spelling if md5 => Ok((Spelling::Md5(spelling.guid()), name)),
            Spelling::Text(text) if memchr::memchr(0, text.as_bytes()).is_some() => {
                Err(unsupported(format, format!("the name {text:?}")))
            }
            spelling => Ok((spelling, name)),
        };
        let used = used_names(profile, records).into_par_iter();
        let mut sorted = used.map(spell).collect::<Result<Vec<_>, _>>()?;
        // Names from binary files come in sorted runs, which a stable sort only has to merge.
        sorted.par_sort_by_key(|&(spelling, _)| spelling);
        let mut positions = vec![0; profile.names.len()];
        for (position, (_, name)) in (0..).zip(&sorted) {
            positions[name.index()] = position;
        }
        Ok(Self { sorted, positions })
    }

    /// The position of a name in the table.
    #[inline]
    pub fn of(&self, name: Name) -> u32 {
        self.positions[name.index()]
    }

    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.sorted.iter().map(|&(_, name)| name)
    }

    pub fn spellings(&self) -> impl ExactSizeIterator<Item = Spelling<'a>> {
        self.sorted.iter().map(|&(spelling, _)| spelling)
    }
}
