//! Its iterator adapters are inlined by rustc, before LLVM places any probe.

#[inline(never)]
fn busy(limit: u64) -> u64 {
    (0..limit).map(std::hint::black_box).filter(|n| n % 3 == 0).fold(0, u64::wrapping_add)
}

fn main() {
    for _ in 0..2_000 {
        std::hint::black_box(busy(std::hint::black_box(1_000)));
    }
}
