//! Which file a process had at which address, through fork, exec and remapping.

use std::sync::Arc;

use rustc_hash::FxHashMap;

const KERNEL_NAME: &str = "[kernel.kallsyms]";

/// Real chains of forks without an exec are short. Damaged files can make them circular.
const FORK_DEPTH_LIMIT: usize = 256;

/// An executable, a shared library or the kernel, as the recording names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Module {
    /// Where the file was on the recorded machine.
    pub path: String,
    /// Its GNU build id. Older versions of perf pad it with zeros to 20 bytes.
    pub build_id: Option<Vec<u8>>,
}

impl Module {
    pub(crate) fn new(path: &[u8], build_id: Option<&[u8]>) -> Self {
        let path = path.strip_suffix(b" (deleted)").unwrap_or(path);
        Self {
            path: String::from_utf8_lossy(path).into_owned(),
            build_id: build_id
                .filter(|id| id.iter().any(|&byte| byte != 0))
                .map(<[u8]>::to_vec),
        }
    }

    /// For the kernel image, the symbol whose run-time address is its mapping's `offset`.
    /// Old recordings name none.
    pub fn kernel_symbol(&self) -> Option<&str> {
        self.path.strip_prefix(KERNEL_NAME)
    }

    /// The name under which perf lists the module's build id.
    pub(crate) fn listed_name(&self) -> &str {
        self.kernel_symbol().map_or(&self.path, |_| KERNEL_NAME)
    }

    /// Code that was generated at run time has no file, and can have very many mappings.
    pub(crate) fn is_anonymous(&self) -> bool {
        self.path.starts_with("//anon") || self.path.starts_with("[anon")
    }
}

/// A part of a module in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// The first run-time address.
    pub start: u64,
    /// The address after the last.
    pub end: u64,
    /// The file offset of `start`.
    pub offset: u64,
    /// The process that made the mapping.
    pub pid: u32,
    /// The file.
    pub module: Arc<Module>,
}

impl Mapping {
    /// The file offset of a run-time address in this mapping.
    pub fn offset_of(&self, address: u64) -> u64 {
        address.wrapping_sub(self.start).wrapping_add(self.offset)
    }
}

/// The executable mappings of a process at one moment.
#[derive(Clone, Debug, Default)]
pub struct Space {
    mappings: Vec<Mapping>,
}

impl Space {
    /// The mappings, oldest first. They overlap only in scripts that mix unnamed processes.
    pub fn mappings(&self) -> &[Mapping] {
        &self.mappings
    }

    /// The newest mapping that holds `address`.
    pub fn find(&self, address: u64) -> Option<&Mapping> {
        self.mappings
            .iter()
            .rfind(|mapping| (mapping.start..mapping.end).contains(&address))
    }

    /// Adds `new`, and cuts its range out of those older mappings that it `replaces`.
    pub(crate) fn map(&mut self, new: Mapping, replaces: impl Fn(&Mapping) -> bool) {
        let overlaps =
            |old: &mut Mapping| old.start < new.end && new.start < old.end && replaces(old);
        let covered: Vec<_> = self.mappings.extract_if(.., overlaps).collect();
        for old in covered {
            if old.start < new.start {
                self.mappings.push(Mapping {
                    end: new.start,
                    ..old.clone()
                });
            }
            if new.end < old.end {
                let offset = old.offset_of(new.end);
                self.mappings.push(Mapping {
                    start: new.end,
                    offset,
                    ..old
                });
            }
        }
        self.mappings.push(new);
    }

    /// Narrows the mappings of many processes to one. Those of the others stay where it has none,
    /// because it may have inherited them.
    pub(crate) fn seen_by(&self, pid: u32) -> Self {
        let mut space = self.clone();
        for own in self.mappings.iter().filter(|mapping| mapping.pid == pid) {
            space.map(own.clone(), |_| true);
        }
        space
    }
}

/// Something that happened to the address space of a process.
pub(crate) enum Change {
    Map(Mapping),
    Fork { parent: u32 },
    Exec,
}

#[derive(Default)]
struct Process {
    /// By time.
    changes: Vec<(u64, Change)>,
    /// The space after that many changes.
    cached: Option<(usize, Arc<Space>)>,
}

/// The history of every process. Records need not come in order: perf writes one CPU's buffer
/// after another's.
#[derive(Default)]
pub(crate) struct History {
    processes: FxHashMap<u32, Process>,
    kernel: Option<Mapping>,
    build_ids: FxHashMap<String, Vec<u8>>,
}

