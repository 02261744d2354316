//! Where bursts end, in code that is given as bytes.

use crate::End;
use crate::x86::machine::RSP;
use crate::x86::{Burst, Code, Memory, Registers, Source, look_ahead};

const START: u64 = 0x1000;
const STACK: u64 = 0x8000;
const SYSCALL: &[u8] = &[0x0f, 0x05];
const RDTSC: &[u8] = &[0x0f, 0x31];
/// `test eax, eax; jz .+3; nop`
const BRANCH_ON_EAX: &[u8] = &[0x85, 0xc0, 0x74, 0x01, 0x90];

/// Zeros, but for some code.
struct Flat(Vec<u8>);

impl Source for Flat {
    fn read(&self, address: u64, buffer: &mut [u8]) -> bool {
        for (byte, at) in buffer.iter_mut().zip(address..) {
            *byte = *self.0.get(at.wrapping_sub(START) as usize).unwrap_or(&0);
        }
        address >= START && !self.0.is_empty()
    }
}

/// How the burst ends, and how many branches it takes.
fn run_with(code: &mut Code, pieces: &[&[u8]]) -> (End, usize) {
    let mut registers = Registers {
        rip: START,
        ..Registers::default()
    };
    registers.general[RSP] = STACK;
    let (mut memory, mut burst) = (Memory::new(Flat(pieces.concat())), Burst::default());
    let end = look_ahead(&mut registers, &mut memory, code, 1000, &mut burst);
    (end, burst.branches.len())
}

fn run(pieces: &[&[u8]]) -> (End, usize) {
    run_with(&mut Code::default(), pieces)
}

#[test]
fn an_unknown_ends_the_burst_only_when_something_depends_on_it() {
    let (push_rax, pop_rax, clear_eax): (&[u8], &[u8], &[u8]) = (&[0x50], &[0x58], &[0x31, 0xc0]);
    assert_eq!(run(&[RDTSC, BRANCH_ON_EAX, SYSCALL]), (End::Unknown, 0));
    assert_eq!(
        run(&[RDTSC, push_rax, clear_eax, BRANCH_ON_EAX, SYSCALL]),
        (End::SystemCall, 1)
    );
    assert_eq!(
        run(&[RDTSC, push_rax, clear_eax, pop_rax, BRANCH_ON_EAX]),
        (End::Unknown, 0)
    );
    let store_at_rax = &[0x88, 0x08];
    assert_eq!(run(&[RDTSC, store_at_rax, SYSCALL]), (End::Unknown, 0));
}

#[test]
fn avx_512_gives_unknowns() {
    // vmovdqu64 [rsp], zmm16; then mov eax, [rsp + 60] or [rsp + 64]
    let store = &[0x62, 0xe1, 0xfe, 0x48, 0x7f, 0x04, 0x24];
    let load = |offset| [0x8b, 0x44, 0x24, offset];
    assert_eq!(
        run(&[store, &load(60), BRANCH_ON_EAX, SYSCALL]),
        (End::Unknown, 0)
    );
    assert_eq!(
        run(&[store, &load(64), BRANCH_ON_EAX, SYSCALL]),
        (End::SystemCall, 1)
    );
    let kmovd_eax_k0 = &[0xc5, 0xfb, 0x93, 0xc0];
    assert_eq!(
        run(&[kmovd_eax_k0, BRANCH_ON_EAX, SYSCALL]),
        (End::Unknown, 0)
    );
}

#[test]
fn spin_waits_end_but_loops_that_count_do_not() {
    assert_eq!(run(&[&[0xf3, 0x90, 0xeb, 0xfc]]), (End::SpinWait, 0));
    // cmp dword [rsp], 0; jz .-4
    assert_eq!(
        run(&[&[0x83, 0x3c, 0x24, 0x00, 0x74, 0xfa]]),
        (End::SpinWait, 1)
    );
    // inc dword [rsp]; xor eax, eax; jz .-5
    assert_eq!(
        run(&[&[0xff, 0x04, 0x24, 0x31, 0xc0, 0x74, 0xf9]]).0,
        End::Length
    );
}

#[test]
fn changed_code_is_not_served_from_the_cache() {
    let code = &mut Code::default();
    let set_eax = |value| [0xb8, value, 0, 0, 0];
    for (value, branches) in [(0, 1), (1, 0), (0, 1)] {
        assert_eq!(
            run_with(code, &[&set_eax(value), BRANCH_ON_EAX, SYSCALL]),
            (End::SystemCall, branches)
        );
    }
    assert_eq!(run_with(code, &[]), (End::Fault, 0));
    // mov byte [rip + 1], 1
    let patch_next = &[0xc6, 0x05, 1, 0, 0, 0, 1];
    assert_eq!(
        run(&[patch_next, &set_eax(0), BRANCH_ON_EAX, SYSCALL]),
        (End::Fault, 0)
    );
}

#[test]
fn a_burst_on_trust_fails_verification_if_its_code_has_changed() {
    let program = |value| {
        [
            BRANCH_ON_EAX,
            &[0xb8, value, 0, 0, 0],
            BRANCH_ON_EAX,
            SYSCALL,
        ]
        .concat()
    };
    let code = &mut Code::default();
    for (value, is_good) in [(0, true), (0, true), (1, false)] {
        run_with(code, &[&program(value)]);
        assert_eq!(code.verify(&Flat(program(value))), is_good);
        code.is_trusted = true;
    }
}
