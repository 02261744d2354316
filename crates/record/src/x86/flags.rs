//! The arithmetic flags, except the auxiliary carry, which no branch reads.

use iced_x86::{ConditionCode, RflagsBits};

use super::op::Halt;

pub const CARRY: u8 = 1;
pub const PARITY: u8 = 2;
pub const ZERO: u8 = 4;
pub const SIGN: u8 = 8;
pub const OVERFLOW: u8 = 16;
pub const ALL: u8 = 31;

/// Each flag, its bit in `rflags`, and iced's name for it.
const NAMES: [(u8, u32, u32); 5] = [
    (CARRY, 0, RflagsBits::CF),
    (PARITY, 2, RflagsBits::PF),
    (ZERO, 6, RflagsBits::ZF),
    (SIGN, 7, RflagsBits::SF),
    (OVERFLOW, 11, RflagsBits::OF),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub set: u8,
    /// Those that we could not compute, or that the manuals leave undefined.
    pub unknown: u8,
}

impl Flags {
    pub fn known(set: u8) -> Self {
        Self { set, unknown: 0 }
    }

    pub fn from_rflags(rflags: u64) -> Self {
        let flags = NAMES.map(|(flag, bit, _)| when(rflags >> bit & 1 != 0, flag));
        Self::known(flags.iter().sum())
    }

    /// The flags of a result of `bits` bits, whatever lies above those.
    #[inline(always)]
    pub fn of(result: u64, bits: u32, carry: bool, overflow: bool) -> Self {
        let top = result << (64 - bits);
        Self::known(
            when(carry, CARRY)
                | when((result as u8).count_ones().is_multiple_of(2), PARITY)
                | when(top == 0, ZERO)
                | when((top as i64) < 0, SIGN)
                | when(overflow, OVERFLOW),
        )
    }

    pub fn forget(mut self, flags: u8) -> Self {
        self.unknown |= flags;
        self
    }

    /// Takes the flags in `which` from `other`.
    pub fn update(&mut self, which: u8, other: Self) {
        self.set = self.set & !which | other.set & which;
        self.unknown = self.unknown & !which | other.unknown & which;
    }

    pub fn get(self, flag: u8) -> Result<bool, Halt> {
        if self.unknown & flag != 0 {
            return Err(Halt::Unknown);
        }
        Ok(self.set & flag != 0)
    }

    #[inline(always)]
    pub fn satisfy(self, condition: ConditionCode) -> Result<bool, Halt> {
        let (needs, truth_table) = CONDITIONS[condition as usize];
        if self.unknown & needs != 0 {
            return Err(Halt::Unknown);
        }
        Ok(truth_table >> (self.set & ALL) & 1 != 0)
    }
}

/// `flag` if `condition` holds.
#[inline(always)]
pub fn when(condition: bool, flag: u8) -> u8 {
    u8::from(condition) * flag
}

/// Our flags among iced's.
pub fn from_iced(bits: u32) -> u8 {
    let flags = NAMES.map(|(flag, _, iced)| when(bits & iced != 0, flag));
    flags.iter().sum()
}

/// For each [`ConditionCode`], the flags that it reads, and its value for each setting of all five.
const CONDITIONS: [(u8, u32); 17] = {
    // Bit n of each is that flag's value in setting n.
    let (carry, parity, zero): (u32, u32, u32) = (0xaaaa_aaaa, 0xcccc_cccc, 0xf0f0_f0f0);
    let (sign, overflow): (u32, u32) = (0xff00_ff00, 0xffff_0000);
    let less = sign ^ overflow;
    [
        (0, u32::MAX),
        (OVERFLOW, overflow),
        (OVERFLOW, !overflow),
        (CARRY, carry),
        (CARRY, !carry),
        (ZERO, zero),
        (ZERO, !zero),
        (CARRY | ZERO, carry | zero),
        (CARRY | ZERO, !(carry | zero)),
        (SIGN, sign),
        (SIGN, !sign),
        (PARITY, parity),
        (PARITY, !parity),
        (SIGN | OVERFLOW, less),
        (SIGN | OVERFLOW, !less),
        (SIGN | OVERFLOW | ZERO, less | zero),
        (SIGN | OVERFLOW | ZERO, !(less | zero)),
    ]
};
