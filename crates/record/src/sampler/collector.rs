//! Turning stopped threads into records.

use std::collections::VecDeque;
use std::fs::File;
use std::io;

use libc::user_regs_struct;
use nix::time::{ClockId, clock_gettime};
use reheat_trace::write::{Layout, Sample, Thread, Writer};
use rustc_hash::FxHashMap;

use super::image::Images;
use super::repair::SYSCALL_LENGTH;
use super::space::Space;
use super::threads::Stat;
use super::tracee::Tracee;
use super::unwind;
use crate::x86::{self, Burst, Code, Memory, Registers};
use crate::{End, Statistics};

/// The length of a burst: some 11,000 instructions. For the same overhead, fewer and longer bursts
/// give truer counts, and about this many still fit in one sample.
const BUDGET: u64 = 24_000;
/// Threads come and go. Past this many, their names are forgotten and written again.
const MAX_NAMES: usize = 4096;
/// See [`Process::probation`].
const PROBATION: u32 = 1000;
/// A process remembers at most this many unfinished bursts.
const MAX_UNFINISHED: usize = 256;

/// A burst cannot reach across a system call, so the code just after one would be counted too
/// seldom. The rest of such a burst is therefore taken when a later stop finds the same call done.
struct Unfinished {
    /// The instruction pointer and the stack pointer after the call.
    place: (u64, u64),
    budget: u64,
}

#[derive(Default)]
struct Process {
    /// See [`Stat::text`].
    text: [u64; 2],
    code: Code,
    /// For how many more bursts its code is checked during the stop, since it was seen to change.
    probation: u32,
    /// What the file says about it.
    written: Option<Space>,
    /// What we have learnt since.
    unwritten: Option<Space>,
    names: FxHashMap<u32, Vec<u8>>,
    /// Bursts that ended at a system call, oldest first.
    unfinished: VecDeque<Unfinished>,
}

impl Process {
    /// How far to look ahead from a stop, if at all.
    fn budget_at(&mut self, user: &user_regs_struct) -> Option<u64> {
        const USER_CODE_64: u64 = 0x33;
        const AFTER_FAULT: u64 = 1 << 16;
        // Time in the kernel says nothing about how often the code after it runs.
        if user.orig_rax as i64 >= 0 {
            let is_same = |burst: &Unfinished| burst.place == (user.rip, user.rsp);
            let index = self.unfinished.iter().position(is_same)?;
            return Some(self.unfinished.remove(index)?.budget);
        }
        (user.eflags & AFTER_FAULT == 0 && user.cs == USER_CODE_64).then_some(BUDGET)
    }

    fn space(&self) -> Option<&Space> {
        self.unwritten.as_ref().or(self.written.as_ref())
    }

    fn move_to(&mut self, new: Space) {
        let is_kept = |old: &Space| old.regions.iter().all(|it| new.regions.contains(it));
        if !self.space().is_none_or(is_kept) {
            // Or code that comes back would not count as new, nor make us look again.
            self.code = Code::default();
        }
        self.unwritten = Some(new);
    }
}

pub struct Collector<'a> {
    writer: Writer<&'a File>,
    call_stacks: bool,
    processes: FxHashMap<u32, Process>,
    images: Images,
    memory: Memory,
    burst: Burst,
    callers: Vec<u64>,
    pub statistics: Statistics,
}

impl<'a> Collector<'a> {
    pub fn new(file: &'a File, layout: Layout) -> io::Result<Self> {
        Ok(Self {
            writer: Writer::new(file, layout)?,
            call_stacks: layout.call_stacks,
            processes: FxHashMap::default(),
            images: Images::default(),
            memory: Memory::new(Tracee(0)),
            burst: Burst::default(),
            callers: Vec::new(),
            statistics: Statistics::default(),
        })
    }

    /// Does what can be done before a thread is stopped, and returns whether it may be.
    pub fn prepare(&mut self, thread: Thread, stat: &Stat) -> bool {
        let process = self.processes.entry(thread.pid).or_default();
        if process.text != stat.text || process.space().is_none() {
            let Ok(space) = Space::read(Tracee(thread.tid), &mut self.images) else {
                // We may not read it, and the attempt to stop it will say why.
                return true;
            };
            process.text = stat.text;
            process.move_to(space);
        }
        // LeakSanitizer traces the threads of its own process, and fails if we hold one just then.
        let is_sanitised = process.space().is_some_and(Space::has_leak_sanitizer);
        self.statistics.saw_leak_sanitizer |= is_sanitised;
        !is_sanitised
    }

