//! The overlap of recorded block counts with those that valgrind's callgrind counts exactly.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use object::{Object, ObjectSegment};
use reheat_corpus::{Key, Program, output};
use reheat_trace::{Reader, Sample};

use super::{Recorder, build, training_run};
use crate::table::Table;
use crate::tools;

/// Callgrind is sixty times slower, so it counts one short run, and we record many such.
const SCALE: u32 = 4;
const CPU_SECONDS: f64 = 10.0;
const LONGEST_INSTRUCTION: u64 = 15;

/// The first address and the count of each run of instructions that ran equally often.
type Blocks = Vec<(u64, f64)>;

pub fn exact_counts(program: &Program) -> Result<Blocks> {
    let executable = build(program, false)?;
    let workload = training_run(program, &executable, SCALE)?;
    let input = program.input(reheat_corpus::Workload::Train)?;
    let key = Key::new(format!("{}-callgrind", program.name)).text(SCALE.to_string());
    let directory = key
        .content(&executable)?
        .content(&input)?
        .directory(|directory| {
            let mut valgrind = Command::new("valgrind");
            valgrind
                .current_dir(directory)
                .args([
                    "--tool=callgrind",
                    "--callgrind-out-file=counts",
                    "--skip-plt=no",
                ])
                .args(["--dump-instr=yes", "--dump-line=no"])
                .args(["--compress-pos=no", "--compress-strings=no"]);
            output(valgrind.args(tools::words(&workload))).map(drop)
        })?;

    let mut blocks = Blocks::new();
    let mut previous = (0, 0);
    for (address, count) in instruction_counts(&directory.join("counts"), program.name)? {
        if count != previous.1 || address > previous.0 + LONGEST_INSTRUCTION {
            blocks.push((address, count as f64));
        }
        previous = (address, count);
    }
    Ok(blocks)
}

/// Reads the counts of one executable from a callgrind file.
fn instruction_counts(path: &Path, name: &str) -> Result<BTreeMap<u64, u64>> {
    let text = fs::read_to_string(path)?;
    let mut counts = BTreeMap::new();
    let mut is_ours = false;
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        if let Some(object) = line.strip_prefix("ob=") {
            is_ours = Path::new(object).ends_with(name);
        } else if line.starts_with("calls=") {
            // The cost of the callee.
            lines.next();
        } else if is_ours && let Some(cost) = line.strip_prefix("0x") {
            let (address, count) = cost.split_once(' ').context("a line has no count")?;
            *counts.entry(u64::from_str_radix(address, 16)?).or_default() +=
                count.parse::<u64>()?;
        }
    }
    Ok(counts)
}

/// How often the recording passes through each of `blocks`.
fn recorded_counts(recording: &Path, executable: &Path, blocks: &Blocks) -> Result<Vec<f64>> {
    let bytes = fs::read(executable)?;
    let file = object::File::parse(&*bytes)?;
    let link_address = |sample: &Sample, address| {
        let mapping = sample.space.find(address)?;
        Path::new(&mapping.module.path)
            .ends_with(executable.file_name()?)
            .then_some(())?;
        file.segments().find_map(|segment| {
            let (start, size) = segment.file_range();
            let offset = mapping.offset_of(address).checked_sub(start)?;
            (offset < size).then(|| segment.address() + offset)
        })
    };
    let mut counts = vec![0.0; blocks.len()];
    let mut reader = Reader::perf_data(File::open(recording)?, None)?;
    while let Some(batch) = reader.next_batch()? {
        batch.decode(|sample| {
            for pair in sample.branches.windows(2) {
                if let [Some(first), Some(last)] =
                    [pair[1].to, pair[0].from].map(|address| link_address(&sample, address))
                {
                    let [start, end] = [first, last + 1]
                        .map(|limit| blocks.partition_point(|block| block.0 < limit));
                    counts[start..end]
                        .iter_mut()
                        .for_each(|count| *count += 1.0);
                }
            }
        })?;
    }
    Ok(counts)
}

pub fn overlap(recorder: &Recorder, programs: &[&Program]) -> Result<Table> {
    let mut table = Table::new(["Recording", "CPU seconds", "Bursts", "Overlap"]);
    for program in programs {
        let blocks = exact_counts(program)?;
        let executable = build(program, false)?;
        let workload = training_run(program, &executable, SCALE)?;
        let once = recorder.record(30, &workload)?.cpu_seconds;
        for (overhead, seconds) in [(1, CPU_SECONDS), (30, CPU_SECONDS / 5.0)] {
            let script = format!(
                r#"for _ in $(seq {}); do "$@"; done"#,
                (seconds / once).ceil()
            );
            let mut repeated = Command::new("sh");
            repeated
                .args(["-c", &script, "sh"])
                .args(tools::words(&workload));
            let figures = recorder.record(overhead, &repeated)?;

            let recorded = recorded_counts(&recorder.file(), &executable, &blocks)?;
            let recorded_total: f64 = recorded.iter().sum();
            let exact_total: f64 = blocks.iter().map(|block| block.1).sum();
            let shared = |(count, block): (&f64, &(u64, f64))| {
                (count / recorded_total).min(block.1 / exact_total)
            };
            let overlap: f64 = recorded.iter().zip(&blocks).map(shared).sum();
            table.row([
                format!("{}, --overhead {overhead}", program.name),
                format!("{:.1}", figures.cpu_seconds),
                figures.bursts.to_string(),
                format!("{:.1}%", 100.0 * overlap),
            ]);
        }
    }
    Ok(table)
}
