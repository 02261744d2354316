//! Interned function names.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use md5::{Digest, Md5};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use twox_hash::XxHash3_128;

use crate::{MAX_NAME_BYTES, Problem};

/// LLVM's identifier for a function: the low 64 bits of the MD5 digest of its name.
///
/// ```
/// assert_eq!(reheat_profile::guid("main"), 15822663052811949562);
/// ```
pub fn guid(name: &str) -> u64 {
    u128::from_le_bytes(Md5::digest(name).into()) as u64
}

/// A function name: a dense id within one [`Names`] table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(pub(crate) u32);

impl Name {
    /// The position in its table, for use as an array index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What is known of a name. It prints, and sorts, as it does in LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Spelling<'a> {
    /// The name itself, usually mangled.
    Text(&'a str),
    /// Only its [`guid`].
    Md5(u64),
}

impl Spelling<'_> {
    /// The [`guid`] of the name.
    pub fn guid(self) -> u64 {
        match self {
            Self::Text(text) => guid(text),
            Self::Md5(guid) => guid,
        }
    }
}

impl fmt::Display for Spelling<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.pad(text),
            Self::Md5(guid) => guid.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Entry {
    Text { start: usize, len: u32 },
    Md5(u64),
}

#[derive(Clone, Debug, Default)]
struct Guids {
    of_name: Vec<u64>,
    names: FxHashMap<u64, Name>,
}

impl Guids {
    fn push(&mut self, name: Name, guid: u64) {
        self.of_name.push(guid);
        self.names.entry(guid).or_insert(name);
    }
}

/// A table of distinct names.
///
/// Hashing every name would cost more than the rest of reading a binary profile, so each index is
/// built when it is first needed.
#[derive(Clone, Debug, Default)]
pub struct Names {
    text: String,
    entries: Vec<Entry>,
    has_md5: bool,
    /// Whether ids and spellings differ in their order.
    shuffled: bool,
    by_text: OnceLock<FxHashMap<Fingerprint, Name>>,
    guids: OnceLock<Guids>,
}

