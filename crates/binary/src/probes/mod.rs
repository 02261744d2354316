//! Pseudo probes: markers of the blocks and calls of a function that survive optimisation.

mod format;

use std::ops::Range;

use md5::{Digest, Md5};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::elf::Elf;
use crate::{Address, Binary, Code, Error, Functions, Kind, Symbol, is_rust};
pub use format::ProbeError;
use format::{Descriptor, RawProbe, Tree};

/// The encoded probes of a binary.
#[derive(Clone, Copy)]
pub struct ProbeSections<'a> {
    /// The contents of `.pseudo_probe`.
    pub probes: &'a [u8],
    /// The contents of `.pseudo_probe_desc`.
    pub descriptors: &'a [u8],
}

impl<'a> ProbeSections<'a> {
    pub(crate) fn of(elf: &Elf<'a>) -> Result<Option<Self>, Error> {
        let (probes, descriptors) = (
            elf.section(".pseudo_probe")?,
            elf.section(".pseudo_probe_desc")?,
        );
        Ok(
            (!probes.is_empty() && !descriptors.is_empty()).then_some(Self {
                probes,
                descriptors,
            }),
        )
    }
}

/// An index into [`Probes::inlinees`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InlineeId(pub u32);

/// A function with probes, or one inlined call of it.
#[derive(Clone, Debug)]
pub struct Inlinee<'a> {
    /// The function's name.
    pub name: &'a str,
    /// The hash of the function's control-flow graph when it got its probes.
    pub checksum: u64,
    /// What it was inlined into, and the index of the call's probe there: zero if that was lost.
    pub caller: Option<(InlineeId, u32)>,
    /// Its own probes.
    pub probes: Vec<Probe>,
}

/// One copy of a probe.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// The instruction it stands before.
    pub address: Address,
    /// Its owner.
    pub inlinee: InlineeId,
    /// Its number in the owner. The entry block is 1.
    pub index: u32,
    /// Tells its copies apart, with flow-sensitive discriminators.
    pub discriminator: u32,
    /// Whether it marks a call and not a block.
    pub is_call: bool,
}

/// The probes of some functions.
#[derive(Default)]
pub struct Probes<'a> {
    inlinees: Vec<Inlinee<'a>>,
    by_address: Vec<Probe>,
}

impl<'a> Probes<'a> {
    /// Decodes the probes in `functions`. Those whose function has no descriptor are left out.
    pub fn decode(
        sections: ProbeSections<'a>,
        binary: &Binary<'a>,
        functions: &Functions<'a>,
    ) -> Result<Self, ProbeError> {
        let mut descriptors = FxHashMap::default();
        format::read_descriptors(sections.descriptors, |descriptor| {
            descriptors.entry(descriptor.guid).or_insert(descriptor);
        })?;
        let mut anchors = Anchors::new(binary, functions);
        let mut probes = Self::default();
        // A probe that lost its inline frames has a tree of its own, rooted in the function it came
        // from. That is too little to make a profile of a function that did not otherwise run.
        let wanted: FxHashSet<u64> = functions
            .all()
            .iter()
            .map(|function| guid(function.name))
            .chain(anchors.by_guid.keys().copied())
            .collect();
        format::read_trees(sections.probes, |tree| {
            if wanted.contains(&tree.nodes[0].guid)
                && let Some(base) = anchors.base(tree)
            {
                let address =
                    |probe: &RawProbe| binary.code().address(base.wrapping_add(probe.position));
                if tree
                    .probes
                    .iter()
                    .filter_map(address)
                    .any(|address| functions.part_at(address).is_some())
                {
                    probes.add(tree, &descriptors, address);
                }
            }
        })?;
        probes.by_address.sort_by_key(|probe| probe.address);
        Ok(probes)
    }

    /// Every function and inlined call. Callers come first.
    pub fn inlinees(&self) -> &[Inlinee<'a>] {
        &self.inlinees
    }

