//! The decoded blocks of one process.
//!
//! A block remembers its bytes, and each burst compares them with the process's memory. So code that
//! was patched, unmapped or replaced is decoded again. Reading the code is a third of a burst's
//! cost, so for code that seldom changes the comparison can wait until the thread runs again.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, InstructionInfoFactory};
use rustc_hash::FxHashMap;

use super::control::Transfer;
use super::cost;
use super::memory::{Memory, Source};
use super::op::Op;
use super::unknown::Effects;

const MAX_INSTRUCTION: usize = 15;
/// No instruction starts this far into a block, so that offsets fit in a byte.
const MAX_BLOCK: usize = 240;
/// The cache starts afresh at this size, about 20 MB.
const MAX_OPS: usize = 300_000;

/// Reading this many bytes more costs less than reading one range more.
const SMALL_GAP: u64 = 2048;

pub type BlockId = u32;

/// Instructions up to and including the first branch.
#[repr(align(64))]
pub struct Block {
    start: u64,
    ops: Range<u32>,
    bytes: u32,
    /// The place of its ops' effects, which are worked out only if they are needed.
    effects: Option<u32>,
    /// The last burst that found its bytes unchanged.
    checked: u32,
    /// The blocks that last followed it: by falling through, and otherwise.
    successors: [BlockId; 2],
    /// Where it last led in that burst, or zero.
    last_exit: u64,
    /// False once its bytes were found changed.
    is_live: bool,
    length: u8,
    last_offset: u8,
    pub transfer: Transfer,
    cost: u16,
}

impl Block {
    pub fn end(&self) -> u64 {
        self.start + u64::from(self.length)
    }

    pub fn last_instruction(&self) -> u64 {
        self.start + u64::from(self.last_offset)
    }

    pub fn is_epilogue(&self) -> bool {
        self.transfer == Transfer::Return && self.ops.len() <= 2
    }
}

#[derive(Default)]
pub struct Code {
    by_address: FxHashMap<u64, BlockId>,
    blocks: Vec<Block>,
    ops: Vec<Op>,
    bytes: Vec<u8>,
    effects: Vec<Effects>,
    burst: u32,
    /// Whether bursts take blocks on trust, and are good only if [`Self::verify`] then agrees.
    pub is_trusted: bool,
    unverified: Vec<BlockId>,
}

impl Code {
    /// Builds the decoder's tables, which takes too long to do while a thread is stopped.
    pub fn warm_up() {
        let _ = decoder(&[], 0).decode();
    }

    /// Makes every block subject to a new check.
    pub(super) fn distrust(&mut self) {
        if self.ops.len() > MAX_OPS || self.burst == u32::MAX {
            *self = Self::default();
        }
        self.burst += 1;
        self.unverified.clear();
    }

    /// Whether the blocks that the last burst took on trust are still in memory.
    pub fn verify(&mut self, source: &impl Source) -> bool {
        let blocks = &self.blocks;
        self.unverified
            .sort_unstable_by_key(|&id| blocks[id as usize].start);
        let mut ranges: Vec<Range<u64>> = Vec::new();
        let mut places = Vec::with_capacity(self.unverified.len());
        let mut length = 0;
        for block in self.unverified.iter().map(|&id| self.block(id)) {
            if ranges
                .last()
                .is_none_or(|last| block.start > last.end + SMALL_GAP)
            {
                ranges.push(block.start..block.start);
            }
            let last = ranges.last_mut().expect("there is one now");
            length += block.end().saturating_sub(last.end);
            last.end = last.end.max(block.end());
            places.push((length - (last.end - block.start)) as usize);
        }
        let mut found = vec![0; length as usize];
        let is_there = |(&id, &place): (&BlockId, &usize), found: &[u8]| {
            found[place..].starts_with(self.bytes(id))
        };
        source.gather(&ranges, &mut found)
            && self
                .unverified
                .iter()
                .zip(&places)
                .all(|block| is_there(block, &found))
    }

