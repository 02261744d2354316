//! DWARF, read one compilation unit at a time and only where asked.

mod inlining;
mod lines;
mod names;
mod sources;
mod split;
mod subprograms;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use gimli::{EndianSlice, LittleEndian, SectionId, UnitOffset};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::code::Span;
use crate::elf::Elf;
use crate::{Address, Error, Store};
pub use lines::Lines;
pub use sources::{SourceFile, Sources};
use split::SplitUnit;

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Dwarf<'a> = gimli::Dwarf<Reader<'a>>;
type Unit<'a> = gimli::Unit<Reader<'a>>;
type UnitRef<'u, 'a> = gimli::UnitRef<'u, Reader<'a>>;
type Lazy<T> = OnceLock<gimli::Result<T>>;

/// The sections that say where code came from. The others, some large, need not be inflated.
const NEEDED: [SectionId; 11] = [
    SectionId::DebugInfo,
    SectionId::DebugStr,
    SectionId::DebugLine,
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugCuIndex,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStrOffsets,
];

/// The index of a package points into these too, so they must be there although we do not read them.
const INDEXED: [SectionId; 4] = [
    SectionId::DebugLoc,
    SectionId::DebugLocLists,
    SectionId::DebugMacinfo,
    SectionId::DebugMacro,
];

/// One contiguous piece of a function's code.
#[derive(Clone, Debug)]
pub struct Subprogram {
    pub range: Range<Address>,
    pub unit: usize,
    entry: UnitOffset,
}

struct LazyUnit<'a> {
    header: gimli::UnitHeader<Reader<'a>>,
    parsed: Lazy<Box<Unit<'a>>>,
    split: Lazy<SplitUnit<'a>>,
    /// By address.
    subprograms: Lazy<Vec<Subprogram>>,
}

pub struct DebugInfo<'a> {
    path: PathBuf,
    store: &'a Store,
    dwarf: Dwarf<'a>,
    package: Option<gimli::DwarfPackage<Reader<'a>>>,
    span: Span,
    /// By offset.
    units: Vec<LazyUnit<'a>>,
    /// Which unit describes which code, by address.
    coverage: Vec<(Range<Address>, usize)>,
}

impl<'a> DebugInfo<'a> {
    pub fn open(
        store: &'a Store,
        elf: &Elf<'a>,
        package: Option<&Elf<'a>>,
        span: Span,
    ) -> Result<Self, Error> {
        let sections = Sections::read(elf, &NEEDED, |id| Some(id.name()))?;
        let damaged = |elf: &Elf, source| Error::Dwarf {
            path: elf.path.clone(),
            source,
        };
        let package = match package {
            Some(elf) => {
                let sections =
                    Sections::read(elf, &[&NEEDED[..], &INDEXED].concat(), SectionId::dwo_name)?;
                let loaded = gimli::DwarfPackage::load(
                    |id| sections.get(id),
                    Reader::new(&[], LittleEndian),
                );
                Some(loaded.map_err(|source| damaged(elf, source))?)
            }
            None => None,
        };
        let dwarf = Dwarf::load(|id| sections.get(id)).map_err(|source| damaged(elf, source))?;
        let (units, coverage) = (Vec::new(), Vec::new());
        let mut info = Self {
            path: elf.path.clone(),
            store,
            dwarf,
            package,
            span,
            units,
            coverage,
        };
        info.find_units().map_err(|source| damaged(elf, source))?;
        Ok(info)
    }

