//! From run-time addresses to places in the binary.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use reheat_binary::{Address, Binary, Segment};
use reheat_trace::{Mapping, Module, Space};

use crate::counts::OUTSIDE;

pub const PAGE_SIZE: u64 = 0x1000;

/// Decides which modules of a recording are the binary.
pub struct Identity<'b, 'a> {
    pub binary: &'b Binary<'a>,
    is_kernel: bool,
    /// The binary's path without symbolic links, which is what the kernel reports.
    resolved: PathBuf,
}

impl<'b, 'a> Identity<'b, 'a> {
    pub fn new(binary: &'b Binary<'a>, is_kernel: bool) -> Self {
        let resolved = binary.path().canonicalize().unwrap_or_default();
        Self {
            binary,
            is_kernel: is_kernel || binary.is_kernel(),
            resolved,
        }
    }

    /// Build ids decide where both are known. Otherwise the name does, or the fixed address.
    fn matches(&self, mapping: &Mapping) -> bool {
        match self
            .binary
            .build_id()
            .zip(mapping.module.build_id.as_deref())
        {
            Some((own, recorded)) => same_build(own, recorded),
            None => self.has_name_of(&mapping.module) || self.is_linked_for(mapping),
        }
    }

    /// Whether `mapping` has just the pages that the linker chose for some of the code.
    fn is_linked_for(&self, mapping: &Mapping) -> bool {
        self.code_segments().any(|segment| {
            let end = segment.address.saturating_add(segment.size);
            (mapping.start..mapping.end).contains(&segment.address)
                && mapping.offset_of(segment.address) == segment.offset
                && end.checked_next_multiple_of(PAGE_SIZE) == Some(mapping.end)
        })
    }

    pub fn has_name_of(&self, module: &Module) -> bool {
        if self.is_kernel {
            return module.kernel_symbol().is_some();
        }
        let name: Option<&OsStr> = Path::new(&module.path).file_name();
        name == self.binary.path().file_name() || name == self.resolved.file_name()
    }

    pub fn is_kernel(&self) -> bool {
        self.is_kernel
    }

    fn code_segments(&self) -> impl Iterator<Item = &Segment> {
        self.binary
            .segments()
            .iter()
            .filter(|segment| segment.executable)
    }

    /// Where a mapping of the binary shows its code.
    fn add_windows(&self, mapping: &Mapping, windows: &mut Vec<Window>) {
        if let Some(symbol) = mapping.module.kernel_symbol() {
            let first_segment = self
                .code_segments()
                .next()
                .map_or(0, |segment| segment.address);
            let shift = match self
                .binary
                .symbols()
                .link_address(symbol)
                .filter(|_| !symbol.is_empty())
            {
                Some(link_address) => link_address.wrapping_sub(mapping.offset),
                None => first_segment.wrapping_sub(mapping.start),
            };
            return windows.push(Window {
                start: mapping.start,
                length: mapping.end - mapping.start,
                shift,
            });
        }
        let mapped_end = mapping.offset.saturating_add(mapping.end - mapping.start);
        for segment in self.code_segments() {
            let first = segment.offset.max(mapping.offset);
            let end = segment.offset.saturating_add(segment.size).min(mapped_end);
            if first < end {
                let start = mapping.start + (first - mapping.offset);
                let link_address = segment.address.wrapping_add(first - segment.offset);
                windows.push(Window {
                    start,
                    length: end - first,
                    shift: link_address.wrapping_sub(start),
                });
            }
        }
    }
}

/// perf cuts ids to 20 bytes, and old versions pad them to that length.
fn same_build(own: &[u8], recorded: &[u8]) -> bool {
    let padded = |id| <[u8]>::iter(id).copied().chain([0; 20]).take(20);
    padded(own).eq(padded(recorded))
}

/// Run-time addresses that become link addresses by adding `shift`.
#[derive(Clone, Copy, Default)]
struct Window {
    start: u64,
    length: u64,
    shift: u64,
}

impl Window {
    #[inline]
    fn translate(&self, address: u64) -> Option<u64> {
        (address.wrapping_sub(self.start) < self.length).then(|| address.wrapping_add(self.shift))
    }
}

/// Where the binary is in one address space.
pub struct Placement {
    /// Oldest first. A script that does not name processes shows the windows of them all.
    windows: Vec<Window>,
    /// The one that was hit last.
    current: Window,
}

impl Placement {
    /// Without any mappings, the binary is taken to be where it was linked for.
    pub fn new(identity: &Identity, space: &Space) -> Self {
        let mut windows = Vec::new();
        if space.mappings().is_empty() {
            windows.extend(identity.code_segments().map(|segment| Window {
                start: segment.address,
                length: segment.size,
                shift: 0,
            }));
        }
        for mapping in space
            .mappings()
            .iter()
            .filter(|mapping| identity.matches(mapping))
        {
            identity.add_windows(mapping, &mut windows);
        }
        Self {
            windows,
            current: Window::default(),
        }
    }

    /// For stack frames that were printed as file offsets.
    pub fn of_file(identity: &Identity) -> Self {
        let window = |segment: &Segment| Window {
            start: segment.offset,
            length: segment.size,
            shift: segment.address.wrapping_sub(segment.offset),
        };
        Self {
            windows: identity.code_segments().map(window).collect(),
            current: Window::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.windows.is_empty()
    }

    /// Makes the result of a sample independent of the samples before it, even if windows overlap.
    pub fn reset(&mut self) {
        self.current = self.windows.last().copied().unwrap_or_default();
    }

    /// The instruction at a run-time address, or [`OUTSIDE`].
    #[inline]
    pub fn locate(&mut self, binary: &Binary, address: u64) -> Address {
        let link_address = self.current.translate(address).or_else(|| {
            self.current = *self
                .windows
                .iter()
                .rfind(|window| window.translate(address).is_some())?;
            self.current.translate(address)
        });
        let code = binary.code();
        let found = link_address.and_then(|address| code.at(code.address(address)?));
        found.map_or(OUTSIDE, |instruction| instruction.address)
    }
}