impl History {
    pub fn record(&mut self, pid: u32, time: u64, change: Change) {
        if let Change::Map(mapping) = &change
            && mapping.module.kernel_symbol().is_some()
        {
            self.kernel = Some(mapping.clone());
            return self.forget_spaces();
        }
        let process = self.processes.entry(pid).or_default();
        let index = process
            .changes
            .partition_point(|&(earlier, _)| earlier <= time);
        process.changes.insert(index, (time, change));
        process.cached.take_if(|(applied, _)| *applied > index);
    }

    /// Learns the build id of a file from a record other than its mapping.
    pub fn identify(&mut self, module: Module) {
        if let Some(id) = module.build_id {
            self.build_ids.insert(module.path, id);
            self.forget_spaces();
        }
    }

    pub fn space(&mut self, pid: u32, time: u64) -> Arc<Space> {
        self.replay(pid, time, FORK_DEPTH_LIMIT)
    }

    fn replay(&mut self, pid: u32, time: u64, depth_left: usize) -> Arc<Space> {
        let process = self.processes.entry(pid).or_default();
        let wanted = process
            .changes
            .partition_point(|&(earlier, _)| earlier <= time);
        if let Some((applied, space)) = &process.cached
            && *applied == wanted
        {
            return Arc::clone(space);
        }
        let born = process.changes[..wanted]
            .iter()
            .rposition(|(_, change)| !matches!(change, Change::Map(_)));
        let usable = |&(applied, _): &(usize, _)| applied < wanted && Some(applied) > born;
        let (applied, mut space) = match process.cached.take().filter(usable) {
            Some(cached) => cached,
            None => match born.map(|index| &process.changes[index]) {
                Some(&(time, Change::Fork { parent })) if depth_left > 0 => {
                    (born.unwrap_or(0), self.replay(parent, time, depth_left - 1))
                }
                _ => {
                    let mappings = self
                        .kernel
                        .iter()
                        .map(|kernel| self.identified(kernel))
                        .collect();
                    (born.unwrap_or(0), Arc::new(Space { mappings }))
                }
            },
        };
        for (_, change) in &self.processes[&pid].changes[applied..wanted] {
            if let Change::Map(mapping) = change {
                Arc::make_mut(&mut space).map(self.identified(mapping), |_| true);
            }
        }
        self.processes.entry(pid).or_default().cached = Some((wanted, Arc::clone(&space)));
        space
    }

    fn identified(&self, mapping: &Mapping) -> Mapping {
        let mut mapping = mapping.clone();
        if mapping.module.build_id.is_none()
            && let Some(id) = self.build_ids.get(mapping.module.listed_name())
        {
            Arc::make_mut(&mut mapping.module).build_id = Some(id.clone());
        }
        mapping
    }

    fn forget_spaces(&mut self) {
        self.processes
            .values_mut()
            .for_each(|process| process.cached = None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(path: &str, start: u64, end: u64) -> Change {
        let module = Arc::new(Module::new(path.as_bytes(), None));
        Change::Map(Mapping {
            start,
            end,
            offset: 0,
            pid: 0,
            module,
        })
    }

    fn file_at(history: &mut History, pid: u32, time: u64, address: u64) -> Option<(String, u64)> {
        let space = history.space(pid, time);
        space
            .find(address)
            .map(|found| (found.module.path.clone(), found.offset_of(address)))
    }

    #[test]
    fn a_child_inherits_what_its_parent_had_until_it_execs() {
        let mut history = History::default();
        history.record(2, 40, map("new", 300, 400));
        history.record(2, 30, Change::Exec);
        history.record(2, 20, Change::Fork { parent: 1 });
        history.record(1, 25, map("later", 200, 300));
        history.record(1, 10, map("old", 100, 200));
        assert_eq!(file_at(&mut history, 2, 28, 150), Some(("old".into(), 50)));
        assert_eq!(file_at(&mut history, 2, 28, 250), None);
        assert_eq!(file_at(&mut history, 2, 50, 150), None);
        assert_eq!(file_at(&mut history, 2, 50, 300), Some(("new".into(), 0)));
        assert_eq!(file_at(&mut history, 2, 21, 150), Some(("old".into(), 50)));
    }

    #[test]
    fn a_mapping_splits_the_one_it_lands_in() {
        let mut history = History::default();
        history.record(1, 1, map("old", 100, 400));
        history.record(1, 2, map("new", 200, 300));
        assert_eq!(file_at(&mut history, 1, 1, 250), Some(("old".into(), 150)));
        assert_eq!(file_at(&mut history, 1, 2, 250), Some(("new".into(), 50)));
        assert_eq!(file_at(&mut history, 1, 2, 350), Some(("old".into(), 250)));
    }
}