    pub(super) fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id as usize]
    }

    /// Notes where a block has led, and returns what running it cost.
    pub(super) fn leave(&mut self, id: BlockId, to: u64) -> u64 {
        let block = &mut self.blocks[id as usize];
        let before = std::mem::replace(&mut block.last_exit, to);
        let has_turned = (before != 0) & (before != to) & (block.transfer != Transfer::Return);
        u64::from(block.cost) + u64::from(has_turned) * cost::TURN
    }

    pub(super) fn ops(&self, id: BlockId) -> &[Op] {
        let ops = &self.block(id).ops;
        &self.ops[ops.start as usize..ops.end as usize]
    }

    fn bytes(&self, id: BlockId) -> &[u8] {
        let block = self.block(id);
        &self.bytes[block.bytes as usize..][..block.length.into()]
    }

    pub(super) fn ops_with_effects(&mut self, id: BlockId) -> (&[Op], &[Effects]) {
        let first = self.block(id).effects.unwrap_or_else(|| {
            let mut factory = InstructionInfoFactory::new();
            let start = self.block(id).start;
            let effects: Vec<_> = decoder(self.bytes(id), start)
                .into_iter()
                .map(|instruction| Effects::of(&instruction, &mut factory))
                .collect();
            let first = self.effects.len() as u32;
            self.effects.extend(effects);
            self.blocks[id as usize].effects = Some(first);
            first
        });
        (self.ops(id), &self.effects[first as usize..])
    }

    /// The block at `address`, which comes after `previous`. Adds it to `new_code` if it is new.
    #[inline(always)]
    pub(super) fn find(
        &mut self,
        address: u64,
        previous: Option<BlockId>,
        memory: &mut Memory,
        new_code: &mut Vec<u64>,
    ) -> Option<BlockId> {
        let Some(previous) = previous else {
            return self.look_up(address, None, memory, new_code);
        };
        let way = usize::from(self.block(previous).end() != address);
        let guess = self.block(previous).successors[way];
        if self.block(guess).start == address && self.block(guess).checked == self.burst {
            return Some(guess);
        }
        let id = self.look_up(address, Some(guess), memory, new_code)?;
        self.blocks[previous as usize].successors[way] = id;
        Some(id)
    }

    fn look_up(
        &mut self,
        address: u64,
        guess: Option<BlockId>,
        memory: &mut Memory,
        new_code: &mut Vec<u64>,
    ) -> Option<BlockId> {
        // The first block is never trusted, which shows at once that a library was replaced.
        let is_trusted = self.is_trusted && guess.is_some();
        let known = guess.filter(|&id| self.block(id).start == address && self.block(id).is_live);
        if let Some(id) = known.or_else(|| self.by_address.get(&address).copied()) {
            if self.block(id).checked == self.burst {
                return Some(id);
            }
            let is_usable = is_trusted || self.is_current(id, memory);
            let block = &mut self.blocks[id as usize];
            (block.is_live, block.checked, block.last_exit) =
                (is_usable, self.burst * u32::from(is_usable), 0);
            if is_usable {
                self.unverified.extend(is_trusted.then_some(id));
                self.prefetch(id);
                return Some(id);
            }
        }
        let id = self.decode(address, memory)?;
        new_code.push(address);
        Some(id)
    }

    /// Between bursts the CPU's caches lose our blocks, and waiting for them is half of the time
    /// that interpreting takes.
    #[allow(unsafe_code, reason = "prefetching is an intrinsic")]
    fn prefetch(&self, id: BlockId) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch has no effect on the program, whatever the address.
        let fetch = |address: *const i8| unsafe { _mm_prefetch::<_MM_HINT_T0>(address) };
        // Blocks lie in the order in which they first ran, so what follows is likely to be next.
        let first = self.ops(id).as_ptr().cast::<i8>();
        for line in 0..12 {
            fetch(first.wrapping_add(64 * line));
        }
        for next in self.block(id).successors.into_iter().chain([id + 2]) {
            fetch(self.blocks.as_ptr().wrapping_add(next as usize).cast());
        }
    }

    fn is_current(&self, id: BlockId, memory: &mut Memory) -> bool {
        let (mut address, mut expected) = (self.block(id).start, self.bytes(id));
        while !expected.is_empty() {
            let Some(found) = memory.code(address) else {
                return false;
            };
            let length = found.len().min(expected.len());
            if found[..length] != expected[..length] {
                return false;
            }
            (address, expected) = (address + length as u64, &expected[length..]);
        }
        true
    }

    #[cold]
    fn decode(&mut self, start: u64, memory: &mut Memory) -> Option<BlockId> {
        // A block ends with its chunk of memory, but for an instruction that straddles the border.
        let (first_byte, first_op) = (self.bytes.len(), self.ops.len());
        let found = memory.code(start)?;
        let within = found.len().min(MAX_BLOCK);
        let wanted = within + MAX_INSTRUCTION;
        self.bytes.extend(&found[..found.len().min(wanted)]);
        if found.len() < MAX_INSTRUCTION
            && let Some(next) = memory.code(start + within as u64)
        {
            self.bytes.extend(&next[..MAX_INSTRUCTION]);
        }

        let bytes = &self.bytes[first_byte..];
        let mut decoder = decoder(bytes, start);
        let (mut length, mut last_offset, mut cost) = (0, 0, 0);
        let mut transfer = Transfer::None;
        while length < within && transfer == Transfer::None {
            let instruction = decoder.decode();
            if instruction.is_invalid() {
                break;
            }
            last_offset = length as u8;
            length += instruction.len();
            cost += cost::of(&instruction);
            transfer = Transfer::of(&instruction);
            self.ops.push(Op::new(&instruction, last_offset));
        }
        self.bytes.truncate(first_byte + length);
        if length == 0 {
            return None;
        }

        let id = self.blocks.len() as BlockId;
        self.by_address.insert(start, id);
        self.blocks.push(Block {
            start,
            ops: first_op as u32..self.ops.len() as u32,
            bytes: first_byte as u32,
            effects: None,
            checked: self.burst,
            successors: [id; 2],
            last_exit: 0,
            is_live: true,
            length: length as u8,
            last_offset,
            transfer,
            cost,
        });
        Some(id)
    }
}

/// Intel and AMD differ on branches with an operand-size prefix. Read as AMD reads them, they are
/// 16-bit branches, which we do not interpret.
pub fn decoder(bytes: &[u8], address: u64) -> Decoder<'_> {
    Decoder::with_ip(64, bytes, address, DecoderOptions::AMD)
}
