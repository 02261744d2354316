//! Every instruction that we interpret or skip, with random operands and states.
//!
//! The instructions come from decoding random bytes, so the test needs no list of them.

#![allow(unsafe_code, reason = "setting the vector registers of the child")]

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::Command;

use fastrand::Rng;
use iced_x86::{Code, Instruction, InstructionInfoFactory, Mnemonic, OpKind, Register};

use super::{Subject, difference};
use crate::x86::code::decoder;
use crate::x86::machine::{Machine, RCX, RDI, RSI, RSP};
use crate::x86::op::{Halt, Op};
use crate::x86::unknown::{self, Effects, HIGH_HALVES, LOW_HALVES};
use crate::x86::{Memory, Registers};

const SYSCALL: [u8; 2] = [0x0f, 0x05];
const CODE: u64 = 0x1000_0000;
const DATA: u64 = 0x2000_0000;
const DATA_SIZE: usize = 4096;
const CANDIDATES: usize = 6_000_000;
/// For each form that we interpret. `REHEAT_TEST_CASES` asks for more.
const CASES: usize = 24;

fn random_encoding(rng: &mut Rng) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(24);
    if rng.u8(..16) == 0 {
        bytes.push(rng.choice([0x64, 0x66, 0xf0]).unwrap());
    }
    match rng.u8(..10) {
        // Many VEX instructions are valid only if they name no second source.
        0..4 => bytes.extend([
            0xc4,
            rng.u8(..) & 0xe0 | rng.u8(1..4),
            rng.u8(..) | (rng.u8(..2) * 0x78),
        ]),
        4 => bytes.extend([0xc5, rng.u8(..) | (rng.u8(..2) * 0x78)]),
        _ => {
            bytes.extend(
                rng.choice([None, None, Some(0x66), Some(0x66), Some(0xf2), Some(0xf3)])
                    .unwrap(),
            );
            bytes.extend(rng.bool().then(|| rng.u8(0x40..0x50)));
            let escapes: [&[u8]; 6] = [&[], &[], &[0x0f], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]];
            bytes.extend(rng.choice(escapes).unwrap());
        }
    }
    bytes.extend([rng.u8(..), rng.u8(..) | (rng.u8(..2) * 0xc0)]);
    bytes.extend(interesting(rng).to_le_bytes());
    bytes.extend(rng.u64(..).to_le_bytes());
    bytes
}

/// A word whose lanes, of any width, are often at the edges of their ranges.
fn interesting(rng: &mut Rng) -> u64 {
    let floats = [
        0.0,
        -0.0,
        1.0,
        -2.5,
        0.5,
        3.5,
        2147483648.0,
        1e-40,
        1e-310,
        1e300,
        f64::INFINITY,
        f64::NAN,
    ];
    let mut float = || rng.choice(floats).unwrap_or_default() * [1.0, rng.f64()][rng.usize(..2)];
    let (double, singles) = (float(), [float() as f32, float() as f32].map(f32::to_bits));
    match rng.u8(..8) {
        0 => rng.u64(..70),
        1 => rng.i64(-70..0) as u64,
        2 => (1_u64 << rng.u32(..64)).wrapping_sub(rng.u64(..2)),
        3 => u64::from_le_bytes([(); 8].map(|()| rng.choice([0, 0, 1, 0x7f, 0x80, 0xff]).unwrap())),
        4 => double.to_bits(),
        5 => u64::from(singles[0]) << 32 | u64::from(singles[1]),
        _ => rng.u64(..),
    }
}

fn fill(rng: &mut Rng, bytes: &mut [u8], common: &[u64]) {
    for word in bytes.chunks_exact_mut(8) {
        word.copy_from_slice(&common[rng.usize(..common.len())].to_le_bytes());
    }
}

struct Bench {
    subject: Subject,
    memory_file: File,
    user: libc::user_regs_struct,
    xsave: Vec<u8>,
    rng: Rng,
}

