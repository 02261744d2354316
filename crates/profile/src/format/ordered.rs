//! Encoding records on all threads, and writing them in order.

use std::borrow::Borrow;
use std::io::{self, Write};

use crate::record::Record;
use crate::{Function, Names, Profile};

const ITEMS_PER_BATCH: usize = 4096;
/// How many batches each thread encodes before the output catches up.
const BATCHES_PER_THREAD: usize = 4;

impl Profile {
    /// Writes what `render` makes of each top-level function or context, in their order. It is
    /// called on the threads of the current rayon pool.
    pub fn write_each(
        &self,
        out: &mut dyn Write,
        render: impl Fn(Function, &mut Vec<u8>) + Sync,
    ) -> io::Result<()> {
        write_each(&self.names, &self.records, out, |record, buffer| {
            render(record.root(), buffer)
        })
    }
}

pub fn write_each(
    names: &Names,
    records: &[Record],
    out: &mut dyn Write,
    encode: impl Fn(&Record, &mut Vec<u8>) + Sync,
) -> io::Result<()> {
    let window = rayon::current_num_threads() * BATCHES_PER_THREAD;
    let (mut full, mut filling) = (vec![Vec::new(); window], vec![Vec::new(); window]);
    // One set of buffers is written while the other is filled; the last round only writes.
    for round in batches(records).chunks(window).chain([&[][..]]) {
        rayon::in_place_scope(|scope| {
            for (buffer, batch) in filling.iter_mut().zip(round) {
                scope.spawn(|_| {
                    // Neighbouring buffers share a cache line, which every push would write to.
                    let mut own = std::mem::take(buffer);
                    for record in *batch {
                        // Fetched in one tight loop, the names wait for memory together rather than in turn.
                        record.for_each_name(|name| _ = std::hint::black_box(names.spelling(name)));
                        encode(record, &mut own);
                    }
                    *buffer = own;
                });
            }
            full.iter().try_for_each(|buffer| out.write_all(buffer))
        })?;
        full.iter_mut().for_each(Vec::clear);
        std::mem::swap(&mut full, &mut filling);
    }
    Ok(())
}

/// Cuts `records` into runs that are each worth handing to a thread.
pub fn batches<T: Borrow<Record>>(mut records: &[T]) -> Vec<&[T]> {
    let mut batches = Vec::new();
    while !records.is_empty() {
        let mut items = 0;
        let full = records.iter().position(|record| {
            items += record.borrow().size();
            items >= ITEMS_PER_BATCH
        });
        let (batch, rest) = records.split_at(full.map_or(records.len(), |last| last + 1));
        batches.push(batch);
        records = rest;
    }
    batches
}
