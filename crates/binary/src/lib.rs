//! ELF, DWARF inline trees, pseudo probes and instruction boundaries.
//!
//! Opening a [`Binary`] reads its headers and symbols and nothing more. Code is disassembled a
//! page at a time when first asked for, and debug info is read only for the [`Functions`] that
//! hold given addresses, so the cost follows what was sampled and not the size of the file.

mod code;
mod debug_file;
mod discriminator;
mod dwarf;
mod elf;
mod error;
mod functions;
mod probes;
mod store;
mod symbols;

use std::path::{Path, PathBuf};

use object::Object;

pub use code::{Address, Code, Instruction, Kind};
pub use discriminator::Discriminator;
pub use dwarf::{SourceFile, Sources};
pub use elf::Segment;
pub use error::Error;
pub use functions::{Function, FunctionId, Functions, Part, Place, Scope};
pub use probes::{Inlinee, InlineeId, Probe, ProbeError, ProbeSections, Probes};
pub use store::Store;
pub use symbols::{Symbol, Symbols, is_rust};

use dwarf::DebugInfo;
use elf::Elf;

/// Addresses from here up belong to the kernel on x86-64 and AArch64.
const KERNEL_START: u64 = 0xff00_0000_0000_0000;

/// Where debug info is, if not in the binary or one of the usual places.
#[derive(Clone, Debug, Default)]
pub struct DebugFiles {
    /// The file that holds the debug info and symbols of a stripped binary.
    pub debug_binary: Option<PathBuf>,
    /// The package of split DWARF.
    pub dwp: Option<PathBuf>,
}

/// An executable, a shared library or a kernel image for x86-64 or AArch64.
pub struct Binary<'a> {
    elf: Elf<'a>,
    segments: Vec<Segment>,
    symbols: Symbols<'a>,
    code: Code<'a>,
    debug_info: DebugInfo<'a>,
    probe_sections: Option<ProbeSections<'a>>,
}

impl<'a> Binary<'a> {
    /// Opens the binary at `path` and finds its debug info. `store` keeps the bytes of both.
    pub fn open(store: &'a Store, path: &Path, debug_files: &DebugFiles) -> Result<Self, Error> {
        let elf = Elf::open(store, path)?;
        let separate = debug_file::find(store, &elf, debug_files.debug_binary.as_deref())?;
        let debug_elf = separate.as_ref().unwrap_or(&elf);
        let sections = elf.code_sections()?;
        let with_symbols = if elf.file.symbol_table().is_some() {
            &elf
        } else {
            debug_elf
        };
        let symbols = Symbols::read(with_symbols, sections.span());
        let code = Code::new(
            sections,
            symbols
                .in_code()
                .iter()
                .map(|symbol| symbol.address)
                .collect(),
        );
        let dwp = debug_file::package(store, path, debug_files.dwp.as_deref())?;
        let debug_info = DebugInfo::open(store, debug_elf, dwp.as_ref(), code.span())?;
        let probe_sections = match ProbeSections::of(&elf)? {
            None => ProbeSections::of(debug_elf)?,
            found => found,
        };
        Ok(Self {
            segments: elf.segments(),
            elf,
            symbols,
            code,
            debug_info,
            probe_sections,
        })
    }

    /// The path it was opened by.
    pub fn path(&self) -> &Path {
        &self.elf.path
    }

    /// The GNU build id, if the linker wrote one.
    pub fn build_id(&self) -> Option<&'a [u8]> {
        self.elf.build_id()
    }

    /// The loadable segments, in the order of the program headers.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// Whether it is linked to run in the kernel's half of the address space.
    pub fn is_kernel(&self) -> bool {
        self.code.link_address(Address(0)) >= KERNEL_START
    }

    /// The symbol table.
    pub fn symbols(&self) -> &Symbols<'a> {
        &self.symbols
    }

    /// The instructions.
    #[inline]
    pub fn code(&self) -> &Code<'a> {
        &self.code
    }

    /// Whether DWARF describes any code.
    pub fn has_debug_info(&self) -> bool {
        self.debug_info.describes_code()
    }

    /// Whether it was compiled with flow-sensitive discriminators.
    pub fn has_flow_sensitive_discriminators(&self) -> bool {
        self.symbols
            .link_address("__llvm_fs_discriminator__")
            .is_some()
    }

    /// The encoded pseudo probes, if it was compiled with them.
    pub fn probe_sections(&self) -> Option<ProbeSections<'a>> {
        self.probe_sections
    }

    /// Whether a function that DWARF knows, or a part of one, starts at `address`.
    pub fn is_described_start(&self, address: Address) -> bool {
        let found = self.debug_info.subprogram_at(address);
        matches!(found, Ok(Some(found)) if found.range.start == address)
    }

    /// The split DWARF files that were needed so far and could not be found.
    pub fn missing_split_files(&self) -> Vec<PathBuf> {
        self.debug_info.missing_split_files()
    }
}