impl Bench {
    fn new() -> Self {
        let subject = Subject::start(&mut Command::new("true"));
        let path = format!("/proc/{}/mem", subject.pid);
        let memory_file = File::options().read(true).write(true).open(path).unwrap();
        let user = subject.tracee.user_registers().unwrap();
        memory_file.write_all_at(&SYSCALL, user.rip).unwrap();
        for (rdi, protection) in [(CODE, libc::PROT_EXEC), (DATA, libc::PROT_WRITE)] {
            let mut mmap = user;
            (mmap.rax, mmap.rdi, mmap.rsi) = (libc::SYS_mmap as u64, rdi, DATA_SIZE as u64);
            mmap.rdx = (libc::PROT_READ | protection) as u64;
            mmap.r10 = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED) as u64;
            subject.tracee.set_user_registers(mmap).unwrap();
            subject.step(&decoder(&SYSCALL, user.rip).decode()).unwrap();
        }
        let mut bench = Self {
            subject,
            memory_file,
            user,
            xsave: vec![0; 1 << 14],
            rng: Rng::with_seed(2),
        };
        bench.transfer_xsave(libc::PTRACE_GETREGSET as _);
        bench
    }

    fn transfer_xsave(&mut self, request: u32) {
        let mut vector = libc::iovec {
            iov_base: self.xsave.as_mut_ptr().cast(),
            iov_len: self.xsave.len(),
        };
        // SAFETY: the kernel touches at most `iov_len` bytes of `xsave`.
        let result =
            unsafe { libc::ptrace(request as _, self.subject.pid, 0x202_usize, &raw mut vector) };
        assert_eq!(result, 0, "this test needs a CPU with XSAVE");
        self.xsave.truncate(vector.iov_len);
    }

    /// Gives the child a random state in which the instruction's operands are likely to be mapped.
    fn randomise(&mut self, instruction: &Instruction) {
        let rng = &mut self.rng;
        // Few distinct words make equal operands common.
        let common: Vec<_> = (0..rng.choice([2, 8, 64]).unwrap())
            .map(|_| interesting(rng))
            .collect();
        let mut data = [0; DATA_SIZE];
        fill(rng, &mut data, &common);
        self.memory_file.write_all_at(&data, DATA).unwrap();
        fill(rng, &mut self.xsave[160..416], &common);
        fill(rng, &mut self.xsave[576..832], &common);
        let mxcsr: u32 = if rng.u8(..16) == 0 { 0xffc0 } else { 0x1fa0 };
        self.xsave[24..28].copy_from_slice(&mxcsr.to_le_bytes());
        // The x87 unit as it starts, with no exception pending.
        self.xsave[..5].copy_from_slice(&[0x7f, 0x03, 0, 0, 0]);
        self.xsave[512] |= 0b111;

        let mut general = [(); 16].map(|()| common[rng.usize(..common.len())]);
        // Near the middle, where two of our chunks of memory meet.
        let mut pointer = || (DATA + 2000 + rng.u64(..96)) & rng.choice([!0, !31, !31]).unwrap();
        general[RSP] = pointer();
        if instruction.is_string_instruction() {
            (general[RSI], general[RDI], general[RCX]) =
                (pointer() - 200, pointer(), pointer() % 5);
        } else if instruction.mnemonic() == Mnemonic::Leave {
            general[crate::x86::machine::RBP] = pointer();
        }
        let fs_base = 64;
        let (base, index) = (instruction.memory_base(), instruction.memory_index());
        if base.is_gpr64() && base != index {
            general[base.number()] = 0;
            let operand = instruction
                .op_kinds()
                .position(|kind| kind == OpKind::Memory)
                .unwrap_or(0);
            let rest =
                instruction.virtual_address(operand as u32, 0, |register, _, _| match register {
                    Register::FS => Some(fs_base),
                    _ => Some(if register.is_gpr64() {
                        general[register.number()]
                    } else {
                        0
                    }),
                });
            general[base.number()] = pointer().wrapping_sub(rest.unwrap_or(0));
        }

        let mut user = self.user;
        [
            user.rax, user.rcx, user.rdx, user.rbx, user.rsp, user.rbp, user.rsi, user.rdi,
        ] = *general.first_chunk().unwrap();
        [
            user.r8, user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15,
        ] = *general.last_chunk().unwrap();
        (user.rip, user.fs_base, user.orig_rax) = (CODE, fs_base, u64::MAX);
        user.eflags = 0x202 | rng.u64(..) & 0x8d5 | u64::from(rng.u8(..16) == 0) << 10;
        self.subject.tracee.set_user_registers(user).unwrap();
        self.transfer_xsave(libc::PTRACE_SETREGSET as _);
    }

    /// Makes some of our copy of the state unknown, and wrong.
    fn obscure(&mut self, registers: &mut Registers, memory: &mut Memory) {
        let lost = self.rng.u64(..1 << 48) & self.rng.u64(..) & !(1 << RSP);
        for bit in (0..48).filter(|bit| lost >> bit & 1 != 0) {
            match bit {
                ..LOW_HALVES => registers.general[bit as usize] ^= !0,
                LOW_HALVES..HIGH_HALVES => registers.vectors[bit as usize % 16].0[..16].fill(0x5a),
                _ => registers.vectors[bit as usize % 16].0[16..].fill(0x5a),
            }
        }
        registers.unknown.registers = lost;
        registers.flags.unknown = self.rng.u8(..32) & self.rng.u8(..);
        registers.flags.set ^= registers.flags.unknown;
        let start = DATA + 1980 + self.rng.u64(..128);
        memory.write(start, &[0x5a; 12]).unwrap();
        registers.unknown.memory.push(start..start + 12);
    }

    /// Returns whether both we and the CPU carried it out, and we did so from known inputs.
    fn check(&mut self, bytes: &[u8], instruction: &Instruction) -> Result<bool, String> {
        self.memory_file.write_all_at(bytes, CODE).unwrap();
        self.randomise(instruction);
        let mut registers = self.subject.registers();
        let mut memory = Memory::new(self.subject.tracee);
        let is_obscured = self.rng.u8(..4) == 0;
        if is_obscured {
            self.obscure(&mut registers, &mut memory);
        }
        registers.rip = instruction.next_ip();
        let mut machine = Machine::new(registers, &mut memory, 1000);
        let effects = Effects::of(instruction, &mut InstructionInfoFactory::new());
        let outcome = unknown::execute(&mut machine, &Op::new(instruction, 0), &effects);
        let ours = machine.registers;
        let mut our_data = [0; DATA_SIZE];
        memory.read(DATA, &mut our_data).unwrap();
        if !matches!(outcome, Ok(()) | Err(Halt::Fault)) || instruction.mnemonic() == Mnemonic::Int3
        {
            return Ok(false);
        }

        // We do not foresee every fault, but one that we foresee must come.
        if self.subject.step(instruction).is_none() {
            return Ok(false);
        }
        outcome.map_err(|_| "it does not fault")?;
        difference(&ours, &self.subject.registers()).map_or(Ok(()), Err)?;
        let mut data = [0; DATA_SIZE];
        self.memory_file.read_exact_at(&mut data, DATA).unwrap();
        let is_known = |at: usize| {
            !ours
                .unknown
                .memory
                .iter()
                .any(|range| range.contains(&(DATA + at as u64)))
        };
        match (0..DATA_SIZE).find(|&at| data[at] != our_data[at] && is_known(at)) {
            Some(at) => Err(format!("byte {at} of memory differs")),
            None => Ok(!is_obscured && ours.unknown.is_empty()),
        }
    }
}

