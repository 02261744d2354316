//! Reading only the part of a profile that one module needs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Format, binary};
use crate::record::Record;
use crate::{Name, Names, Problem, Profile, ReadError, Spelling, guid};

/// Below this much text for each, more threads do not pay.
const TEXT_BYTES_PER_THREAD: usize = 2 << 20;
/// A build runs many compilers at once, so each takes only a few cores.
const MAX_THREADS: usize = 4;

/// The functions to read, in the form in which the file spells names.
pub(super) enum Wanted<'a> {
    Text(FxHashSet<&'a [u8]>),
    Md5(FxHashSet<u64>),
}

impl<'a> Wanted<'a> {
    pub fn new(names: &[&'a str], md5: bool) -> Self {
        if md5 {
            Self::Md5(names.iter().map(|name| guid(name)).collect())
        } else {
            Self::Text(names.iter().map(|name| name.as_bytes()).collect())
        }
    }
}

impl Profile {
    /// Reads what a compiler needs for a module that has the functions `wanted`, under their
    /// [canonical names](crate::canonical_name): their top-level records, or every context that
    /// passes through one of them. The flavour, summary and symbol list are those of the whole
    /// profile, and names have ids in sorted order. If there is a symbol list, the names also include
    /// each wanted one that the file mentions anywhere, even only as a callee of other functions.
    ///
    /// The extensible binary format has an index, so other functions are not even parsed. No thread
    /// outlives the call.
    ///
    /// ```
    /// # use reheat_profile::Profile;
    /// let profile = Profile::read_for(b"main:9:1\n 1: 9\nparse:5:1\n 1: 5\n", &["parse"])?;
    /// assert_eq!((profile.len(), profile.summary().total_count), (1, 14));
    /// # Ok::<(), reheat_profile::ReadError>(())
    /// ```
    pub fn read_for(bytes: &[u8], wanted: &[&str]) -> Result<Self, ReadError> {
        let format = Format::of(bytes)?;
        let read = || match format {
            Format::ExtBinary => {
                binary::read_extensible(bytes, Some(wanted), &|_| ()).map_err(|error| *error)
            }
            _ => Ok(Self::read(bytes)?.select(wanted)),
        };
        on_own_threads(format, bytes.len(), read)
    }

    /// Reads the whole profile and its summary from inside a compiler: as with
    /// [`read_for`](Self::read_for), no thread outlives the call.
    pub fn read_whole(bytes: &[u8]) -> Result<Self, ReadError> {
        let read = || Self::read(bytes).inspect(|profile| _ = profile.summary());
        on_own_threads(Format::of(bytes)?, bytes.len(), read)
    }

    pub(super) fn select(mut self, wanted: &[&str]) -> Self {
        let summary = self.summary().clone();
        let wanted: FxHashSet<Name> = wanted.iter().filter_map(|w| self.names.find(w)).collect();
        self.retain(|_, function| {
            let callers = function.context().iter().map(|frame| frame.name);
            callers
                .chain([function.name()])
                .any(|name| wanted.contains(&name))
        });
        let names = adopt_names(&mut self.records, wanted, |name| {
            Ok(self.names.spelling(name))
        });
        self.names = names.expect("the names are checked already");
        self.summary = summary.into();
        self
    }
}

/// Runs `read` on a pool that ends with it, where rayon's global one would stay in the process.
fn on_own_threads<T: Send>(format: Format, bytes: usize, read: impl Fn() -> T + Sync) -> T {
    let threads = match (format, bytes / TEXT_BYTES_PER_THREAD) {
        (Format::Text, useful @ 2..) => {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            useful.min(cores).min(MAX_THREADS)
        }
        _ => 1,
    };
    std::thread::scope(|scope| {
        let mut handles = Vec::new();
        let spawn = |worker: rayon::ThreadBuilder| {
            handles.push(std::thread::Builder::new().spawn_scoped(scope, || worker.run())?);
            Ok(())
        };
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .spawn_handler(spawn)
            .build();
        let result = pool.map_or_else(|_| read(), |pool| pool.install(&read));
        // A scope waits for the work of its threads, but not for them to exit.
        handles.into_iter().for_each(|handle| _ = handle.join());
        result
    })
}

/// Makes a sorted table of the `used` names and those that `records` use, and renames them to it.
pub(super) fn adopt_names<'a>(
    records: &mut [Record],
    mut used: FxHashSet<Name>,
    spelling: impl Fn(Name) -> Result<Spelling<'a>, Problem>,
) -> Result<Names, Problem> {
    for record in &*records {
        record.for_each_name(|name| _ = used.insert(name));
    }
    let spelled = used.into_iter().map(|name| Ok((spelling(name)?, name)));
    let mut spelled = spelled.collect::<Result<Vec<_>, _>>()?;
    spelled.sort_unstable();

    let mut names = Names::new();
    let mut new = FxHashMap::default();
    for group in spelled.chunk_by(|a, b| a.0 == b.0) {
        let name = names.push(group[0].0);
        new.extend(group.iter().map(|&(_, old)| (old, name)));
    }
    for record in records {
        record.rename(|old| new[&old]);
    }
    Ok(names)
}
