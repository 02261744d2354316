//! The tables that function records refer to, as they lie in a file.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::format::Release;
use crate::format::cursor::{Cursor, Result};
use crate::format::select::Wanted;
use crate::names::checked;
use crate::{Cutoff, Frame, MAX_CONTEXT_FRAMES, Name, Names, Problem, Spelling, Summary};

const NAMES_PER_RELEASE: usize = 16_384;

pub fn summary(cursor: &mut Cursor) -> Result<Summary> {
    let mut summary = Summary {
        total_count: cursor.number()?,
        max_count: cursor.number()?,
        max_function_count: cursor.number()?,
        num_counts: cursor.number()?,
        num_functions: cursor.number()?,
        cutoffs: Vec::new(),
    };
    for _ in 0..cursor.length()? {
        summary.cutoffs.push(Cutoff {
            cutoff: cursor.number_u32()?,
            min_count: cursor.number()?,
            num_counts: cursor.number()?,
        });
    }
    Ok(summary)
}

/// The offset of each record in its section, and its key, by rising offset.
pub fn offsets(cursor: &mut Cursor, keys: usize) -> Result<Vec<(usize, usize)>> {
    let mut index = Vec::new();
    for _ in 0..cursor.length()? {
        let key = cursor.index(keys)?;
        index.push((cursor.index(usize::MAX)?, key));
    }
    index.sort_unstable();
    Ok(index)
}

/// Until a record is renamed, each [`Name`] in it is an index into this table.
pub enum NameTable<'a> {
    /// Not yet checked or copied.
    Text {
        bytes: &'a [u8],
        /// Where each name starts, and then where one more would.
        starts: Vec<usize>,
    },
    Md5(Vec<u64>),
}

impl<'a> NameTable<'a> {
    pub fn text(cursor: &mut Cursor<'a>) -> Result<Self> {
        let count = cursor.length()?;
        let bytes = cursor.rest();
        let mut starts = vec![0];
        starts.extend(memchr::memchr_iter(0, bytes).take(count).map(|nul| nul + 1));
        cursor.take(*starts.get(count).ok_or_else(|| cursor.truncated())?)?;
        Ok(Self::Text { bytes, starts })
    }

    pub fn md5(cursor: &mut Cursor<'a>, fixed_length: bool) -> Result<Self> {
        let count = cursor.length()?;
        let next = |_| {
            if fixed_length {
                cursor.fixed_u64()
            } else {
                cursor.number()
            }
        };
        (0..count).map(next).collect::<Result<_>>().map(Self::Md5)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Text { starts, .. } => starts.len() - 1,
            Self::Md5(guids) => guids.len(),
        }
    }

    pub fn spelling(&self, name: Name) -> std::result::Result<Spelling<'a>, Problem> {
        match self {
            Self::Text { bytes, starts } => {
                checked(text_at(bytes, starts, name)).map(Spelling::Text)
            }
            Self::Md5(guids) => Ok(Spelling::Md5(guids[name.index()])),
        }
    }

    pub fn is_wanted(&self, name: Name, wanted: &Wanted) -> bool {
        match (self, wanted) {
            (Self::Text { bytes, starts }, Wanted::Text(set)) => {
                set.contains(text_at(bytes, starts, name))
            }
            (Self::Md5(guids), Wanted::Md5(set)) => set.contains(&guids[name.index()]),
            _ => false,
        }
    }

    /// Copies every name. If the file repeats one, the id of each index comes back too.
    pub fn intern(
        &self,
        release: Release,
    ) -> std::result::Result<(Names, Option<Vec<Name>>), Problem> {
        let mut names = Names::new();
        let mut ids = Vec::with_capacity(self.len());
        for start in (0..self.len()).step_by(NAMES_PER_RELEASE) {
            let indices = start..self.len().min(start + NAMES_PER_RELEASE);
            for index in indices.clone() {
                ids.push(names.intern_spelling(self.spelling(Name(index as u32))?));
            }
            if let Self::Text { bytes, starts } = self {
                release(&bytes[starts[indices.start]..starts[indices.end]]);
            }
        }
        let repeats = names.len() < ids.len();
        Ok((names, repeats.then_some(ids)))
    }
}

fn text_at<'a>(bytes: &'a [u8], starts: &[usize], name: Name) -> &'a [u8] {
    &bytes[starts[name.index()]..starts[name.index() + 1] - 1]
}

/// The calling contexts that records refer to.
#[derive(Default)]
pub struct ContextTable {
    frames: Vec<Frame>,
    ends: Vec<usize>,
    claimed: Vec<AtomicBool>,
}

impl ContextTable {
    pub fn read(cursor: &mut Cursor, names: usize) -> Result<Self> {
        let mut table = Self::default();
        for _ in 0..cursor.length()? {
            let callers = match cursor.length()? {
                0 => return Err(cursor.error(Problem::Expected("a context with frames"))),
                frames if frames > MAX_CONTEXT_FRAMES => {
                    return Err(cursor.error(Problem::LongContext));
                }
                frames => frames - 1,
            };
            for _ in 0..callers {
                let (name, location) = (cursor.name(names)?, cursor.location()?);
                table.frames.push(Frame { name, location });
            }
            table.frames.push(Frame::leaf(cursor.name(names)?));
            cursor.location()?;
            table.ends.push(table.frames.len());
            table.claimed.push(AtomicBool::new(false));
        }
        Ok(table)
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The context of a record, unless another has it. Each record keeps a copy, so repeats would
    /// let a small file fill any amount of memory.
    pub fn claim(&self, index: usize) -> Option<&[Frame]> {
        (!self.claimed[index].swap(true, Ordering::Relaxed)).then(|| self.get(index))
    }

    pub fn get(&self, index: usize) -> &[Frame] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.frames[start..self.ends[index]]
    }
}
