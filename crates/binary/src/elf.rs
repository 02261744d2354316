//! Sections and segments of one ELF file.

use std::io::Read;
use std::path::{Path, PathBuf};

use object::elf::{EM_AARCH64, EM_X86_64, ET_REL, PF_X, PT_LOAD, SHF_EXECINSTR};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, SectionHeader};
use object::{CompressionFormat, LittleEndian, Object, ObjectSection};

use crate::code::{Architecture, CodeSections, Span};
use crate::{Error, Store};

/// A part of the file that is loaded into memory.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    /// Its link address.
    pub address: u64,
    /// Where it is in the file.
    pub offset: u64,
    /// How much of the file it takes.
    pub size: u64,
    /// Whether it holds code.
    pub executable: bool,
}

pub struct Elf<'a> {
    pub path: PathBuf,
    pub file: ElfFile64<'a, LittleEndian>,
    store: &'a Store,
}

impl<'a> Elf<'a> {
    pub fn open(store: &'a Store, path: &Path) -> Result<Self, Error> {
        let path = path.to_owned();
        let bytes = match store.map(&path) {
            Ok(bytes) => bytes,
            Err(source) => return Err(Error::Io { path, source }),
        };
        match bytes {
            [0x7f, b'E', b'L', b'F', 2, 1, ..] => {}
            [0x7f, b'E', b'L', b'F', ..] => return Err(Error::Architecture { path }),
            _ => return Err(Error::NotElf { path }),
        }
        match ElfFile64::parse(bytes) {
            Ok(file) => Ok(Self { path, file, store }),
            Err(problem) => Err(Error::Damaged {
                path,
                problem: problem.to_string(),
            }),
        }
    }

    pub fn build_id(&self) -> Option<&'a [u8]> {
        self.file.build_id().ok().flatten()
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.file
            .section_by_name(name)
            .is_some_and(|section| section.file_range().is_some())
    }

    /// The inflated contents of a section; empty if there is none.
    pub fn section(&self, name: &str) -> Result<&'a [u8], Error> {
        let Some(section) = self.file.section_by_name(name) else {
            return Ok(&[]);
        };
        let stored = section
            .compressed_data()
            .map_err(|error| self.damaged(name, error))?;
        let decoder: Box<dyn Read> = match stored.format {
            CompressionFormat::None => return Ok(stored.data),
            CompressionFormat::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(stored.data)),
            _ => Box::new(
                zstd::Decoder::with_buffer(stored.data)
                    .map_err(|error| self.damaged(name, error))?,
            ),
        };
        let mut bytes = Vec::new();
        bytes
            .try_reserve_exact(stored.uncompressed_size as usize)
            .map_err(|error| self.damaged(name, error))?;
        let inflated = decoder
            .take(stored.uncompressed_size)
            .read_to_end(&mut bytes);
        inflated.map_err(|error| self.damaged(name, error))?;
        Ok(self.store.keep(bytes))
    }

    pub fn segments(&self) -> Vec<Segment> {
        let headers = self.file.elf_program_headers().iter();
        headers
            .filter(|header| header.p_type(LittleEndian) == PT_LOAD)
            .map(|header| Segment {
                address: header.p_vaddr(LittleEndian),
                offset: header.p_offset(LittleEndian),
                size: header.p_filesz(LittleEndian),
                executable: header.p_flags(LittleEndian) & PF_X != 0,
            })
            .collect()
    }

    /// The stubs in `.plt` belong to no function, so they count as outside the binary.
    pub fn code_sections(&self) -> Result<CodeSections<'a>, Error> {
        let path = || self.path.clone();
        let header = self.file.elf_header();
        let architecture = match header.e_machine(LittleEndian) {
            EM_X86_64 => Architecture::X86_64,
            EM_AARCH64 => Architecture::Aarch64,
            _ => return Err(Error::Architecture { path: path() }),
        };
        let mut sections = Vec::new();
        for section in self.file.sections() {
            let flags = section.elf_section_header().sh_flags(LittleEndian);
            if flags & u64::from(SHF_EXECINSTR) != 0 && section.name() != Ok(".plt") {
                let bytes = section
                    .data()
                    .map_err(|error| self.damaged("a code section", error))?;
                sections.extend((!bytes.is_empty()).then_some((section.address(), bytes)));
            }
        }
        sections.sort_by_key(|&(address, _)| address);
        let ends = sections
            .iter()
            .map(|&(address, bytes)| address.saturating_add(bytes.len() as u64));
        let Some(end) = ends.max().filter(|_| header.e_type(LittleEndian) != ET_REL) else {
            return Err(Error::NoCode { path: path() });
        };
        let span = Span::new(sections[0].0..end).ok_or_else(|| Error::TooLarge { path: path() })?;
        Ok(CodeSections::new(architecture, span, &sections))
    }

    fn damaged(&self, section: &str, error: impl std::fmt::Display) -> Error {
        Error::Damaged {
            path: self.path.clone(),
            problem: format!("{section}: {error}"),
        }
    }
}
