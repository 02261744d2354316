//! Split DWARF: units that live in `.dwo` files or a `.dwp` package.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gimli::{DwoId, LittleEndian};

use super::{DebugInfo, Dwarf, Reader, Unit, UnitRef};
use crate::elf::Elf;

pub enum SplitUnit<'a> {
    NotSplit,
    Missing(PathBuf),
    Found(Box<(Dwarf<'a>, Unit<'a>)>),
}

impl<'a> DebugInfo<'a> {
    /// The unit that has the entries; `None` if its file is missing.
    pub(super) fn entries_of(&self, index: usize) -> gimli::Result<Option<UnitRef<'_, 'a>>> {
        let skeleton = self.skeleton(index)?;
        match self.units[index]
            .split
            .get_or_init(|| self.find_split_unit(skeleton))
        {
            Ok(SplitUnit::NotSplit) => Ok(Some(skeleton)),
            Ok(SplitUnit::Missing(_)) => Ok(None),
            Ok(SplitUnit::Found(found)) => Ok(Some(found.1.unit_ref(&found.0))),
            &Err(error) => Err(error),
        }
    }

    pub fn missing_split_files(&self) -> Vec<PathBuf> {
        let missing = self
            .units
            .iter()
            .filter_map(|unit| match unit.split.get()? {
                Ok(SplitUnit::Missing(path)) => Some(path.clone()),
                _ => None,
            });
        missing.collect()
    }

    fn find_split_unit(&self, skeleton: UnitRef<'_, 'a>) -> gimli::Result<SplitUnit<'a>> {
        let (Some(id), Some(name)) = (skeleton.dwo_id, skeleton.dwo_name()?) else {
            return Ok(SplitUnit::NotSplit);
        };
        let as_path = |text: Reader<'a>| Path::new(OsStr::from_bytes(text.slice()));
        let name = as_path(skeleton.attr_string(name)?);
        let recorded = skeleton.comp_dir.map_or(Path::new(""), as_path).join(name);
        let beside = self
            .path
            .with_file_name(name.file_name().unwrap_or_default());

        let packaged = self
            .package
            .as_ref()
            .map(|package| package.find_cu(id, &self.dwarf));
        let files = [&recorded, &beside]
            .into_iter()
            .filter_map(|path| self.open_dwo(path));
        for dwarf in packaged.transpose()?.flatten().into_iter().chain(files) {
            if let Some(mut unit) = unit_with_id(&dwarf, id)? {
                unit.copy_relocated_attributes(&skeleton);
                return Ok(SplitUnit::Found(Box::new((dwarf, unit))));
            }
        }
        Ok(SplitUnit::Missing(recorded))
    }

    /// This runs while other threads wait for the unit, so it must not hand work to them.
    fn open_dwo(&self, path: &Path) -> Option<Dwarf<'a>> {
        let elf = Elf::open(self.store, path).ok()?;
        let section =
            |id: gimli::SectionId| id.dwo_name().map_or(Ok(&[][..]), |name| elf.section(name));
        let mut dwarf =
            Dwarf::load(|id| section(id).map(|bytes| Reader::new(bytes, LittleEndian))).ok()?;
        dwarf.make_dwo(&self.dwarf);
        Some(dwarf)
    }
}

fn unit_with_id<'a>(dwarf: &Dwarf<'a>, id: DwoId) -> gimli::Result<Option<Unit<'a>>> {
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        if unit.dwo_id == Some(id) {
            return Ok(Some(unit));
        }
    }
    Ok(None)
}
