//! The ELF files that a process has mapped: their build ids and their unwind tables.

use std::cell::{OnceCell, RefCell};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, RegisterRule, UnwindContext,
    UnwindSection, X86_64,
};
use memmap2::Mmap;
use object::LittleEndian as Little;
use object::elf::{self, FileHeader64, ProgramHeader64};
use object::read::elf::{FileHeader, ProgramHeader, Sym};
use rustc_hash::FxHashMap;

/// Enough of a file to hold its headers and build id, and so to tell it from any other.
pub const HEAD: usize = 1024;
/// Files that no process uses are kept for later processes, up to this many.
const MAX_UNUSED: usize = 64;
const PAGE: u64 = 4096;

/// How to get from a frame to its caller's.
#[derive(Clone, Copy)]
pub enum Rule {
    /// The caller's stack pointer is at an offset from ours, or from our frame pointer.
    Frame {
        from_frame_pointer: bool,
        offset: i64,
        /// Where the caller's frame pointer is saved, counting from the caller's stack pointer.
        saved_frame_pointer: Option<i64>,
    },
    /// The outermost frame, or one that takes more to unwind than we keep track of.
    Last,
}

pub struct Image {
    bytes: Mmap,
    pub build_id: Option<Vec<u8>>,
    has_leak_sanitizer: OnceCell<bool>,
    rules: RefCell<FxHashMap<u64, Option<Rule>>>,
}

impl Image {
    #[allow(
        unsafe_code,
        reason = "a large library's tables take too long to read whole"
    )]
    fn open(file: &File) -> Option<Self> {
        // SAFETY: we read the file only while a process runs it, and then it must not change.
        let bytes = unsafe { Mmap::map(file) }.ok()?;
        let mut image = Self {
            bytes,
            build_id: None,
            has_leak_sanitizer: OnceCell::new(),
            rules: RefCell::default(),
        };
        image.build_id = image.segments()?.iter().find_map(|segment| {
            let notes = segment.notes(Little, &*image.bytes).ok()??;
            notes.map_while(Result::ok).find_map(|note| {
                (note.name() == elf::ELF_NOTE_GNU && note.n_type(Little) == elf::NT_GNU_BUILD_ID)
                    .then(|| note.desc().to_vec())
            })
        });
        Some(image)
    }

    pub fn head(&self) -> &[u8] {
        &self.bytes[..self.bytes.len().min(HEAD)]
    }

    /// Whether it holds or needs the runtime of LeakSanitizer, which AddressSanitizer's includes.
    pub fn has_leak_sanitizer(&self) -> bool {
        let search = || {
            let bytes = &*self.bytes;
            let sections = FileHeader64::<Little>::parse(bytes)?.sections(Little, bytes)?;
            let symbols = sections.symbols(Little, bytes, elf::SHT_DYNSYM)?;
            let is_telling = |symbol| match symbols.symbol_name(Little, symbol) {
                Ok(b"__asan_init" | b"__lsan_init") => !symbol.is_weak(),
                // GCC's static runtime exports nothing, but looks for the program's hooks.
                Ok(b"__lsan_default_suppressions" | b"__lsan_is_turned_off") => {
                    symbol.is_undefined(Little)
                }
                _ => false,
            };
            object::Result::Ok(symbols.iter().any(is_telling))
        };
        *(self.has_leak_sanitizer).get_or_init(|| search().unwrap_or(false))
    }

    fn segments(&self) -> Option<&[ProgramHeader64<Little>]> {
        let header = FileHeader64::<Little>::parse(&*self.bytes).ok()?;
        header.program_headers(Little, &*self.bytes).ok()
    }

    fn loaded_segments(&self) -> impl Iterator<Item = &ProgramHeader64<Little>> {
        let segments = self.segments().unwrap_or_default().iter();
        segments.filter(|segment| segment.p_type(Little) == elf::PT_LOAD)
    }

    /// The link-time address of the executable page at `offset` in the file.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.loaded_segments().find_map(|segment| {
            let (start, size) = segment.file_range(Little);
            let is_it = segment.p_flags(Little) & elf::PF_X != 0
                && (start / PAGE * PAGE..start.saturating_add(size)).contains(&offset);
            is_it.then(|| {
                segment
                    .p_vaddr(Little)
                    .wrapping_add(offset)
                    .wrapping_sub(start)
            })
        })
    }

    /// The bytes from a link-time address to the end of its segment.
    fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        self.loaded_segments().find_map(|segment| {
            let offset = address.checked_sub(segment.p_vaddr(Little))?;
            segment
                .data(Little, &*self.bytes)
                .ok()?
                .get(offset as usize..)
                .filter(|rest| !rest.is_empty())
        })
    }

    /// What `.eh_frame` says about a link-time address, if anything.
    pub fn rule(&self, address: u64) -> Option<Rule> {
        let mut rules = self.rules.borrow_mut();
        *rules
            .entry(address)
            .or_insert_with(|| self.find_rule(address))
    }

    fn find_rule(&self, address: u64) -> Option<Rule> {
        let mut segments = self.segments()?.iter();
        let index = segments.find(|segment| segment.p_type(Little) == elf::PT_GNU_EH_FRAME)?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(index.p_vaddr(Little));
        let index = EhFrameHdr::new(index.data(Little, &*self.bytes).ok()?, LittleEndian);
        let index = index.parse(&bases, 8).ok()?;
        let start = index.eh_frame_ptr().direct().ok()?;
        let frames = EhFrame::new(self.bytes_at(start)?, LittleEndian);
        let bases = bases.set_eh_frame(start);

        let mut context = UnwindContext::new();
        let table = index.table()?;
        let row = table
            .unwind_info_for_address(
                &frames,
                &bases,
                &mut context,
                address,
                EhFrame::cie_from_offset,
            )
            .ok()?;
        Some(match (row.cfa(), row.register(X86_64::RA)) {
            (&CfaRule::RegisterAndOffset { register, offset }, RegisterRule::Offset(-8))
                if register == X86_64::RSP || register == X86_64::RBP =>
            {
                Rule::Frame {
                    from_frame_pointer: register == X86_64::RBP,
                    offset,
                    saved_frame_pointer: match row.register(X86_64::RBP) {
                        RegisterRule::Offset(offset) => Some(offset),
                        _ => None,
                    },
                }
            }
            _ => Rule::Last,
        })
    }
}

/// Opens each file once, however many processes map it.
#[derive(Default)]
pub struct Images {
    by_identity: FxHashMap<(u64, u64, i64, i64), Rc<Image>>,
}

impl Images {
    pub fn get(&mut self, path: &Path) -> Option<Rc<Image>> {
        let file = path.metadata().ok().filter(|file| file.is_file())?;
        let identity = (file.dev(), file.ino(), file.ctime(), file.ctime_nsec());
        if let Some(image) = self.by_identity.get(&identity) {
            return Some(image.clone());
        }
        let is_used = |image: &Rc<Image>| Rc::strong_count(image) > 1;
        if self
            .by_identity
            .values()
            .filter(|image| !is_used(image))
            .count()
            > MAX_UNUSED
        {
            self.by_identity.retain(|_, image| is_used(image));
        }
        let image = Rc::new(Image::open(&File::open(path).ok()?)?);
        self.by_identity.insert(identity, image.clone());
        Some(image)
    }
}
