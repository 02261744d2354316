//! Decoding function records and their metadata.

use super::tables::ContextTable;
use crate::builder::Builder;
use crate::format::cursor::{Cursor, Result};
use crate::record::{Instance, Record};
use crate::{Attributes, Location, MAX_INLINE_DEPTH, Name, Problem};

/// What a file says about the shape of its records.
#[derive(Clone, Copy, Default)]
pub struct Decoder<'a> {
    /// The size of the name table.
    pub names: usize,
    pub contexts: Option<&'a ContextTable>,
    pub vtables: bool,
    pub checksums: bool,
    pub attributes: bool,
}

/// A record, and the index of its name or context in the file.
pub type Keyed = (usize, Record);

impl Decoder<'_> {
    /// The size of the table that top-level records are keyed by.
    pub fn keys(&self) -> usize {
        self.contexts.map_or(self.names, ContextTable::len)
    }

    pub fn record(&self, cursor: &mut Cursor, builder: &mut Builder) -> Result<Keyed> {
        let head = cursor.number()?;
        let key = cursor.index(self.keys())?;
        let context = self
            .contexts
            .map_or(Some(&[][..]), |table| table.claim(key));
        let context =
            context.ok_or_else(|| cursor.error(Problem::Expected("each context only once")))?;
        let name = context.last().map_or(Name(key as u32), |leaf| leaf.name);
        self.instance(cursor, builder, Location::default(), name)?;
        Ok((key, builder.finish(context, head)))
    }

    fn instance(
        &self,
        cursor: &mut Cursor,
        builder: &mut Builder,
        call_site: Location,
        name: Name,
    ) -> Result<()> {
        if builder.depth() >= MAX_INLINE_DEPTH {
            return Err(cursor.error(Problem::DeepInlining));
        }
        builder.open(call_site, name, cursor.number()?);
        for _ in 0..cursor.number()? {
            let location = cursor.location()?;
            builder.count(location, cursor.number()?);
            for _ in 0..cursor.number()? {
                builder.target(location, cursor.name(self.names)?, cursor.number()?);
            }
        }
        for _ in 0..cursor.number()? {
            let (call_site, callee) = (cursor.location()?, cursor.name(self.names)?);
            self.instance(cursor, builder, call_site, callee)?;
        }
        if self.vtables {
            for _ in 0..cursor.number()? {
                let location = cursor.location()?;
                for _ in 0..cursor.number()? {
                    builder.vtable(location, cursor.name(self.names)?, cursor.number()?);
                }
            }
        }
        builder.close();
        Ok(())
    }

    /// Applies the metadata section to the records that have been read.
    pub fn metadata(&self, mut cursor: Cursor, records: &mut [Keyed]) -> Result<()> {
        if cursor.is_empty() {
            return Ok(());
        }
        let mut by_key = vec![u32::MAX; self.keys()];
        for (index, (key, _)) in records.iter().enumerate() {
            by_key[*key] = index as u32;
        }
        while !cursor.is_empty() {
            let record = records.get_mut(by_key[cursor.index(by_key.len())?] as usize);
            let instances = record.map(|(_, record)| &mut *record.instances);
            self.instance_metadata(&mut cursor, instances.unwrap_or_default(), 0, 0)?;
        }
        Ok(())
    }

    /// Applies metadata to `instances[index]` and its callees, or skips it if there is none.
    fn instance_metadata(
        &self,
        cursor: &mut Cursor,
        instances: &mut [Instance],
        index: usize,
        depth: usize,
    ) -> Result<()> {
        if depth >= MAX_INLINE_DEPTH {
            return Err(cursor.error(Problem::DeepInlining));
        }
        let checksum = if self.checksums { cursor.number()? } else { 0 };
        let attributes = if self.attributes {
            cursor.number_u32()?
        } else {
            0
        };
        let mut end = 0;
        if let Some(instance) = instances.get_mut(index) {
            instance.checksum = checksum;
            instance.attributes = Attributes(attributes);
            end = instance.end as usize;
        }
        if self.contexts.is_some() {
            return Ok(());
        }
        // Callees come in the order of the record, so the search resumes after the last one found.
        let mut next = index + 1;
        for _ in 0..cursor.number()? {
            let key = (cursor.location()?, cursor.name(self.names)?);
            let search = |from: usize| {
                let siblings =
                    std::iter::successors(Some(from), |&i| Some(instances.get(i)?.end as usize));
                let mut siblings = siblings.take_while(|&i| i < end);
                siblings.find(|&i| (instances[i].call_site, instances[i].name) == key)
            };
            match search(next).or_else(|| search(index + 1)) {
                Some(callee) => {
                    next = instances[callee].end as usize;
                    self.instance_metadata(cursor, instances, callee, depth + 1)?;
                }
                None => self.instance_metadata(cursor, &mut [], 0, depth + 1)?,
            }
        }
        Ok(())
    }
}