    pub fn forget(&mut self, pid: u32) {
        self.processes.remove(&pid);
    }

    /// Looks ahead in a stopped thread. If that gives a burst, call [`Self::write`] once it runs.
    pub fn inspect(&mut self, thread: Thread, user: &user_regs_struct) -> Option<()> {
        let tracee = Tracee(thread.tid);
        let process = self.processes.get_mut(&thread.pid)?;
        let budget = process.budget_at(user)?;
        let mut registers = Registers::new(user, &tracee.vector_registers().ok()?);
        let (memory, burst) = (&mut self.memory, &mut self.burst);
        memory.reset(tracee);
        process.probation = process.probation.saturating_sub(1);
        process.code.is_trusted =
            process.probation == 0 && process.space().is_some_and(Space::has_no_generated_code);
        let end = x86::look_ahead(&mut registers, memory, &mut process.code, budget, burst);
        if end == End::SystemCall {
            if process.unfinished.len() == MAX_UNFINISHED {
                process.unfinished.pop_front();
            }
            process.unfinished.push_back(Unfinished {
                place: (registers.rip + SYSCALL_LENGTH, registers.stack_pointer()),
                budget: burst.unspent,
            });
        }
        self.statistics.ends[end as usize] += 1;
        self.statistics.instructions += burst.instructions;

        if !process
            .space()
            .is_some_and(|space| space.accounts_for(tracee, &burst.new_code))
        {
            process.move_to(Space::read(tracee, &mut self.images).ok()?);
        }
        let space = process.space()?;
        self.callers.clear();
        // Where a wild jump leads may be the program's data.
        if let Some(wild) = burst
            .branches
            .iter()
            .position(|branch| space.region(branch.to).is_none())
        {
            burst.branches.truncate(wild);
        } else if self.call_stacks {
            self.callers.extend(unwind::callers(
                space,
                &registers,
                burst.ends_at_entry,
                memory,
            ));
        }
        (!burst.branches.is_empty()).then_some(())
    }

    /// Writes the last burst, after what readers need to know to understand it.
    pub fn write(&mut self, thread: Thread, name: &[u8]) -> io::Result<()> {
        let (Some(process), Some(last)) = (
            self.processes.get_mut(&thread.pid),
            self.burst.branches.last(),
        ) else {
            return Ok(());
        };
        if !process.code.verify(&Tracee(thread.tid)) {
            process.probation = PROBATION;
            return Ok(());
        }
        if let Some(new) = process.unwritten.take() {
            let old = process
                .written
                .take()
                .filter(|old| old.program == new.program);
            if old.is_none() {
                let program = new
                    .program
                    .file_name()
                    .unwrap_or_default()
                    .as_encoded_bytes();
                self.writer
                    .exec(thread.pid, &program[..program.len().min(15)])?;
                process.names.clear();
            }
            let known = old.map(|old| old.regions).unwrap_or_default();
            for region in new.regions.iter().filter(|region| !known.contains(region)) {
                self.writer.mapping(&region.mapping(thread.pid))?;
            }
            process.written = Some(new);
        }
        if process
            .names
            .get(&thread.tid)
            .is_none_or(|known| known != name)
        {
            self.writer.name(thread, name)?;
            if process.names.len() == MAX_NAMES {
                process.names.clear();
            }
            process.names.insert(thread.tid, name.to_vec());
        }
        self.statistics.bursts += 1;
        self.statistics.branches += self.burst.branches.len() as u64;
        let time = std::time::Duration::from(clock_gettime(ClockId::CLOCK_MONOTONIC)?);
        self.writer.sample(&Sample {
            thread,
            time: time.as_nanos() as u64,
            address: last.to,
            callers: &self.callers,
            branches: &self.burst.branches,
        })
    }

    /// May wait for the disk.
    pub fn flush(&mut self, at_least: usize) -> io::Result<()> {
        self.writer.flush(at_least)
    }

    pub fn finish(self) -> io::Result<Statistics> {
        self.writer.finish()?;
        Ok(self.statistics)
    }
}
