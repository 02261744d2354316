//! Which code runs often enough to be worth more bytes, once inlining has settled its counts.

use reheat_profile::Cutoff;

use crate::Options;
use crate::hotness::Hotness;

/// For each favour, the least count that earns it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Thresholds {
    /// A function starts on a cache line.
    pub alignment: u64,
    /// A call into a shared library goes straight through its address, without a stub.
    pub binding: u64,
    /// `memcpy` and `memmove` are not called for 16 bytes or fewer.
    pub small_copies: u64,
    /// Nor is `memcmp` for 4 to 16.
    pub small_comparisons: u64,
}

impl Thresholds {
    /// No code earns anything.
    pub const NEVER: Self = Self {
        alignment: u64::MAX,
        binding: u64::MAX,
        small_copies: u64::MAX,
        small_comparisons: u64::MAX,
    };

    /// For a module whose profile has these percentiles.
    pub fn new(cutoffs: &[Cutoff], options: &Options) -> Self {
        let hot = Hotness::new(cutoffs, &options.hotness).hot;
        let from = |is_wanted| if is_wanted { hot } else { u64::MAX };
        let wanted = &options.hot_code;
        Self {
            alignment: from(wanted.aligns),
            binding: from(wanted.binds_calls),
            small_copies: from(wanted.inlines_copies),
            small_comparisons: from(wanted.inlines_comparisons),
        }
    }
}
