//! The tree of calls that were inlined into a function.

use std::ops::Range;

use super::subprograms::Attributes;
use super::{DebugInfo, Subprogram};
use crate::{Address, Discriminator, Error, Scope};

/// The function itself and what was inlined into one piece of it.
#[derive(Default)]
pub struct Inlining<'a> {
    /// Parents come before their children, and the function first.
    pub scopes: Vec<Scope<'a>>,
    /// The code of each scope, in the order of the scopes: later ranges hide earlier ones.
    pub ranges: Vec<(Range<Address>, u32)>,
}

impl<'a> DebugInfo<'a> {
    pub fn inlining(&self, subprogram: &Subprogram) -> Result<Inlining<'a>, Error> {
        self.read_inlining(subprogram)
            .map_err(|source| self.damaged(source))
    }

    fn read_inlining(&self, subprogram: &Subprogram) -> gimli::Result<Inlining<'a>> {
        let unit = self.unit_of(subprogram)?;
        let mut entries = unit.entries_raw(Some(subprogram.entry))?;
        let mut tree = Inlining::default();
        // The open scopes with their depths in the tree of entries. A nested function has no scope.
        let mut open: Vec<(isize, Option<u32>)> = Vec::new();
        while open.is_empty() || entries.next_depth() > 0 {
            let depth = entries.next_depth();
            let Some(abbreviation) = entries.read_abbreviation()? else {
                continue;
            };
            let tag = abbreviation.tag();
            open.truncate(open.partition_point(|&(outer, _)| outer < depth));
            let parent = match open.last() {
                None => None,
                Some(&(_, Some(parent))) if tag == gimli::DW_TAG_inlined_subroutine => Some(parent),
                Some(_) => {
                    open.extend((tag == gimli::DW_TAG_subprogram).then_some((depth, None)));
                    entries.skip_attributes(abbreviation.attributes())?;
                    continue;
                }
            };
            let attributes = Attributes::read(&mut entries, abbreviation)?;
            let declaration = self.declaration(unit, &attributes)?;
            let scope = tree.scopes.len() as u32;
            tree.scopes.push(Scope {
                // A path through a function without a name cannot be written down.
                name: match parent {
                    Some(parent) if tree.scopes[parent as usize].name.is_empty() => "",
                    _ => declaration.name,
                },
                first_line: declaration.first_line,
                parent,
                call_line: attributes.call_line,
                call_discriminator: Discriminator(attributes.call_discriminator),
            });
            self.code_of(unit, &attributes, |range| tree.ranges.push((range, scope)))?;
            open.push((depth, Some(scope)));
        }
        Ok(tree)
    }
}
