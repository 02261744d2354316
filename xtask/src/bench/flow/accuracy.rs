//! The error of the branch probabilities that each method writes, against exact counts.
//!
//! The loader inlines the same calls whichever method follows. Its output is instrumented and run
//! on the training input, so every branch gets exact counts in the context it was annotated in.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use regex::Regex;
use reheat_corpus::{Program, Workload, output};

use crate::bench::programs::row::Row;
use crate::compare::loader::modules::{KINDS, builder};
use crate::table::Table;
use crate::tools;

/// The first two give the same weights as LLVM's.
const METHODS: [&str; 3] = ["propagate", "min-cost-flow", "estimate"];
/// The build that is recorded, and the policy that gives it.
const BUILDS: [(&str, &str); 2] = [("blocks kept", "tuned"), ("ordinary", "llvm")];
const SCALE: u32 = 20;

pub fn table(programs: &[&Program]) -> Result<Table> {
    let reheat = tools::reheat()?;
    let header = ["program", "recorded build"].into_iter().chain(METHODS);
    let mut table = Table::new(header.chain(["estimate / LLVM's better"]));
    for program in programs {
        let modules = KINDS[0].modules(program)?;
        for (name, policy) in BUILDS {
            let row = Row::from_text(&format!("row --train-flags='--policy {policy}'"))?;
            let profile = builder(&reheat, program).profile(&row)?;
            let scratch = tempfile::tempdir()?;
            let tool = |program: &str| {
                let mut command = Command::new(program);
                command.current_dir(&scratch);
                command
            };
            output(tool("llvm-link-22").args(&modules).args(["-o", "whole.bc"]))?;
            let mut annotated = Vec::new();
            for method in METHODS {
                let mut apply = Command::new(&reheat);
                let inference = format!("--inference={method}");
                apply.args(["apply", "-o", "-", inference.as_str(), "--profile"]);
                annotated.push(output(
                    apply.arg(&profile).arg(scratch.path().join("whole.bc")),
                )?);
            }
            let exact = count_exactly(program, &annotated[0], scratch.path(), tool)?;
            let exact = branches(&exact)?;
            let errors = annotated.iter().map(|ir| error(&branches(ir)?, &exact));
            let errors = errors.collect::<Result<Vec<f64>>>()?;
            let percentages = errors.iter().map(|error| format!("{:.2}%", error * 100.0));
            let ratio = format!("{:.2}", errors[2] / errors[0].min(errors[1]));
            let labels = [program.name, name].map(String::from);
            table.row(labels.into_iter().chain(percentages).chain([ratio]));
        }
    }
    Ok(table)
}

/// The module `ir` with the weights of a real run in place of its own.
fn count_exactly(
    program: &Program,
    ir: &str,
    scratch: &Path,
    tool: impl Fn(&str) -> Command,
) -> Result<String> {
    let bare = Regex::new(r",? !prof !\d+")?.replace_all(ir, "");
    fs::write(scratch.join("bare.ll"), bare.as_bytes())?;
    for step in [
        "opt-22 -strip-debug bare.ll -o bare.bc",
        "opt-22 -passes=pgo-instr-gen,instrprof bare.bc -o counting.bc",
        "clang-22 -c counting.bc",
        "clang++-22 -fprofile-generate -fuse-ld=lld counting.o -o counting",
    ] {
        let (name, arguments) = step.split_once(' ').expect("a step has arguments");
        output(tool(name).args(arguments.split(' ')))?;
    }
    let mut run = program.command(&scratch.join("counting"), Workload::Train, SCALE)?;
    output(run.env("LLVM_PROFILE_FILE", scratch.join("raw")))?;
    output(tool("llvm-profdata-22").args(["merge", "raw", "-o", "counts"]))?;
    let options = ["-passes=pgo-instr-use", "-pgo-test-profile-file=counts"];
    output(tool("opt-22").args(options).args(["-S", "bare.bc"]))
}

struct Branch<'a> {
    targets: Vec<&'a str>,
    /// All zero if it has none.
    weights: Vec<f64>,
    /// Whether its weights come from `__builtin_expect`, which no loader replaces.
    is_from_source: bool,
}

/// The branches of a module, in order. Instrumentation splits edges, but adds no branch.
fn branches(ir: &str) -> Result<Vec<Branch<'_>>> {
    let nodes: HashMap<&str, &str> = ir.lines().filter_map(|l| l.split_once(" = !{")).collect();
    let terminator = Regex::new(r"(?m)^  (br i1 |indirectbr |switch [^\]]*\]).*")?;
    let (label, attachment) = (
        Regex::new(r"label (%[^,\]\s]+)")?,
        Regex::new(r"!prof (!\d+)")?,
    );
    let branch = |text| {
        let node = attachment
            .captures(text)
            .map_or("", |found| nodes[&found[1]]);
        let labels = label.captures_iter(text);
        let targets: Vec<&str> = labels.map(|found| found.extract::<1>().1[0]).collect();
        let values = node.trim_end_matches('}').split(", ");
        let values = values.filter_map(|value| value.strip_prefix("i32 ")?.parse::<i32>().ok());
        let mut weights: Vec<f64> = values.map(|value| value.cast_unsigned().into()).collect();
        weights.resize(targets.len(), 0.0);
        Branch {
            targets,
            weights,
            is_from_source: node.contains("\"expected\""),
        }
    };
    Ok(terminator
        .find_iter(ir)
        .map(|it| branch(it.as_str()))
        .collect())
}

/// The share of executed branches that the written probabilities send the wrong way: the total
/// variation distance of each branch, weighted by how often it ran.
fn error(written: &[Branch], exact: &[Branch]) -> Result<f64> {
    let shape = |branch: &Branch| branch.targets.len();
    let is_same_code = written.iter().map(shape).eq(exact.iter().map(shape));
    ensure!(is_same_code, "the methods did not annotate the same code");
    let (mut wrong, mut all) = (0.0, 0.0);
    for (written, exact) in written.iter().zip(exact).filter(|(w, _)| !w.is_from_source) {
        let [total, runs] = [written, exact].map(|it| it.weights.iter().sum::<f64>());
        let mut excess = BTreeMap::<&str, f64>::new();
        let weights = written.weights.iter().zip(&exact.weights);
        for (target, (weight, taken)) in written.targets.iter().zip(weights) {
            let even = 1.0 / written.targets.len() as f64;
            let probability = if total > 0.0 { weight / total } else { even };
            *excess.entry(target).or_default() += probability * runs - taken;
        }
        wrong += excess.values().map(|it| it.abs()).sum::<f64>() / 2.0;
        all += runs;
    }
    ensure!(all > 0.0, "the instrumented program counted nothing");
    Ok(wrong / all)
}