    /// One of [`Self::inlinees`].
    pub fn inlinee(&self, id: InlineeId) -> &Inlinee<'a> {
        &self.inlinees[id.0 as usize]
    }

    /// The probes in `range`, by address.
    pub fn within(&self, range: Range<Address>) -> &[Probe] {
        let from = &self.by_address[self
            .by_address
            .partition_point(|probe| probe.address < range.start)..];
        &from[..from
            .iter()
            .take_while(|probe| probe.address < range.end)
            .count()]
    }

    /// The probe of the call at `address`.
    pub fn call_at(&self, address: Address) -> Option<&Probe> {
        self.within(address..Address(address.0.saturating_add(1)))
            .iter()
            .find(|probe| probe.is_call)
    }

    fn add(
        &mut self,
        tree: &Tree,
        descriptors: &FxHashMap<u64, Descriptor<'a>>,
        address: impl Fn(&RawProbe) -> Option<Address>,
    ) {
        let from_rustc = descriptors
            .get(&tree.nodes[0].guid)
            .is_some_and(|root| is_rust(root.name));
        // For each node, who owns its probes, and that function's GUID.
        let mut owners: Vec<Option<(InlineeId, u64)>> = Vec::with_capacity(tree.nodes.len());
        for node in &tree.nodes {
            let descriptor = descriptors.get(&node.guid);
            let caller = node
                .caller
                .map(|(parent, site)| (owners[parent as usize], site));
            owners.push(match (caller, descriptor) {
                // rustc inlines before probes are placed. Those frames show in the tree because it
                // follows debug locations, but their probes are numbered in the enclosing function.
                (Some((Some((owner, guid)), 0)), _)
                    if descriptor.is_none()
                        || from_rustc && (guid == node.guid || !node.has_blocks) =>
                {
                    Some((owner, guid))
                }
                (_, None) => None,
                (caller, Some(&Descriptor { name, checksum, .. })) => {
                    let caller = caller.and_then(|(owner, site)| Some((owner?.0, site)));
                    self.inlinees.push(Inlinee {
                        name,
                        checksum,
                        caller,
                        probes: Vec::new(),
                    });
                    Some((InlineeId(self.inlinees.len() as u32 - 1), node.guid))
                }
            });
        }
        for raw in &tree.probes {
            if let (Some((inlinee, _)), Some(address)) = (owners[raw.node as usize], address(raw)) {
                let &RawProbe {
                    index,
                    discriminator,
                    is_call,
                    ..
                } = raw;
                let probe = Probe {
                    address,
                    inlinee,
                    index,
                    discriminator,
                    is_call,
                };
                self.inlinees[inlinee.0 as usize].probes.push(probe);
                self.by_address.push(probe);
            }
        }
    }
}

fn guid(name: &str) -> u64 {
    u128::from_le_bytes(Md5::digest(name).into()) as u64
}

/// Finds the symbol that a tree's addresses are relative to.
struct Anchors<'b, 'a> {
    code: &'b Code<'a>,
    by_guid: FxHashMap<u64, Vec<Symbol<'a>>>,
    /// The symbols that a tree with a given root was placed at.
    taken: FxHashSet<(Address, u64)>,
}

impl<'b, 'a> Anchors<'b, 'a> {
    fn new(binary: &'b Binary<'a>, functions: &Functions<'a>) -> Self {
        let mut by_guid = FxHashMap::<_, Vec<_>>::default();
        for &symbol in functions
            .parts()
            .iter()
            .flat_map(|part| binary.symbols().at(part.range.start))
        {
            by_guid.entry(guid(symbol.name)).or_default().push(symbol);
        }
        Self {
            code: binary.code(),
            by_guid,
            taken: FxHashSet::default(),
        }
    }

    /// The link address to add to the positions in `tree`.
    ///
    /// Static functions of different files can share a name. Each then gets the first tree that
    /// fits its instructions.
    fn base(&mut self, tree: &Tree) -> Option<u64> {
        let Some(guid) = tree.symbol else {
            return Some(0);
        };
        let (candidates, root) = (self.by_guid.get(&guid)?, tree.nodes[0].guid);
        let symbol = candidates.iter().find(|symbol| {
            !self.taken.contains(&(symbol.address, root))
                && (candidates.len() == 1 || self.fits(tree, symbol))
        })?;
        self.taken.insert((symbol.address, root));
        Some(self.code.link_address(symbol.address))
    }

    fn fits(&self, tree: &Tree, symbol: &Symbol) -> bool {
        tree.probes.iter().all(|probe| {
            let position = u32::try_from(probe.position).unwrap_or(u32::MAX);
            let instruction = self
                .code
                .at(Address(symbol.address.0.saturating_add(position)));
            match symbol.size {
                size if size > 0 && position >= size => position == size,
                _ => instruction.is_some_and(|found| !probe.is_call || found.kind != Kind::Plain),
            }
        })
    }
}
