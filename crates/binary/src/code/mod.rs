//! Instruction boundaries and control transfers, found lazily.

mod decode;

use std::ops::Range;
use std::sync::OnceLock;

pub(crate) use decode::Architecture;

/// Code is disassembled in pages of this many bytes.
const PAGE: usize = 1 << 14;

const LONGEST_INSTRUCTION: u32 = 15;

/// A place in the code: its distance from the link address of the first code section.
///
/// The largest value is never one, so users may give it a meaning of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u32);

/// Where an instruction sends control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Kind {
    Plain,
    Call,
    Return,
    Jump,
    IndirectJump,
    ConditionalJump,
}

/// One machine instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Its first byte.
    pub address: Address,
    /// Its size in bytes.
    pub length: u8,
    /// Where it sends control.
    pub kind: Kind,
}

impl Instruction {
    /// The address after its last byte.
    pub fn end(self) -> Address {
        Address(self.address.0 + u32::from(self.length))
    }

    fn pack(self) -> u8 {
        (self.kind as u8) << 4 | self.length
    }

    #[inline]
    fn unpack(address: Address, packed: u8) -> Option<Self> {
        let kind = match packed >> 4 {
            0 => Kind::Plain,
            1 => Kind::Call,
            2 => Kind::Return,
            3 => Kind::Jump,
            4 => Kind::IndirectJump,
            _ => Kind::ConditionalJump,
        };
        (packed != 0).then_some(Self {
            address,
            length: packed & 0xf,
            kind,
        })
    }
}

/// The link addresses from the first byte of code to the last.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    start: u64,
    length: u32,
}

impl Span {
    pub fn new(range: Range<u64>) -> Option<Self> {
        let length = u32::try_from(range.end - range.start).ok()?;
        (length <= u32::MAX - PAGE as u32).then_some(Self {
            start: range.start,
            length,
        })
    }

    #[inline]
    pub fn address(self, link_address: u64) -> Option<Address> {
        let distance = link_address.wrapping_sub(self.start);
        (distance < self.length.into()).then_some(Address(distance as u32))
    }

    /// `None` for what is empty or starts outside, as the code that a linker discarded does.
    pub fn range(self, begin: u64, end: u64) -> Option<Range<Address>> {
        let start = self.address(begin).filter(|_| begin < end)?;
        Some(start..self.address(end).unwrap_or(Address(self.length)))
    }

    pub fn bytes_from(self, address: Address) -> u32 {
        self.length - address.0
    }
}

/// The executable sections of a binary, by address.
pub(crate) struct CodeSections<'a> {
    architecture: Architecture,
    span: Span,
    sections: Vec<(Address, &'a [u8])>,
}

impl<'a> CodeSections<'a> {
    pub fn new(architecture: Architecture, span: Span, sections: &[(u64, &'a [u8])]) -> Self {
        let placed = |&(start, bytes): &(u64, &'a [u8])| {
            let start = span.address(start)?;
            Some((
                start,
                &bytes[..bytes.len().min(span.bytes_from(start) as usize)],
            ))
        };
        Self {
            architecture,
            span,
            sections: sections.iter().filter_map(placed).collect(),
        }
    }

    pub fn span(&self) -> Span {
        self.span
    }

    /// From `address` to the end of its section.
    fn bytes_from(&self, address: Address) -> &'a [u8] {
        let before = &self.sections[..self
            .sections
            .partition_point(|&(start, _)| start <= address)];
        let rest = before
            .last()
            .and_then(|&(start, bytes)| bytes.get((address.0 - start.0) as usize..));
        rest.unwrap_or_default()
    }
}

/// The instructions of a binary. Any thread may ask.
pub struct Code<'a> {
    sections: CodeSections<'a>,
    /// Addresses known to start an instruction, sorted. Disassembly runs from each to the next.
    starts: Vec<Address>,
    /// For each byte, the packed instruction that starts there, or zero.
    pages: Vec<OnceLock<Box<[u8; PAGE]>>>,
}

