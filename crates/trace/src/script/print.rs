//! Printing samples as `perf script --show-mmap-events -F ip,brstack` does.

use std::io::{self, Read, Seek, Write};

use crate::{Error, Mapping, Reader, Sample};

impl<R: Read + Seek> Reader<R> {
    /// Prints the rest of the recording as a script, with addresses in its stacks. Some versions
    /// of perf print file offsets there, in which llvm-profgen finds no callers.
    pub fn write_script(mut self, mut out: impl Write) -> Result<(), Error> {
        let mut announced = Vec::new();
        while let Some(batch) = self.next_batch()? {
            let mut written = Ok(());
            batch.decode(|sample| {
                if written.is_ok() {
                    written = write_sample(&mut out, sample, &mut announced);
                }
            })?;
            written?;
        }
        Ok(out.flush()?)
    }
}

fn write_sample(
    out: &mut impl Write,
    sample: Sample,
    announced: &mut Vec<Mapping>,
) -> io::Result<()> {
    for mapping in sample.space.mappings() {
        if !announced.contains(mapping) {
            let Mapping {
                start,
                end,
                offset,
                pid,
                module,
            } = mapping;
            let (length, path) = (end - start, &module.path);
            writeln!(
                out,
                "PERF_RECORD_MMAP2 {pid}/{pid}: [{start:#x}({length:#x}) @ {offset:#x} 00:00 0 0]: r-xp {path}"
            )?;
            announced.push(mapping.clone());
        }
    }
    match (sample.stack, sample.address) {
        ([], Some(address)) => write!(out, " {address:16x}")?,
        _ => writeln!(out)?,
    }
    for frame in sample.stack {
        writeln!(out, "\t{frame:16x}")?;
    }
    for branch in sample.branches {
        write!(out, " {:#x}/{:#x}/P/-/-/0/ ", branch.from, branch.to)?;
    }
    writeln!(out)
}
