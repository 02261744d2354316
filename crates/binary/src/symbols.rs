//! The symbol table, and what compilers append to the names in it.

use object::LittleEndian;
use object::elf::{SHF_EXECINSTR, STT_FUNC};
use object::read::elf::{SectionHeader, Sym, SymbolTable};
use rayon::slice::ParallelSliceMut;

use crate::Address;
use crate::code::Span;
use crate::elf::Elf;

type Table<'a> = SymbolTable<'a, object::elf::FileHeader64<LittleEndian>>;

/// A named place in the code.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    /// Where it is.
    pub address: Address,
    /// Its size if it is a function, otherwise zero.
    pub size: u32,
    /// Its name as the linker saw it.
    pub name: &'a str,
}

impl<'a> Symbol<'a> {
    /// The name without what ThinLTO and partial inlining append.
    pub fn unnumbered_name(&self) -> &'a str {
        [".llvm.", ".part."]
            .iter()
            .fold(self.name, |name, suffix| match name.rsplit_once(suffix) {
                Some((stem, number)) if !number.contains('.') => stem,
                _ => name,
            })
    }

    /// The name of the function that this is the whole of, or a split-off piece.
    pub fn function_name(&self) -> &'a str {
        let unsplit = self.name.strip_suffix(".cold").unwrap_or(self.name);
        without_coroutine_suffix(
            Symbol {
                name: unsplit,
                ..*self
            }
            .unnumbered_name(),
        )
    }

    /// The whole name, and each shorter one that it could be a copy or piece of. Pairs of dots are
    /// part of Rust's names.
    pub(crate) fn stems(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let (name, bytes) = (self.name, self.name.as_bytes());
        let lone = move |&dot: &usize| {
            dot > 0 && bytes[dot - 1] != b'.' && bytes.get(dot + 1) != Some(&b'.')
        };
        memchr::memchr_iter(b'.', bytes)
            .filter(lone)
            .map(|dot| &name[..dot])
            .chain([name])
    }
}

/// The clones of a coroutine share the profile of the function they came from.
pub(crate) fn without_coroutine_suffix(name: &str) -> &str {
    [".cleanup", ".destroy", ".resume"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
        .unwrap_or(name)
}

/// Whether a symbol is mangled in either of Rust's ways.
pub fn is_rust(name: &str) -> bool {
    let hash = name
        .strip_suffix('E')
        .and_then(|name| name.get(name.len().checked_sub(19)?..));
    name.starts_with("_R") || hash.is_some_and(|hash| hash.starts_with("17h"))
}

/// The symbols of a binary.
pub struct Symbols<'a> {
    table: Table<'a>,
    /// By address.
    in_code: Vec<Symbol<'a>>,
}

impl<'a> Symbols<'a> {
    pub(crate) fn read(elf: &Elf<'a>, span: Span) -> Self {
        let table = match elf.file.elf_symbol_table() {
            table if table.is_empty() => *elf.file.elf_dynamic_symbol_table(),
            table => *table,
        };
        let mut in_code: Vec<_> = table
            .enumerate()
            .filter_map(|(index, symbol)| {
                let address = span.address(symbol.st_value(LittleEndian))?;
                let section = table.symbol_section(LittleEndian, symbol, index).ok()??;
                let flags = elf
                    .file
                    .elf_section_table()
                    .section(section)
                    .ok()?
                    .sh_flags(LittleEndian);
                if flags & u64::from(SHF_EXECINSTR) == 0 {
                    return None;
                }
                let size = if symbol.st_type() == STT_FUNC {
                    symbol.st_size(LittleEndian)
                } else {
                    0
                };
                let name = str::from_utf8(table.symbol_name(LittleEndian, symbol).ok()?).ok()?;
                Some(Symbol {
                    address,
                    size: size.min(span.bytes_from(address).into()) as u32,
                    name,
                })
            })
            .collect();
        in_code.par_sort_by_key(|symbol| symbol.address);
        Self { table, in_code }
    }

    /// Those that name code, by address.
    pub fn in_code(&self) -> &[Symbol<'a>] {
        &self.in_code
    }

    /// Those at exactly `address`.
    pub fn at(&self, address: Address) -> &[Symbol<'a>] {
        let from = &self.in_code[self
            .in_code
            .partition_point(|symbol| symbol.address < address)..];
        &from[..from
            .iter()
            .take_while(|symbol| symbol.address == address)
            .count()]
    }

    /// The function that holds `address`. Of several names for it, the first in the table.
    pub fn function_at(&self, address: Address) -> Option<Symbol<'a>> {
        let before = &self.in_code[..self
            .in_code
            .partition_point(|symbol| symbol.address <= address)];
        let start = before.iter().rfind(|symbol| symbol.size > 0)?.address;
        self.at(start)
            .iter()
            .copied()
            .find(|symbol| address.0 - start.0 < symbol.size)
    }

    /// The link address of any symbol, code or data.
    pub fn link_address(&self, name: &str) -> Option<u64> {
        let named =
            |symbol: &&_| self.table.symbol_name(LittleEndian, *symbol) == Ok(name.as_bytes());
        self.table
            .iter()
            .find(named)
            .map(|symbol| symbol.st_value(LittleEndian))
    }
}