fn is_interpreted(instruction: &Instruction) -> bool {
    Op::new(instruction, 0).lower(instruction).is_some()
}

#[test]
fn every_instruction_does_what_the_cpu_does() {
    let cases = std::env::var("REHEAT_TEST_CASES").map_or(CASES, |cases| cases.parse().unwrap());
    let mut bench = Bench::new();
    let mut rng = Rng::with_seed(1);
    let mut forms = BTreeMap::<(Code, bool), Vec<_>>::new();
    let by_hand: [&[u8]; 2] = [&[0xf3, 0x0f, 0x1e, 0xfa], &[0xc5, 0xf8, 0x77]];
    let random = std::iter::repeat_with(|| random_encoding(&mut rng)).take(CANDIDATES);
    for bytes in random.chain(by_hand.map(Vec::from)) {
        let instruction = decoder(&bytes, CODE).decode();
        let has_memory = instruction.op_kinds().any(|kind| kind == OpKind::Memory);
        let examples = forms.entry((instruction.code(), has_memory)).or_default();
        if examples.len() < cases && !instruction.is_invalid() {
            examples.push((bytes[..instruction.len()].to_vec(), instruction));
        }
    }

    let mut failures = Vec::new();
    let mut confirmed = BTreeMap::<Mnemonic, usize>::new();
    for examples in forms.values() {
        let is_ours = examples
            .iter()
            .any(|(_, instruction)| is_interpreted(instruction));
        for (bytes, instruction) in
            examples
                .iter()
                .cycle()
                .take(if is_ours { cases } else { cases / 8 })
        {
            match bench.check(bytes, instruction) {
                Ok(agrees) if is_interpreted(instruction) => {
                    *confirmed.entry(instruction.mnemonic()).or_default() += usize::from(agrees);
                }
                Ok(_) => {}
                Err(what) => {
                    failures.push(format!("{:?} {bytes:02x?}: {what}", instruction.code()));
                    break;
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    println!(
        "{} mnemonics, {} cases",
        confirmed.len(),
        confirmed.values().sum::<usize>()
    );
    confirmed.retain(|_, cases| *cases == 0);
    let always_halt = [
        Mnemonic::Hlt,
        Mnemonic::Pause,
        Mnemonic::Syscall,
        Mnemonic::Ud2,
        Mnemonic::Int3,
    ];
    confirmed.retain(|mnemonic, _| !always_halt.contains(mnemonic));
    assert!(
        confirmed.is_empty(),
        "never confirmed by this CPU: {:?}",
        confirmed.keys()
    );
}
