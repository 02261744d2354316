//! What stands before and after the records. See `perf.data-file-format.txt` in Linux.

use std::collections::BTreeMap;
use std::io;

use super::{Fields, Layout, compress, records};

const HEADER_SIZE: u64 = 104;
const ATTR_SIZE: u64 = 128;
/// An attribute is followed by the place of its event ids, of which we have none.
const FILE_ATTR_SIZE: u64 = ATTR_SIZE + 16;
pub const DATA_OFFSET: u64 = HEADER_SIZE + FILE_ATTR_SIZE;

const FEATURE_BUILD_ID: u64 = 1 << 2;
const FEATURE_ARCH: u64 = 1 << 6;
const FEATURE_BRANCH_STACK: u64 = 1 << 15;
const FEATURE_COMPRESSED: u64 = 1 << 27;

/// The file header and the one event attribute.
pub fn head(layout: Layout, data_size: u64) -> Vec<u8> {
    let mut features = FEATURE_BUILD_ID | FEATURE_ARCH | FEATURE_BRANCH_STACK;
    if layout.compressed {
        features |= FEATURE_COMPRESSED;
    }
    let mut bytes = b"PERFILE2".to_vec();
    bytes.u64s(&[HEADER_SIZE, FILE_ATTR_SIZE]);
    bytes.u64s(&[HEADER_SIZE, FILE_ATTR_SIZE, DATA_OFFSET, data_size, 0, 0]);
    bytes.u64s(&[features, 0, 0, 0]);
    bytes.padded(&attribute(layout), FILE_ATTR_SIZE as usize);
    bytes
}

/// `struct perf_event_attr`, up to its last field that is not zero.
fn attribute(layout: Layout) -> Vec<u8> {
    const TYPE_SOFTWARE: u32 = 1;
    const CPU_CLOCK: u64 = 0;
    const IP_TID_TIME: u64 = 0b111;
    const CALLCHAIN: u64 = 1 << 5;
    const PERIOD: u64 = 1 << 8;
    const BRANCH_STACK: u64 = 1 << 11;
    const EXCLUDE_KERNEL_AND_HYPERVISOR: u64 = 0b11 << 5;
    const MMAP_AND_COMM: u64 = 0b11 << 8;
    const MMAP2_AND_COMM_EXEC: u64 = 0b11 << 23;
    const ANY_USER_BRANCH: u64 = 0b1001;

    let call_stacks = if layout.call_stacks { CALLCHAIN } else { 0 };
    let sample_type = IP_TID_TIME | call_stacks | PERIOD | BRANCH_STACK;
    let flags = EXCLUDE_KERNEL_AND_HYPERVISOR | MMAP_AND_COMM | MMAP2_AND_COMM_EXEC;
    let mut bytes = Vec::new();
    bytes.u32s(&[TYPE_SOFTWARE, ATTR_SIZE as u32]);
    bytes.u64s(&[CPU_CLOCK, layout.period, sample_type, 0, flags]);
    bytes.u64s(&[0, 0, 0, ANY_USER_BRANCH]);
    bytes
}

/// The table of feature sections and the sections, to be written at `offset`.
pub fn features(
    layout: Layout,
    build_ids: &BTreeMap<Vec<u8>, Vec<u8>>,
    compression_ratio: u32,
    offset: u64,
) -> io::Result<Vec<u8>> {
    // In the order of their feature bits. The one for branch stacks is only a mark.
    let mut sections = vec![build_id_table(build_ids)?, architecture(), Vec::new()];
    if layout.compressed {
        const ZSTD: u32 = 1;
        let (level, buffer_size) = (compress::LEVEL as u32, 2 * compress::PIECE as u32);
        let mut section = Vec::new();
        section.u32s(&[0, ZSTD, level, compression_ratio, buffer_size]);
        sections.push(section);
    }

    let mut bytes = Vec::new();
    let mut place = offset + 16 * sections.len() as u64;
    for section in &sections {
        bytes.u64s(&[place, section.len() as u64]);
        place += section.len() as u64;
    }
    bytes.extend(sections.concat());
    Ok(bytes)
}

fn build_id_table(build_ids: &BTreeMap<Vec<u8>, Vec<u8>>) -> io::Result<Vec<u8>> {
    const HAS_SIZE: u16 = 1 << 15;
    const HOST: u32 = u32::MAX;
    let mut table = Vec::new();
    for (path, id) in build_ids {
        records::record(&mut table, 0, records::USER | HAS_SIZE, |body| {
            body.u32s(&[HOST]);
            body.padded(id, records::MAX_BUILD_ID);
            body.u32s(&[id.len() as u32]);
            body.string(path);
        })?;
    }
    Ok(table)
}

fn architecture() -> Vec<u8> {
    const WIDTH: u32 = 64;
    let mut section = Vec::new();
    section.u32s(&[WIDTH]);
    section.padded(std::env::consts::ARCH.as_bytes(), WIDTH as usize);
    section
}
