//! Which functions a unit has code for.

use std::ops::Range;

use gimli::{Abbreviation, AttributeValue, EntriesRaw};

use super::{DebugInfo, Reader, Subprogram, UnitRef};
use crate::Address;

type Value<'a> = AttributeValue<Reader<'a>>;

/// What we need from the entry of a function or of an inlined call.
#[derive(Default)]
pub(super) struct Attributes<'a> {
    low: Option<Value<'a>>,
    high: Option<Value<'a>>,
    ranges: Option<Value<'a>>,
    pub linkage_name: Option<Value<'a>>,
    pub name: Option<Value<'a>>,
    /// The abstract instance or the declaration, which has what this entry lacks.
    pub origin: Option<Value<'a>>,
    pub first_line: Option<u32>,
    pub call_line: u32,
    pub call_discriminator: u32,
}

impl<'a> Attributes<'a> {
    pub fn read(
        entries: &mut EntriesRaw<'_, '_, Reader<'a>>,
        abbreviation: &Abbreviation,
    ) -> gimli::Result<Self> {
        let mut found = Self::default();
        for &specification in abbreviation.attributes() {
            let attribute = entries.read_attribute(specification)?;
            let number = || attribute.udata_value().unwrap_or(0) as u32;
            match attribute.name() {
                gimli::DW_AT_low_pc => found.low = Some(attribute.value()),
                gimli::DW_AT_high_pc => found.high = Some(attribute.value()),
                gimli::DW_AT_ranges => found.ranges = Some(attribute.value()),
                gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name => {
                    found.linkage_name = Some(attribute.raw_value());
                }
                gimli::DW_AT_name => found.name = Some(attribute.raw_value()),
                gimli::DW_AT_abstract_origin | gimli::DW_AT_specification => {
                    found.origin = Some(attribute.raw_value());
                }
                gimli::DW_AT_decl_line => found.first_line = Some(number()),
                gimli::DW_AT_call_line => found.call_line = number(),
                gimli::DW_AT_GNU_discriminator => found.call_discriminator = number(),
                _ => {}
            }
        }
        Ok(found)
    }
}

impl<'a> DebugInfo<'a> {
    pub(super) fn find_subprograms(&self, index: usize) -> gimli::Result<Vec<Subprogram>> {
        let mut found = Vec::new();
        let Some(unit) = self.entries_of(index)? else {
            return Ok(found);
        };
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let entry = entries.next_offset();
            let Some(abbreviation) = entries.read_abbreviation()? else {
                continue;
            };
            let has_code = || {
                let mut names = abbreviation
                    .attributes()
                    .iter()
                    .map(|attribute| attribute.name());
                names.any(|name| name == gimli::DW_AT_low_pc || name == gimli::DW_AT_ranges)
            };
            if abbreviation.tag() == gimli::DW_TAG_subprogram && has_code() {
                let attributes = Attributes::read(&mut entries, abbreviation)?;
                self.code_of(unit, &attributes, |range| {
                    found.push(Subprogram {
                        range,
                        unit: index,
                        entry,
                    })
                })?;
            } else {
                entries.skip_attributes(abbreviation.attributes())?;
            }
        }
        found.sort_by_key(|subprogram| subprogram.range.start);
        found.dedup_by_key(|subprogram| subprogram.range.start);
        Ok(found)
    }

    pub(super) fn code_of(
        &self,
        unit: UnitRef<'_, 'a>,
        attributes: &Attributes<'a>,
        mut visit: impl FnMut(Range<Address>),
    ) -> gimli::Result<()> {
        let mut visit = |begin, end| self.span.range(begin, end).map(&mut visit);
        if let (Some(low), Some(high)) = (attributes.low, attributes.high)
            && let Some(low) = unit.attr_address(low)?
        {
            let high = match unit.attr_address(high)? {
                Some(high) => high,
                None => low.saturating_add(high.udata_value().unwrap_or(0)),
            };
            visit(low, high);
        } else if let Some(ranges) = attributes.ranges
            && let Some(mut ranges) = unit.attr_ranges(ranges)?
        {
            while let Some(range) = ranges.next()? {
                visit(range.begin, range.end);
            }
        }
        Ok(())
    }
}
