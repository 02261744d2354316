//! The executable part of an address space. See `proc_pid_maps(5)`.

use std::ffi::OsStr;
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use reheat_trace::write::Mapping;

use super::image::{HEAD, Image, Images, Rule};
use super::tracee::Tracee;
use crate::x86::Source;

/// Nothing shows that anonymous code was replaced by a file, so look again now and then.
const TRUST_ANONYMOUS: Duration = Duration::from_secs(1);

pub struct Region {
    range: Range<u64>,
    file_offset: u64,
    path: PathBuf,
    file: Option<MappedFile>,
}

struct MappedFile {
    image: Rc<Image>,
    /// Where its first byte is mapped.
    head: u64,
    /// The link-time address of the start of the region.
    link_address: u64,
}

impl MappedFile {
    fn is_mapped(&self, tracee: Tracee) -> bool {
        let expected = self.image.head();
        let found = &mut [0; HEAD][..expected.len()];
        tracee.read(self.head, found) && found == expected
    }
}

impl Region {
    pub fn mapping(&self, pid: u32) -> Mapping<'_> {
        Mapping {
            pid,
            start: self.range.start,
            length: self.range.end - self.range.start,
            file_offset: self.file_offset,
            path: &self.path,
            build_id: self
                .file
                .as_ref()
                .and_then(|file| file.image.build_id.as_deref()),
        }
    }

    pub fn rule(&self, address: u64) -> Option<Rule> {
        let file = self.file.as_ref()?;
        file.image
            .rule(file.link_address.wrapping_add(address - self.range.start))
    }
}

impl PartialEq for Region {
    fn eq(&self, other: &Self) -> bool {
        let image = |region: &Self| region.file.as_ref().map(|file| Rc::as_ptr(&file.image));
        (&self.range, self.file_offset, &self.path, image(self))
            == (&other.range, other.file_offset, &other.path, image(other))
    }
}

pub struct Space {
    /// In order of address.
    pub regions: Vec<Region>,
    /// The main executable.
    pub program: PathBuf,
    read_at: Instant,
}

impl Space {
    pub fn read(tracee: Tracee, images: &mut Images) -> std::io::Result<Self> {
        let directory = PathBuf::from(format!("/proc/{}", tracee.0));
        let text = fs::read(directory.join("maps"))?;
        let mut regions = Vec::new();
        let mut head = 0;
        for line in text.split(|&byte| byte == b'\n').filter_map(Line::parse) {
            if line.file_offset == 0 && !line.path.as_os_str().is_empty() {
                head = line.range.start;
            }
            if !line.is_executable {
                continue;
            }
            // A program that was replaced on disk can still be had through `exe`.
            let open = |place: PathBuf| {
                let image = images.get(&place)?;
                let link_address = image.address_of(line.file_offset)?;
                Some(MappedFile {
                    image,
                    head,
                    link_address,
                })
                .filter(|file| file.is_mapped(tracee))
            };
            let file = line.path.strip_prefix("/").ok().and_then(|path| {
                [directory.join("root").join(path), directory.join("exe")]
                    .into_iter()
                    .find_map(open)
            });
            let is_anonymous = line.path.as_os_str().is_empty();
            regions.push(Region {
                range: line.range,
                file_offset: line.file_offset,
                path: if is_anonymous {
                    "//anon".into()
                } else {
                    line.path.to_owned()
                },
                file,
            });
        }
        Ok(Self {
            regions,
            program: fs::read_link(directory.join("exe"))?,
            read_at: Instant::now(),
        })
    }

    /// Whether all its code comes from ELF files or from the kernel.
    pub fn has_no_generated_code(&self) -> bool {
        let is_kernels = |region: &Region| {
            ["[vdso]", "[vsyscall]"]
                .map(Path::new)
                .contains(&&*region.path)
        };
        self.regions
            .iter()
            .all(|region| region.file.is_some() || is_kernels(region))
    }

    pub fn has_leak_sanitizer(&self) -> bool {
        let mut files = self.regions.iter().filter_map(|it| it.file.as_ref());
        files.any(|file| file.image.has_leak_sanitizer())
    }

    fn index_of(&self, address: u64) -> Option<usize> {
        let index = self
            .regions
            .partition_point(|region| region.range.end <= address);
        self.regions
            .get(index)?
            .range
            .contains(&address)
            .then_some(index)
    }

    pub fn region(&self, address: u64) -> Option<&Region> {
        self.index_of(address).map(|index| &self.regions[index])
    }

    /// Whether these addresses of a stopped thread still belong to the files that we think.
    pub fn accounts_for(&self, tracee: Tracee, addresses: &[u64]) -> bool {
        let mut checked = Vec::new();
        addresses.iter().all(|&address| {
            let Some(index) = self.index_of(address) else {
                return false;
            };
            if checked.contains(&index) {
                return true;
            }
            checked.push(index);
            match &self.regions[index].file {
                Some(file) => file.is_mapped(tracee),
                None => self.read_at.elapsed() < TRUST_ANONYMOUS,
            }
        })
    }
}

struct Line<'a> {
    range: Range<u64>,
    is_executable: bool,
    file_offset: u64,
    path: &'a Path,
}

impl<'a> Line<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let hex = |digits| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut range = fields.next()?.split(|&byte| byte == b'-');
        let (permissions, offset) = (fields.next()?, fields.next()?);
        let path = fields.nth(2).unwrap_or_default().trim_ascii_start();
        Some(Self {
            range: hex(range.next()?)?..hex(range.next()?)?,
            is_executable: permissions.contains(&b'x'),
            file_offset: hex(offset)?,
            path: Path::new(OsStr::from_bytes(
                path.strip_suffix(b" (deleted)").unwrap_or(path),
            )),
        })
    }
}
