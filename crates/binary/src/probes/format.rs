//! The encoding of `.pseudo_probe` and `.pseudo_probe_desc`.
//!
//! The first is a sequence of trees, one for each symbol. A node is a function, or an inlined call
//! of one: its GUID, its probes, and its children, each after the index of its call site. A probe's
//! address is relative to the probe before it, and the first to the symbol of the root's function,
//! unless a sentinel names another symbol. LLVM before 16 wrote link addresses instead.

use gimli::{EndianSlice, LittleEndian, Reader};

const ADDRESS_IS_RELATIVE: u8 = 0x80;
const SENTINEL: u8 = 0x20;
const HAS_DISCRIMINATOR: u8 = 0x40;
const TYPE: u8 = 0x0f;

/// A section of pseudo probes ends too early or holds a number that is too large.
#[derive(Debug, thiserror::Error)]
#[error("{section} is damaged at byte {offset}")]
pub struct ProbeError {
    section: &'static str,
    offset: usize,
}

pub struct Descriptor<'a> {
    pub guid: u64,
    pub checksum: u64,
    pub name: &'a str,
}

pub struct Node {
    pub guid: u64,
    /// The index of the parent in the tree, and of the call's probe in the parent.
    pub caller: Option<(u32, u32)>,
    pub has_blocks: bool,
}

pub struct RawProbe {
    pub node: u32,
    pub index: u32,
    pub discriminator: u32,
    pub is_call: bool,
    /// From the tree's symbol, or a link address if it has none.
    pub position: u64,
}

/// The probes of one symbol.
#[derive(Default)]
pub struct Tree {
    /// The GUID of the symbol's name.
    pub symbol: Option<u64>,
    /// Parents come first.
    pub nodes: Vec<Node>,
    pub probes: Vec<RawProbe>,
}

/// A profile cannot name a later probe.
const LAST_INDEX: u32 = 0xffff;

type Input<'a> = EndianSlice<'a, LittleEndian>;

/// Calls `read` until `bytes` are used up.
fn read_all<'a>(
    section: &'static str,
    bytes: &'a [u8],
    mut read: impl FnMut(&mut Input<'a>) -> gimli::Result<()>,
) -> Result<(), ProbeError> {
    let mut input = Input::new(bytes, LittleEndian);
    while !input.is_empty() {
        read(&mut input).map_err(|_| ProbeError {
            section,
            offset: bytes.len() - input.len(),
        })?;
    }
    Ok(())
}

pub fn read_descriptors<'a>(
    bytes: &'a [u8],
    mut visit: impl FnMut(Descriptor<'a>),
) -> Result<(), ProbeError> {
    read_all(".pseudo_probe_desc", bytes, |input| {
        let (guid, checksum) = (input.read_u64()?, input.read_u64()?);
        let length = input.read_uleb128_u32()?;
        visit(Descriptor {
            guid,
            checksum,
            name: input.split(length as usize)?.to_string()?,
        });
        Ok(())
    })
}

pub fn read_trees(bytes: &[u8], mut visit: impl FnMut(&Tree)) -> Result<(), ProbeError> {
    let mut decoder = Decoder::default();
    read_all(".pseudo_probe", bytes, |input| {
        decoder.read_tree(input)?;
        visit(&decoder.tree);
        Ok(())
    })
}

#[derive(Default)]
struct Decoder {
    tree: Tree,
    position: u64,
    has_link_addresses: bool,
    /// The nodes that still have children to come, and how many.
    open: Vec<(u32, u32)>,
}

impl Decoder {
    fn read_tree(&mut self, input: &mut Input) -> gimli::Result<()> {
        self.tree.nodes.clear();
        self.tree.probes.clear();
        self.tree.symbol = None;
        if !self.has_link_addresses {
            self.position = 0;
        }
        self.read_node(input, None)?;
        while let Some((parent, children)) = self.open.pop() {
            if children > 0 {
                self.open.push((parent, children - 1));
                // Zero stands for a call that has lost its probe.
                let site = Some(input.read_uleb128_u32()?).filter(|&it| it <= LAST_INDEX);
                let site = site.unwrap_or(0);
                self.read_node(input, Some((parent, site)))?;
            }
        }
        let symbol = self.tree.symbol.unwrap_or(self.tree.nodes[0].guid);
        self.tree.symbol = (!self.has_link_addresses).then_some(symbol);
        Ok(())
    }

    fn read_node(&mut self, input: &mut Input, caller: Option<(u32, u32)>) -> gimli::Result<()> {
        let node = self.tree.nodes.len() as u32;
        let guid = input.read_u64()?;
        let probes = input.read_uleb128_u32()?;
        self.open.push((node, input.read_uleb128_u32()?));
        let mut has_blocks = false;
        for _ in 0..probes {
            let (index, flags) = (input.read_uleb128_u32()?, input.read_u8()?);
            if flags & ADDRESS_IS_RELATIVE != 0 {
                self.position = self.position.wrapping_add_signed(input.read_sleb128()?);
            } else if flags & SENTINEL != 0 {
                self.tree.symbol = Some(input.read_u64()?);
            } else {
                self.position = input.read_u64()?;
                self.has_link_addresses = true;
            }
            let discriminator = if flags & HAS_DISCRIMINATOR != 0 {
                input.read_uleb128_u32()?
            } else {
                0
            };
            if flags & SENTINEL == 0 && index <= LAST_INDEX {
                let is_call = flags & TYPE != 0;
                has_blocks |= !is_call;
                self.tree.probes.push(RawProbe {
                    node,
                    index,
                    discriminator,
                    is_call,
                    position: self.position,
                });
            }
        }
        self.tree.nodes.push(Node {
            guid,
            caller,
            has_blocks,
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probe_that_no_profile_can_name_is_left_out() {
        let probe = |index: &[u8]| [index, &[ADDRESS_IS_RELATIVE, 1]].concat();
        let (last, beyond) = (probe(&[0xff, 0xff, 3]), probe(&[0x80, 0x80, 4]));
        let bytes = [&[7; 8][..], &[2, 0], &last, &beyond].concat();
        let mut indices = Vec::new();
        let outcome = read_trees(&bytes, |tree| {
            indices.extend(tree.probes.iter().map(|probe| probe.index));
        });
        assert!(outcome.is_ok());
        assert_eq!(indices, [LAST_INDEX]);
    }
}
