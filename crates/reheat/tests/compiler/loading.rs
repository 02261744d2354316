//! Recorded profiles of every flavour, applied by our loader and by LLVM's.

use std::process::Command;

use reheat_corpus::{LUA, Workload, output};

use crate::{Project, quote};

/// LLVM's search for renamed functions counts some contexts twice.
const NO_RENAMES: &str = "--salvage-unused-profile=false";

/// How to build and generate each flavour, and what else the loader needs to hear.
const FLAVOURS: [(&str, &str, &str); 6] = [
    ("lines", "--ignore-stack-samples", ""),
    (
        "lines",
        "--ignore-stack-samples --use-md5",
        "--sample-profile-use-profi",
    ),
    (
        "lines",
        "--ignore-stack-samples",
        "--sample-profile-prioritized-inline",
    ),
    ("flow-sensitive", "--ignore-stack-samples", ""),
    (
        "probes",
        "--csspgo-preinliner=1 --gen-cs-nested-profile=1",
        NO_RENAMES,
    ),
    (
        "probes",
        "--csspgo-preinliner=0 --gen-cs-nested-profile=0",
        NO_RENAMES,
    ),
];

/// The calls and the weights in a module, whatever the names of its values and metadata.
fn decisions(module: &str) -> Vec<String> {
    let metadata = |id: &str| {
        module
            .lines()
            .find_map(|it| it.strip_prefix(id)?.strip_prefix(" = "))
    };
    let decision = |line: &str| {
        let weights = line
            .split_once("!prof ")
            .and_then(|(_, rest)| metadata(rest.split([',', ' ']).next()?));
        // LLVM writes this where we write nothing: both mean that the count is unknown.
        let weights = weights.filter(|it| !it.contains("count\", i64 -1"));
        let callee = line
            .split_once(" @")
            .and_then(|(_, rest)| Some(rest.split_once('(')?.0));
        (weights.is_some() || callee.is_some()).then(|| format!("{callee:?} {weights:?}"))
    };
    let sorted = |function: &str| {
        let mut decisions: Vec<String> = function
            .lines()
            .take_while(|&it| it != "}")
            .filter_map(decision)
            .collect();
        decisions.sort();
        decisions.join("\n")
    };
    module.split("\ndefine").skip(1).map(sorted).collect()
}

#[test]
fn every_flavour_gets_llvms_decisions_and_keeps_the_programs_output() {
    let project = Project::with(&["machine.cpp"]);
    project.run("clang++-22 -O2 machine.cpp -o plain");
    let expected = project.run("./plain 500");
    for (locations, generate, options) in FLAVOURS {
        project.train(
            "clang++-22 -O2 machine.cpp",
            locations,
            generate,
            "app.prof",
        );
        let clang = format!(
            "clang++-22 -O2 machine.cpp {}",
            project.flags("--profile app.prof")
        );
        let remarks = project.run(&format!("{clang} -Rpass=reheat -o fast"));
        assert!(
            remarks.contains("step has counts"),
            "{locations} {generate}\n{remarks}"
        );
        assert_eq!(project.run("./fast 500"), expected);

        let probes = if locations == "probes" {
            "pseudo-probe,"
        } else {
            ""
        };
        project.run(&format!(
            "{clang} -Xclang -disable-llvm-passes -emit-llvm -c -o raw.bc"
        ));
        project.run(&format!(
            "opt-22 '-passes=function(add-discriminators),{probes}function(simplifycfg,sroa,early-cse)' raw.bc -o in.bc"
        ));
        project.run(&format!(
            "reheat apply in.bc --profile app.prof --policy llvm {options} -o ours.ll"
        ));
        project.run(&format!(
            "opt-22 -passes=sample-profile -sample-profile-file=app.prof {options} in.bc -S -o theirs.ll"
        ));
        let [ours, theirs] = ["ours.ll", "theirs.ll"].map(|file| decisions(&project.read(file)));
        assert!(theirs.concat().contains("branch_weights"));
        assert_eq!(ours, theirs, "{locations} {generate} {options}");
    }
}

#[test]
fn lua_goes_through_the_loop_and_its_optimised_build_can_be_recorded_again() {
    let project = Project::with(&[]);
    let build = |options: &str| {
        LUA.build(&shlex::split(&project.flags(options)).unwrap())
            .unwrap()
    };
    let record = |lua: &std::path::Path| {
        let train: Command = LUA.command(lua, Workload::Train, 5).unwrap();
        let mut record = project.command("reheat record --overhead 30 -o lua.data --");
        output(record.arg(lua).args(train.get_args())).unwrap();
        let lua = quote(lua.to_str().unwrap());
        project.run(&format!(
            "reheat generate --binary {lua} --perfdata lua.data --output lua.prof --format text --ignore-stack-samples"
        ));
    };
    let result = |lua| output(&mut LUA.command(lua, Workload::Test, 1).unwrap()).unwrap();

    let plain = build("");
    record(&plain);
    let fast = build("--profile lua.prof");
    assert_eq!(result(&fast), result(&plain));
    assert!(project.has_symbol(&quote(fast.to_str().unwrap()), "luaV_execute.cold"));

    record(&fast);
    let profile = project.read("lua.prof");
    assert!(profile.contains("luaV_execute:") && !profile.contains(".cold"));
}

#[test]
fn apply_leaves_its_output_alone_when_it_fails() {
    let project = Project::with(&["caller.prof"]);
    project.write("in.ll", "this is not IR");
    project.write("out.ll", "precious");
    assert!(
        project
            .refuse("reheat apply in.ll --profile caller.prof -o out.ll")
            .contains("in.ll:1")
    );
    assert_eq!(project.read("out.ll"), "precious");
}
