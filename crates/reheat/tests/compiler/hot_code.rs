//! What hot code gets, and what cold functions lose.

#![cfg(target_arch = "x86_64")]

use crate::Project;

const HOT: [&str; 4] = ["copy", "move", "order", "equal"];

fn project() -> Project {
    let project = Project::with(&["bytes.c"]);
    let hot = HOT.map(|name| format!("{name}:9000:9000\n 0: 9000\n"));
    project.write("bytes.prof", hot.concat() + "seldom:1:1\n 0: 1\n");
    project
}

fn ir(project: &Project, options: &str, more: &str) -> String {
    let flags = project.flags(&format!("--profile bytes.prof {options}"));
    project.run(&format!(
        "clang-22 -O2 {flags} {more} -S -emit-llvm bytes.c -o -"
    ))
}

/// From its attributes to its closing brace.
fn definition<'a>(module: &'a str, name: &str) -> &'a str {
    let mut items = module.split("; Function Attrs:");
    let found = items.find(|it| {
        it.lines()
            .nth(1)
            .is_some_and(|it| it.contains(&format!("@{name}(")))
    });
    found.unwrap().split("\n}").next().unwrap()
}

fn has_shortcut(module: &str, name: &str) -> bool {
    definition(module, name).contains("load i32")
}

#[test]
fn small_copies_and_comparisons_give_what_the_library_gives() {
    let project = project();
    let flags = project.flags("--profile bytes.prof");
    for lto in ["", "-flto=thin", "-flto=full"] {
        project.run(&format!("clang-22 -O2 {flags} {lto} bytes.c -o app"));
        assert_eq!(project.run("./app"), "0 wrong\n");
        for name in HOT {
            let code = project.run(&format!("llvm-objdump-22 --disassemble-symbols={name} app"));
            assert!(code.contains("cmpq") && !code.contains("@plt"), "{code}");
        }
    }
}

#[test]
fn only_hot_calls_that_may_be_replaced_get_shortcuts() {
    let project = project();
    let module = ir(&project, "", "");
    assert!(HOT.iter().all(|name| has_shortcut(&module, name)));
    assert!(definition(&module, "copy").contains("align 64"));
    assert!(!has_shortcut(&module, "seldom"));
    for (options, more) in [
        ("--policy llvm", ""),
        ("", "-fno-builtin"),
        ("", "-fsanitize=thread"),
    ] {
        let module = ir(&project, options, more);
        assert!(!HOT.iter().any(|name| has_shortcut(&module, name)));
    }
}

#[test]
fn a_shared_library_keeps_its_lazy_binding() {
    let project = project();
    for (model, is_bound) in [("-fPIE", true), ("-fPIC", false)] {
        let module = ir(&project, "", model);
        assert_eq!(module.contains("nonlazybind"), is_bound);
        assert_eq!(module.contains("RtLibUseGOT"), is_bound);
    }
}

#[test]
fn a_function_that_never_ran_is_made_small() {
    let project = project();
    let is_small = |options, name| definition(&ir(&project, options, ""), name).contains("minsize");
    assert!(is_small("--profile-sample-accurate", "main"));
    assert!(!is_small("--profile-sample-accurate", "seldom"));
    assert!(!is_small("", "main"), "it may only be new");
}