    fn find_units(&mut self) -> gimli::Result<()> {
        let mut headers = self.dwarf.units();
        while let Some(header) = headers.next()? {
            let (parsed, split, subprograms) = Default::default();
            self.units.push(LazyUnit {
                header,
                parsed,
                split,
                subprograms,
            });
        }

        // Where a compiler wrote `.debug_aranges`, it spares us a look into the unit.
        let mut listed = vec![false; self.units.len()];
        let mut tables = self.dwarf.debug_aranges.headers();
        while let Ok(Some(table)) = tables.next() {
            let Some(unit) = self.unit_holding(table.debug_info_offset()) else {
                continue;
            };
            let mut entries = table.entries();
            while let Ok(Some(entry)) = entries.next() {
                let range = self.span.range(entry.range().begin, entry.range().end);
                self.coverage.extend(range.map(|range| (range, unit)));
                listed[unit] = true;
            }
        }
        let unlisted = self
            .units
            .par_iter()
            .enumerate()
            .filter(|&(index, _)| !listed[index]);
        let ranges = unlisted.map(|(index, unit)| {
            let unit = self.dwarf.unit(unit.header)?;
            let mut ranges = Vec::new();
            self.each_range(self.dwarf.unit_ranges(&unit)?, |range| {
                ranges.push((range, index))
            })?;
            Ok(ranges)
        });
        let ranges: Vec<_> = ranges.collect::<gimli::Result<_>>()?;
        self.coverage.extend(ranges.into_iter().flatten());

        // GNU ld points every unit's copy of an inline function at the one it kept.
        self.coverage
            .par_sort_unstable_by_key(|(range, unit)| (range.start, *unit));
        self.coverage
            .dedup_by(|(later, _), (earlier, _)| later.end <= earlier.end);
        Ok(())
    }

    pub fn describes_code(&self) -> bool {
        !self.coverage.is_empty()
    }

    /// The piece of a function that holds `address`.
    pub fn subprogram_at(&self, address: Address) -> Result<Option<&Subprogram>, Error> {
        let Some(&(_, unit)) = holding(&self.coverage, address, |(range, _)| range) else {
            return Ok(None);
        };
        Ok(holding(self.subprograms(unit)?, address, |subprogram| {
            &subprogram.range
        }))
    }

    /// The start of every piece of every function.
    pub fn all_starts(&self) -> Result<Vec<Address>, Error> {
        let units = (0..self.units.len())
            .into_par_iter()
            .map(|unit| self.subprograms(unit));
        let units: Vec<_> = units.collect::<Result<_, _>>()?;
        Ok(units
            .into_iter()
            .flatten()
            .map(|subprogram| subprogram.range.start)
            .collect())
    }

    fn subprograms(&self, unit: usize) -> Result<&[Subprogram], Error> {
        let found = self.units[unit]
            .subprograms
            .get_or_init(|| self.find_subprograms(unit));
        found.as_deref().map_err(|&source| self.damaged(source))
    }

    /// The unit as it is in the binary: with split DWARF, a skeleton that has only the lines.
    fn skeleton(&self, index: usize) -> gimli::Result<UnitRef<'_, 'a>> {
        let unit = &self.units[index];
        let parsed = unit
            .parsed
            .get_or_init(|| self.dwarf.unit(unit.header).map(Box::new));
        Ok(parsed
            .as_ref()
            .map_err(|&error| error)?
            .unit_ref(&self.dwarf))
    }

    fn unit_holding(&self, offset: gimli::DebugInfoOffset) -> Option<usize> {
        self.units
            .partition_point(|unit| unit.header.offset() <= offset.into())
            .checked_sub(1)
    }

    fn each_range(
        &self,
        mut ranges: gimli::RangeIter<Reader<'a>>,
        mut visit: impl FnMut(Range<Address>),
    ) -> gimli::Result<()> {
        while let Some(range) = ranges.next()? {
            self.span.range(range.begin, range.end).map(&mut visit);
        }
        Ok(())
    }

    fn damaged(&self, source: gimli::Error) -> Error {
        Error::Dwarf {
            path: self.path.clone(),
            source,
        }
    }
}

/// Of `items` sorted by the start of their ranges, the one that holds `address`.
pub fn holding<T>(
    items: &[T],
    address: Address,
    range: impl Fn(&T) -> &Range<Address>,
) -> Option<&T> {
    let before = &items[..items.partition_point(|item| range(item).start <= address)];
    before.last().filter(|item| address < range(item).end)
}

/// The needed sections of one file.
struct Sections<'a>(FxHashMap<SectionId, &'a [u8]>);

impl<'a> Sections<'a> {
    fn read(
        elf: &Elf<'a>,
        ids: &[SectionId],
        name: fn(SectionId) -> Option<&'static str>,
    ) -> Result<Self, Error> {
        let named = ids.par_iter().filter_map(|&id| Some((id, name(id)?)));
        named
            .map(|(id, name)| Ok((id, elf.section(name)?)))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    fn get(&self, id: SectionId) -> gimli::Result<Reader<'a>> {
        Ok(Reader::new(
            self.0.get(&id).copied().unwrap_or_default(),
            LittleEndian,
        ))
    }
}
