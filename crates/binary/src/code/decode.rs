//! Lengths, kinds and targets of x86-64 and AArch64 instructions.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic, OpKind};

use super::Kind;

const LOCK_PREFIX: u8 = 0xf0;

#[derive(Clone, Copy)]
pub enum Architecture {
    X86_64,
    Aarch64,
}

impl Architecture {
    /// Reports the offset, length and kind of each instruction that starts in `bytes[..limit]`.
    pub fn sweep(self, bytes: &[u8], limit: usize, mut found: impl FnMut(usize, u8, Kind)) {
        match self {
            Self::X86_64 => sweep_x86(bytes, limit.min(bytes.len()), found),
            Self::Aarch64 => {
                for (index, &word) in bytes
                    .as_chunks()
                    .0
                    .iter()
                    .take(limit.div_ceil(4))
                    .enumerate()
                {
                    found(4 * index, 4, aarch64(u32::from_le_bytes(word)).0);
                }
            }
        }
    }

    /// Where the direct branch at the start of `bytes` goes.
    pub fn target(self, bytes: &[u8], link_address: u64) -> Option<u64> {
        match self {
            Self::X86_64 => {
                let decoded =
                    Decoder::with_ip(64, bytes, link_address, DecoderOptions::NONE).decode();
                (decoded.op0_kind() == OpKind::NearBranch64).then(|| decoded.near_branch_target())
            }
            Self::Aarch64 => {
                let words = aarch64(u32::from_le_bytes(*bytes.first_chunk()?)).1?;
                Some(link_address.wrapping_add_signed(4 * i64::from(words)))
            }
        }
    }
}

fn sweep_x86(bytes: &[u8], limit: usize, mut found: impl FnMut(usize, u8, Kind)) {
    let mut decoder = Decoder::new(64, bytes, DecoderOptions::NONE);
    let mut decoded = iced_x86::Instruction::default();
    let mut offset = 0;
    while offset < limit && decoder.set_position(offset).is_ok() {
        // Code jumps over this prefix when it runs on one thread, and LLVM too lists it apart.
        if bytes[offset] == LOCK_PREFIX {
            found(offset, 1, Kind::Plain);
            offset += 1;
            continue;
        }
        decoder.decode_out(&mut decoded);
        if decoded.is_invalid() {
            offset += 1;
            continue;
        }
        let kind = match (decoded.flow_control(), decoded.mnemonic()) {
            (FlowControl::Call | FlowControl::IndirectCall, Mnemonic::Call) => Kind::Call,
            (FlowControl::Return, Mnemonic::Ret | Mnemonic::Retf) => Kind::Return,
            (FlowControl::UnconditionalBranch, _) => Kind::Jump,
            (FlowControl::IndirectBranch, _) => Kind::IndirectJump,
            (FlowControl::ConditionalBranch, _) => Kind::ConditionalJump,
            _ => Kind::Plain,
        };
        found(offset, decoded.len() as u8, kind);
        offset += decoded.len();
    }
}

/// The kind of an instruction and, for a direct branch, its distance in words. The encodings are
/// those of the Arm manual's group "Branches, exception generating and system instructions".
fn aarch64(word: u32) -> (Kind, Option<i32>) {
    let signed =
        |lowest: u32, width: u32| Some((word << (32 - lowest - width)) as i32 >> (32 - width));
    let is = |mask: u32, pattern: u32| word & mask == pattern;
    if is(0xfc00_0000, 0x1400_0000) {
        (Kind::Jump, signed(0, 26)) // B
    } else if is(0xfc00_0000, 0x9400_0000) {
        (Kind::Call, signed(0, 26)) // BL
    } else if is(0xff00_0000, 0x5400_0000) || is(0x7e00_0000, 0x3400_0000) {
        (Kind::ConditionalJump, signed(5, 19)) // B.cond, BC.cond, CBZ, CBNZ
    } else if is(0x7e00_0000, 0x3600_0000) {
        (Kind::ConditionalJump, signed(5, 14)) // TBZ, TBNZ
    } else if is(0x7e00_0000, 0x7400_0000) {
        (Kind::ConditionalJump, signed(5, 9)) // CB<cc>
    } else if is(0xfeff_0000, 0xd61f_0000) {
        (Kind::IndirectJump, None) // BR, BRAA, BRAB
    } else if is(0xfeff_0000, 0xd63f_0000) {
        (Kind::Call, None) // BLR, BLRAA, BLRAB
    } else if is(0xffff_0000, 0xd65f_0000) || is(0xffc0_001f, 0x5500_001f) {
        (Kind::Return, None) // RET, RETAA, RETAB, RETAASPPC, RETABSPPC
    } else {
        (Kind::Plain, None)
    }
}
