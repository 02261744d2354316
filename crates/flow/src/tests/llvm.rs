//! Random graphs, written as IR and a profile, get the same counts from `opt-22` as from us.

use std::collections::HashMap;
use std::fmt::Write;
use std::process::Command;

use super::random_graph;
use crate::{Costs, Counts, Graph, MAX_SWEEPS, infer, propagate};

const HEAD_SAMPLES: u64 = 17;

/// The entry count, then each weight attached to a call or a terminator, in order.
type Annotations = Vec<Vec<u64>>;

/// Block `b` of each function is a call on line `b + 1` of it.
fn module(graphs: &[Graph]) -> Result<(String, String), std::fmt::Error> {
    let (mut ir, mut profile) = (String::new(), String::new());
    ir += r#"declare void @work()
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!2}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
        !1 = !DIFile(filename: "a.c", directory: "")
        !2 = !{i32 2, !"Debug Info Version", i32 3}
        !3 = !DISubroutineType(types: !{})
    "#;
    for (id, graph) in (4..).zip(graphs) {
        writeln!(profile, "f{id}:1000:{HEAD_SAMPLES}")?;
        writeln!(
            ir,
            "!{id} = distinct !DISubprogram(name: \"f{id}\", line: 1, type: !3,"
        )?;
        writeln!(ir, "  file: !1, spFlags: DISPFlagDefinition, unit: !0)")?;
        writeln!(
            ir,
            "define void @f{id}(i32 %x) \"use-sample-profile\" !dbg !{id} {{"
        )?;
        for block in graph.blocks() {
            if let Some(weight) = graph.weight(block) {
                writeln!(profile, " {}: {weight}", block + 1)?;
            }
            let place = format!("!DILocation(line: {}, scope: !{id})", block + 2);
            writeln!(ir, "b{block}:\n  call void @work(), !dbg {place}")?;
            let mut edges = graph.blocks().flat_map(|from| graph.successors(from));
            match graph.successors(block) {
                [] if edges.any(|e| e.block == block && e.unlikely) => ir += "  unreachable\n",
                [] => ir += "  ret void\n",
                [default, cases @ ..] => {
                    write!(ir, "  switch i32 %x, label %b{} [", default.block)?;
                    for (value, case) in cases.iter().enumerate() {
                        write!(ir, " i32 {value}, label %b{}", case.block)?;
                    }
                    ir += "]\n";
                }
            }
        }
        ir += "}\n";
    }
    Ok((ir, profile))
}

fn annotated_by_llvm(graphs: &[Graph], option: &str) -> Vec<Annotations> {
    let (ir, profile) = module(graphs).unwrap();
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("a.ll"), ir).unwrap();
    std::fs::write(directory.path().join("a.prof"), profile).unwrap();
    let output = Command::new("opt-22")
        .current_dir(&directory)
        .args([
            "-S",
            "-passes=sample-profile",
            "-sample-profile-file=a.prof",
            option,
            "a.ll",
        ])
        .output()
        .expect("opt-22 is installed");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let text = String::from_utf8(output.stdout).unwrap();

    let nodes: HashMap<_, _> = text.lines().filter_map(|l| l.split_once(" = !{")).collect();
    let numbers = |line: &str| {
        let node = line.split_once("!prof ")?.1.split(' ').next()?;
        let values = nodes[node].trim_end_matches('}').split(", ").skip(1);
        values.map(|value| value[4..].parse().ok()).collect()
    };
    let functions = text.split("\ndefine ").skip(1);
    functions
        .map(|f| f.lines().filter_map(numbers).collect())
        .collect()
}

fn annotations(graph: &Graph, counts: &Counts) -> Annotations {
    let mut all = vec![vec![counts.entry().unwrap_or(HEAD_SAMPLES + 1)]];
    for block in graph.blocks() {
        all.extend((counts.block(block) > 0).then(|| vec![counts.block(block)]));
        if graph.successors(block).len() > 1 {
            all.extend((counts.branch_weights(block)).map(|w| w.map(u64::from).collect()));
        }
    }
    all
}

fn compare(option: &str, ours: impl Fn(&Graph) -> Counts) {
    let graphs = (0..1500).map(|seed| random_graph(seed, if seed % 50 == 0 { 200 } else { 25 }));
    // LLVM leaves a function alone if no block has a weight.
    let is_sampled = |graph: &Graph| graph.blocks().any(|block| graph.weight(block).is_some());
    let graphs: Vec<Graph> = graphs.filter(is_sampled).collect();
    let theirs = annotated_by_llvm(&graphs, option);
    assert_eq!(theirs.len(), graphs.len());
    let mut bad = 0;
    for (graph, theirs) in graphs.iter().zip(theirs) {
        if annotations(graph, &ours(graph)) != theirs {
            bad += 1;
            if graph.blocks().len() < 9 {
                eprintln!(
                    "{option} {graph:?}\n{:?}\n{theirs:?}",
                    annotations(graph, &ours(graph))
                );
            }
        }
    }
    assert_eq!(bad, 0);
}

#[test]
fn propagation_equals_llvms() {
    let ours = |graph: &Graph| propagate(graph, HEAD_SAMPLES, MAX_SWEEPS);
    compare("-sample-profile-use-profi=false", ours);
}

#[test]
fn propagation_cut_short_equals_llvms() {
    let ours = |graph: &Graph| propagate(graph, HEAD_SAMPLES, 4);
    compare("-sample-profile-max-propagate-iterations=4", ours);
}

#[test]
fn inference_equals_llvms() {
    compare("-sample-profile-use-profi", |g| infer(g, &Costs::LLVM));
}