impl Names {
    /// An empty table.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of names. Every [`Name::index`] is below it.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether the table has no names.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Every name, in the order of their ids.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Name> + use<> {
        (0..self.entries.len() as u32).map(Name)
    }

    /// Whether some name is known only by its [`guid`].
    pub fn has_md5(&self) -> bool {
        self.has_md5
    }

    /// The text of a name, or else its [`guid`].
    #[inline]
    pub fn spelling(&self, name: Name) -> Spelling<'_> {
        match self.entries[name.index()] {
            Entry::Text { start, len } => Spelling::Text(&self.text[start..][..len as usize]),
            Entry::Md5(guid) => Spelling::Md5(guid),
        }
    }

    /// The text of a name, unless only its [`guid`] is known.
    pub fn text(&self, name: Name) -> Option<&str> {
        match self.spelling(name) {
            Spelling::Text(text) => Some(text),
            Spelling::Md5(_) => None,
        }
    }

    /// The [`guid`] of a name.
    pub fn guid(&self, name: Name) -> u64 {
        self.guids().of_name[name.index()]
    }

    /// Orders two names by their spelling.
    #[inline]
    pub fn compare(&self, a: Name, b: Name) -> Ordering {
        if a == b || !self.shuffled {
            a.cmp(&b)
        } else {
            self.spelling(a).cmp(&self.spelling(b))
        }
    }

    /// Looks up a name, whether the table holds its text or only its [`guid`].
    pub fn find(&self, text: &str) -> Option<Name> {
        self.find_bytes(text.as_bytes())
            .or_else(|| self.has_md5.then(|| self.find_guid(guid(text)))?)
    }

    /// Looks up a name by its [`guid`].
    pub fn find_guid(&self, guid: u64) -> Option<Name> {
        self.guids().names.get(&guid).copied()
    }

    /// Looks up a name as another table spells it.
    pub fn find_spelling(&self, spelling: Spelling) -> Option<Name> {
        match spelling {
            Spelling::Text(text) => self.find(text),
            Spelling::Md5(guid) => self.find_guid(guid),
        }
    }

    /// Finds or adds a name.
    pub fn intern(&mut self, text: &str) -> Name {
        self.intern_spelling(Spelling::Text(text))
    }

    /// Finds or adds a name of which only the [`guid`] is known.
    pub fn intern_guid(&mut self, guid: u64) -> Name {
        self.intern_spelling(Spelling::Md5(guid))
    }

    /// Finds or adds a name as another table spells it.
    pub fn intern_spelling(&mut self, spelling: Spelling) -> Name {
        // Files list names in order, and then none has to be hashed.
        if !self.has_md5 && matches!(spelling, Spelling::Text(_)) && self.precedes(spelling) {
            return self.push(spelling);
        }
        self.find_spelling(spelling)
            .unwrap_or_else(|| self.push(spelling))
    }

    /// Looks up every name of `other`, on the threads of the current rayon pool.
    pub fn find_all(&self, other: &Names) -> Vec<Option<Name>> {
        let names = (0..other.len() as u32).into_par_iter().with_min_len(1024);
        names
            .map(|name| self.find_spelling(other.spelling(Name(name))))
            .collect()
    }

    /// Adds all of `other`, and returns the id here of each id there.
    pub fn absorb(&mut self, other: &Names) -> Vec<Name> {
        let found = self.find_all(other);
        if let Some(by_text) = self.by_text.get_mut() {
            by_text.reserve(found.iter().filter(|here| here.is_none()).count());
        }
        let pairs = found.into_iter().zip(other.iter());
        pairs
            .map(|(here, there)| here.unwrap_or_else(|| self.push(other.spelling(there))))
            .collect()
    }

    /// Interns a name from a file, checking it only the first time it is seen.
    #[inline]
    pub(crate) fn intern_bytes(&mut self, bytes: &[u8]) -> Result<Name, Problem> {
        match self.find_bytes(bytes) {
            Some(name) => Ok(name),
            // Such bytes mean that lines have run together, or that a crash left a hole in the file.
            None => match memchr::memchr2(b'\r', 0, bytes).map(|at| bytes[at]) {
                Some(0) => Err(Problem::Expected("a name without NUL bytes")),
                Some(_) => Err(Problem::CarriageReturn),
                None => Ok(self.push(Spelling::Text(checked(bytes)?))),
            },
        }
    }

    /// Whether ids are in the order of their spellings.
    pub(crate) fn is_sorted(&self) -> bool {
        !self.shuffled
    }

    /// Whether the table is in order and would stay so with `spelling` added, which is then new.
    fn precedes(&self, spelling: Spelling) -> bool {
        let last = self
            .len()
            .checked_sub(1)
            .map(|last| self.spelling(Name(last as u32)));
        !self.shuffled && last < Some(spelling)
    }

    /// Adds a name that the caller knows to be new.
    pub(crate) fn push(&mut self, spelling: Spelling) -> Name {
        let name = Name(u32::try_from(self.entries.len()).expect("fewer than 2^32 names"));
        self.shuffled = self.shuffled || !self.precedes(spelling);
        match spelling {
            Spelling::Text(text) => {
                self.entries.push(Entry::Text {
                    start: self.text.len(),
                    len: u32::try_from(text.len()).expect("a name is shorter than 4 GiB"),
                });
                self.text.push_str(text);
                if let Some(by_text) = self.by_text.get_mut() {
                    by_text.insert(Fingerprint::of(text.as_bytes()), name);
                }
            }
            Spelling::Md5(guid) => {
                self.entries.push(Entry::Md5(guid));
                self.has_md5 = true;
            }
        }
        if let Some(guids) = self.guids.get_mut() {
            guids.push(name, spelling.guid());
        }
        name
    }

    #[inline]
    fn find_bytes(&self, bytes: &[u8]) -> Option<Name> {
        let by_text = self.by_text.get_or_init(|| {
            let mut by_text = FxHashMap::with_capacity_and_hasher(self.len(), FxBuildHasher);
            let entry = |name| Some((Fingerprint::of(self.text(name)?.as_bytes()), name));
            by_text.extend(self.iter().filter_map(entry));
            by_text
        });
        by_text.get(&Fingerprint::of(bytes)).copied()
    }

    fn guids(&self) -> &Guids {
        self.guids.get_or_init(|| {
            let mut guids = Guids::default();
            for name in self.iter() {
                guids.push(name, self.spelling(name).guid());
            }
            guids
        })
    }
}

/// Checks a name that comes from a file.
pub(crate) fn checked(bytes: &[u8]) -> Result<&str, Problem> {
    if bytes.len() > MAX_NAME_BYTES {
        return Err(Problem::LongName);
    }
    str::from_utf8(bytes).map_err(|_| Problem::NotUtf8)
}

/// 96 bits of a hash of a name. Names with the same fingerprint are taken to be the same, which
/// spares a look-up two trips to memory. LLVM trusts 64 bits for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Fingerprint([u32; 3]);

impl Fingerprint {
    #[inline]
    fn of(bytes: &[u8]) -> Self {
        let hash = XxHash3_128::oneshot(bytes);
        Self([0, 32, 64].map(|shift| (hash >> shift) as u32))
    }
}

impl Hash for Fingerprint {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.0[0]) << 32 | u64::from(self.0[1]));
    }
}
