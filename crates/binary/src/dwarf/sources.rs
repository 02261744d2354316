//! Which source files functions and their instructions come from. Profiles never say.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use gimli::{DwarfFileType, UnitOffset};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::CHAIN_LIMIT;
use super::subprograms::Attributes;
use super::{DebugInfo, Subprogram, UnitRef, holding};
use crate::{Address, Binary, Error, Functions};

/// A file as the compiler read it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile {
    /// Where it was.
    pub path: PathBuf,
    /// The digest of its content, which DWARF 5 may have.
    pub md5: Option<[u8; 16]>,
}

/// The source files of some functions, and of everything inlined into them.
#[derive(Default)]
pub struct Sources<'a> {
    files: Vec<SourceFile>,
    file_ids: FxHashMap<PathBuf, usize>,
    /// `None` where different functions share a name.
    declarations: FxHashMap<&'a str, Option<(usize, u32)>>,
    /// By address.
    code: Vec<(Range<Address>, usize)>,
}

/// A unit, and an index into the files of its line table.
type FileKey = (usize, u64);

#[derive(Default)]
struct UnitSources<'a> {
    declarations: Vec<(&'a str, FileKey, u32)>,
    code: Vec<(Range<Address>, FileKey)>,
}

impl<'a> Sources<'a> {
    /// Reads them from the units that hold `functions`.
    pub fn of(binary: &Binary<'a>, functions: &Functions<'a>) -> Result<Self, Error> {
        let info = &binary.debug_info;
        let mut by_unit = FxHashMap::<usize, Vec<&Subprogram>>::default();
        for part in functions.parts() {
            if let Some(subprogram) = info.subprogram_at(part.range.start)? {
                by_unit.entry(subprogram.unit).or_default().push(subprogram);
            }
        }
        let units = by_unit.par_iter().map(|(&unit, subprograms)| {
            Ok(UnitSources {
                declarations: info.declarations(unit, subprograms)?,
                code: info.code_by_file(unit)?,
            })
        });
        let units = units.collect::<gimli::Result<_>>();
        (units.and_then(|units| Self::join(info, units))).map_err(|source| info.damaged(source))
    }

    /// The files that the other methods give indices into.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// The file and line where a function is declared, unless several functions have its name.
    pub fn declaration(&self, name: &str) -> Option<(usize, u32)> {
        *self.declarations.get(name)?
    }

    /// The file of an instruction. An `#include` in a body makes it differ from the function's.
    pub fn file_at(&self, address: Address) -> Option<usize> {
        holding(&self.code, address, |(range, _)| range).map(|&(_, file)| file)
    }

    fn join(info: &DebugInfo<'a>, units: Vec<UnitSources<'a>>) -> gimli::Result<Self> {
        let mut sources = Self::default();
        let mut known = FxHashMap::default();
        let mut id_of = |sources: &mut Self, key| -> gimli::Result<Option<usize>> {
            if let Some(&id) = known.get(&key) {
                return Ok(id);
            }
            let id = info.source_file(key)?.map(|file| sources.add_file(file));
            known.insert(key, id);
            Ok(id)
        };
        for unit in units {
            for (name, key, line) in unit.declarations {
                let place = id_of(&mut sources, key)?.map(|file| (file, line));
                let kept = sources.declarations.entry(name).or_insert(place);
                kept.take_if(|kept| Some(*kept) != place);
            }
            for (range, key) in unit.code {
                let file = id_of(&mut sources, key)?;
                sources.code.extend(file.map(|file| (range, file)));
            }
        }
        sources.code.sort_by_key(|(range, _)| range.start);
        Ok(sources)
    }

    fn add_file(&mut self, mut file: SourceFile) -> usize {
        // Units reach one header by many relative paths.
        file.path = file.path.canonicalize().unwrap_or(file.path);
        *self.file_ids.entry(file.path.clone()).or_insert_with(|| {
            self.files.push(file);
            self.files.len() - 1
        })
    }
}

