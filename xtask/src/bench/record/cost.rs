//! The slowdown of batch programs, and why their bursts end.

use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use reheat_corpus::{Program, output};
use reheat_measure::{Metric, Run, interleave_with};

use super::{Figures, Recorder, build, training_run};
use crate::table::Table;

/// The overheads to time, after two runs without the recorder. One percent is below the noise of
/// most machines, so ten times the rate shows whether the time stopped is all that is lost.
pub const OVERHEADS: [Option<u32>; 4] = [None, None, Some(1), Some(10)];

pub fn label(overhead: Option<u32>) -> String {
    overhead.map_or("control".into(), |percent| format!("--overhead {percent}"))
}

pub fn slowdown(recorder: &Recorder, programs: &[&Program], rounds: usize) -> Result<Table> {
    let mut table = Table::new(["Run", "Time"].into_iter().chain(Figures::HEADER));
    for program in programs {
        let mut workload = training_run(program, &build(program, false)?, 20)?;
        let mut figures = OVERHEADS.map(|_| Vec::new());
        let series = interleave_with(OVERHEADS.len(), rounds, |index| {
            timed(
                recorder,
                OVERHEADS[index],
                &mut workload,
                &mut figures[index],
            )
        })?;
        for (index, overhead) in OVERHEADS.into_iter().enumerate().skip(1) {
            let name = format!("{}, {}", program.name, label(overhead));
            let ratio = series[index].ratio_to(&series[0], Metric::Wall).to_string();
            let cells = overhead.map(|_| Figures::cells(&figures[index]));
            table.row([name, ratio].into_iter().chain(cells.into_iter().flatten()));
        }
    }
    Ok(table)
}

/// The time includes the recorder's start and its last write.
fn timed(
    recorder: &Recorder,
    overhead: Option<u32>,
    workload: &mut Command,
    figures: &mut Vec<Figures>,
) -> Result<Run> {
    let start = Instant::now();
    match overhead {
        Some(overhead) => figures.push(recorder.record(overhead, workload)?),
        None => drop(output(workload)?),
    }
    Ok(Run {
        wall: start.elapsed().as_secs_f64(),
        cpu: 0.0,
        peak_memory: 0,
    })
}

pub fn ends(recorder: &Recorder, programs: &[&Program]) -> Result<Table> {
    const ENDS: [&str; 5] = ["length", "system_call", "spin_wait", "unknown", "fault"];
    let mut table = Table::new(["Build", "bursts"].into_iter().chain(ENDS));
    for program in programs {
        for (for_v3, level) in [(false, "x86-64"), (true, "x86-64-v3")] {
            let workload = training_run(program, &build(program, for_v3)?, 20)?;
            let ends = recorder.record(50, &workload)?.ends;
            let total: f64 = ends.values().sum();
            let shares = ENDS.map(|end| format!("{:.2}%", 100.0 * ends[end] / total));
            table.row(
                [format!("{}, {level}", program.name), total.to_string()]
                    .into_iter()
                    .chain(shares),
            );
        }
    }
    Ok(table)
}
