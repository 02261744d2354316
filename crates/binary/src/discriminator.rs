//! What LLVM packs into a DWARF discriminator.

/// A discriminator as DWARF has it.
///
/// Ordinarily it is a sequence of numbers from the low bits up: base discriminator, duplication
/// factor, copy id. Each takes one set bit if zero, else 7 bits, or 14 if above 31. On a call with
/// a pseudo probe the three low bits are set, and the probe's index follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Discriminator(pub u32);

impl Discriminator {
    const PROBE_HAS_BASE: u32 = 1 << 28;

    /// What tells apart the blocks of one source line before any code was duplicated.
    pub fn base(self) -> u32 {
        let is_probe = self.0 & 7 == 7 && self.0 > 7;
        match (is_probe, self.0 & Self::PROBE_HAS_BASE != 0) {
            (true, true) => self.0 >> 16 & 7,
            (true, false) => self.probe_index(),
            (false, _) => first_number(self.0).0,
        }
    }

    /// How many iterations of the source one execution stands for, after unrolling or vectorising.
    pub fn duplication_factor(self) -> u32 {
        first_number(first_number(self.0).1).0.max(1)
    }

    /// The index of the pseudo probe of a call.
    pub fn probe_index(self) -> u32 {
        self.0 >> 3
            & if self.0 & Self::PROBE_HAS_BASE != 0 {
                0x1fff
            } else {
                0xffff
            }
    }
}

/// The number in the low bits, and the remaining bits.
fn first_number(bits: u32) -> (u32, u32) {
    let low = bits >> 1 & 0x1f;
    match (bits & 1 != 0, bits & 0x40 != 0) {
        (true, _) => (0, bits >> 1),
        (false, false) => (low, bits >> 7),
        (false, true) => (bits >> 2 & 0xfe0 | low, bits >> 14),
    }
}