impl<'a> Code<'a> {
    pub(crate) fn new(sections: CodeSections<'a>, mut starts: Vec<Address>) -> Self {
        if starts.is_empty() {
            starts.extend(sections.sections.iter().map(|&(start, _)| start));
        }
        starts.dedup();
        let pages = vec![OnceLock::new(); (sections.span.length as usize).div_ceil(PAGE)];
        Self {
            sections,
            starts,
            pages,
        }
    }

    pub(crate) fn span(&self) -> Span {
        self.sections.span
    }

    /// `None` if `link_address` is before the first code section or after the last.
    #[inline]
    pub fn address(&self, link_address: u64) -> Option<Address> {
        self.span().address(link_address)
    }

    /// The addresses of those of the link addresses `first..=last` that are in the code.
    pub fn clamp(&self, first: u64, last: u64) -> Option<(Address, Address)> {
        let Span { start, length } = self.span();
        let last = self.address(last.min(start + u64::from(length - 1)))?;
        Some((self.address(first.max(start))?, last)).filter(|(first, last)| first <= last)
    }

    /// The address that the linker gave, and that symbols and debug info use.
    pub fn link_address(&self, address: Address) -> u64 {
        self.span().start.wrapping_add(address.0.into())
    }

    /// The instruction that starts at `address`.
    #[inline]
    pub fn at(&self, address: Address) -> Option<Instruction> {
        let (page, within) = (address.0 as usize / PAGE, address.0 as usize % PAGE);
        let packed = self.pages.get(page)?.get_or_init(|| self.disassemble(page))[within];
        Instruction::unpack(address, packed)
    }

    /// The last instruction that starts before `address`, if it reaches up to it.
    pub fn before(&self, address: Address) -> Option<Instruction> {
        let mut candidates = address.0.saturating_sub(LONGEST_INSTRUCTION)..address.0;
        candidates
            .by_ref()
            .rev()
            .find_map(|start| self.at(Address(start)))
            .filter(|found| found.end() >= address)
    }

    /// The call that returns to `address`.
    pub fn call_before(&self, address: Address) -> Option<Address> {
        self.before(address)
            .filter(|found| found.kind == Kind::Call)
            .map(|call| call.address)
    }

    /// The instructions that start in `range`.
    pub fn instructions(&self, range: Range<Address>) -> impl Iterator<Item = Instruction> + '_ {
        let (mut next, end) = (range.start.0, range.end.0.min(self.span().length));
        std::iter::from_fn(move || {
            let found = (next..end).find_map(|start| self.at(Address(start)))?;
            next = found.end().0;
            Some(found)
        })
    }

    /// Whether control can get from `first` to `last` without a taken branch.
    ///
    /// An indirect jump does not count against it, for the same counts as llvm-profgen.
    pub fn falls_through(&self, first: Address, last: Address) -> bool {
        let leaves =
            |found: Instruction| matches!(found.kind, Kind::Call | Kind::Return | Kind::Jump);
        first <= last && !self.instructions(first..last).any(leaves)
    }

    /// Where a direct call or jump goes, if that is in the code.
    pub fn target(&self, instruction: Instruction) -> Option<Address> {
        let bytes = self.sections.bytes_from(instruction.address);
        self.address(
            self.sections
                .architecture
                .target(bytes, self.link_address(instruction.address))?,
        )
    }

    #[cold]
    fn disassemble(&self, page: usize) -> Box<[u8; PAGE]> {
        let (first, mut packed) = (page * PAGE, Box::new([0; PAGE]));
        let from = self
            .starts
            .partition_point(|start| start.0 as usize <= first)
            .saturating_sub(1);
        for (index, &start) in self.starts.iter().enumerate().skip(from) {
            let next = self
                .starts
                .get(index + 1)
                .map_or(usize::MAX, |next| next.0 as usize);
            let Some(length) = next.min(first + PAGE).checked_sub(start.0 as usize) else {
                break;
            };
            let bytes = self.sections.bytes_from(start);
            self.sections
                .architecture
                .sweep(bytes, length, |offset, length, kind| {
                    let address = Address(start.0 + offset as u32);
                    if let Some(within) = (address.0 as usize).checked_sub(first) {
                        packed[within] = Instruction {
                            address,
                            length,
                            kind,
                        }
                        .pack();
                    }
                });
        }
        packed
    }
}