impl<'a> DebugInfo<'a> {
    fn declarations(
        &self,
        index: usize,
        subprograms: &[&Subprogram],
    ) -> gimli::Result<Vec<(&'a str, FileKey, u32)>> {
        let mut found = Vec::new();
        let mut seen = FxHashSet::default();
        for subprogram in subprograms {
            let unit = self.unit_of(subprogram)?;
            let mut entries = unit.entries_raw(Some(subprogram.entry))?;
            while entries.next_offset() == subprogram.entry || entries.next_depth() > 0 {
                let offset = entries.next_offset();
                let Some(abbreviation) = entries.read_abbreviation()? else {
                    continue;
                };
                if offset != subprogram.entry
                    && abbreviation.tag() != gimli::DW_TAG_inlined_subroutine
                {
                    entries.skip_attributes(abbreviation.attributes())?;
                    continue;
                }
                let attributes = Attributes::read(&mut entries, abbreviation)?;
                let declaration = self.declaration(unit, &attributes)?;
                if let Some(line) = declaration.first_line
                    && seen.insert((declaration.name, line))
                    && let Some(file) = self.declaring_file(index, unit, offset)?
                {
                    found.push((declaration.name, file, line));
                }
            }
        }
        Ok(found)
    }

    fn declaring_file<'u>(
        &'u self,
        index: usize,
        mut unit: UnitRef<'u, 'a>,
        mut offset: UnitOffset,
    ) -> gimli::Result<Option<FileKey>> {
        for _ in 0..CHAIN_LIMIT {
            let entry = unit.unit.entry(offset)?;
            if let Some(file) = entry.attr(gimli::DW_AT_decl_file)? {
                // A split unit numbers its files by the line table of its skeleton.
                let holder = match unit.dwarf.file_type {
                    DwarfFileType::Dwo => Some(index),
                    DwarfFileType::Main => (unit.header.offset().as_debug_info_offset())
                        .and_then(|offset| self.unit_holding(offset)),
                };
                return Ok(holder.zip(file.udata_value()));
            }
            let origin = entry.attr_value_raw(gimli::DW_AT_abstract_origin)?;
            let Some(origin) = origin.or(entry.attr_value_raw(gimli::DW_AT_specification)?) else {
                break;
            };
            let Some(next) = self.follow(unit, origin)? else {
                break;
            };
            (unit, offset) = next;
        }
        Ok(None)
    }

    /// The stretches of a unit's code that each come from one file.
    fn code_by_file(&self, unit: usize) -> gimli::Result<Vec<(Range<Address>, FileKey)>> {
        let mut code = Vec::new();
        let Some(program) = self.skeleton(unit)?.line_program.clone() else {
            return Ok(code);
        };
        let mut rows = program.rows();
        let mut stretch = None;
        // A sequence of discarded code starts at zero, and may run on into real addresses.
        let mut is_live = false;
        while let Some((_, row)) = rows.next_row()? {
            match stretch {
                None => is_live = self.span.address(row.address()).is_some(),
                Some((_, file)) if file == row.file_index() && !row.end_sequence() => continue,
                Some((start, file)) => {
                    let range = self.span.range(start, row.address()).filter(|_| is_live);
                    code.extend(range.map(|range| (range, (unit, file))));
                }
            }
            stretch = (!row.end_sequence()).then(|| (row.address(), row.file_index()));
        }
        Ok(code)
    }

    fn source_file(&self, (unit, index): FileKey) -> gimli::Result<Option<SourceFile>> {
        let unit = self.skeleton(unit)?;
        let Some(header) = unit.line_program.as_ref().map(|program| program.header()) else {
            return Ok(None);
        };
        let Some(file) = header.file(index) else {
            return Ok(None);
        };
        // Directory 0 is the unit's own, and must not be joined twice.
        let directory = file
            .directory(header)
            .filter(|_| file.directory_index() > 0);
        let directory = directory.map(|it| unit.attr_string(it)).transpose()?;
        let name = unit.attr_string(file.path_name())?;
        let parts = [unit.comp_dir, directory, Some(name)].into_iter().flatten();
        Ok(Some(SourceFile {
            path: parts.map(|part| OsStr::from_bytes(part.slice())).collect(),
            md5: Some(*file.md5()).filter(|&digest| digest != [0; 16]),
        }))
    }
}
