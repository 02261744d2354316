//! The name and first line of a function, which may be spread over several entries and units.

use gimli::{AttributeValue, UnitOffset};

use super::subprograms::Attributes;
use super::{DebugInfo, Subprogram, UnitRef};
use crate::Error;
use crate::symbols::without_coroutine_suffix;

/// A real chain has three entries: the code, its abstract instance, the declaration.
pub(super) const CHAIN_LIMIT: usize = 16;

#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    /// The linkage name or else the plain one. Empty if there is neither.
    pub name: &'a str,
    pub first_line: Option<u32>,
}

impl<'a> DebugInfo<'a> {
    pub fn name(&self, subprogram: &Subprogram) -> Result<&'a str, Error> {
        let declaration = self
            .unit_of(subprogram)
            .and_then(|unit| self.declaration(unit, &attributes_at(unit, subprogram.entry)?));
        declaration
            .map(|found| found.name)
            .map_err(|source| self.damaged(source))
    }

    pub(super) fn unit_of(&self, subprogram: &Subprogram) -> gimli::Result<UnitRef<'_, 'a>> {
        self.entries_of(subprogram.unit)?
            .ok_or(gimli::Error::MissingUnitDie)
    }

    pub(super) fn declaration<'u>(
        &'u self,
        mut unit: UnitRef<'u, 'a>,
        entry: &Attributes<'a>,
    ) -> gimli::Result<Declaration<'a>> {
        let (mut linkage_name, mut plain_name, mut first_line) = (None, None, None);
        let mut origin;
        let mut entry = entry;
        for _ in 0..CHAIN_LIMIT {
            linkage_name = linkage_name.or(entry.linkage_name.map(|name| (unit, name)));
            plain_name = plain_name.or(entry.name.map(|name| (unit, name)));
            first_line = first_line.or(entry.first_line);
            let complete = linkage_name.is_some() && first_line.is_some();
            let Some(reference) = entry.origin.filter(|_| !complete) else {
                break;
            };
            let Some((next_unit, offset)) = self.follow(unit, reference)? else {
                break;
            };
            origin = attributes_at(next_unit, offset)?;
            (unit, entry) = (next_unit, &origin);
        }
        let text = linkage_name
            .or(plain_name)
            .and_then(|(unit, name)| unit.attr_string(name).ok());
        let name = text
            .and_then(|text| text.to_string().ok())
            .unwrap_or_default();
        Ok(Declaration {
            name: without_coroutine_suffix(name),
            first_line,
        })
    }

    pub(super) fn follow<'u>(
        &'u self,
        unit: UnitRef<'u, 'a>,
        reference: AttributeValue<super::Reader<'a>>,
    ) -> gimli::Result<Option<(UnitRef<'u, 'a>, UnitOffset)>> {
        let target = match reference {
            AttributeValue::UnitRef(offset) => return Ok(Some((unit, offset))),
            AttributeValue::DebugInfoRef(target) => target,
            _ => return Ok(None),
        };
        let holder = match self.unit_holding(target) {
            Some(index) if unit.dwarf.file_type == gimli::DwarfFileType::Main => {
                self.skeleton(index)?
            }
            _ => unit,
        };
        Ok(target
            .to_unit_offset(&holder.header)
            .map(|offset| (holder, offset)))
    }
}

fn attributes_at<'a>(unit: UnitRef<'_, 'a>, offset: UnitOffset) -> gimli::Result<Attributes<'a>> {
    let mut entries = unit.entries_raw(Some(offset))?;
    let abbreviation = entries
        .read_abbreviation()?
        .ok_or(gimli::Error::NoEntryAtGivenOffset)?;
    Attributes::read(&mut entries, abbreviation)
}
