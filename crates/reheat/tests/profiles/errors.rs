//! Bad input names the file, the place and the fix, and spares the old output.

use crate::Scratch;

#[test]
fn a_failed_merge_explains_itself_and_keeps_the_old_output() {
    let scratch = Scratch::new();
    scratch.write("out", "old");
    scratch.write("typo", "main:10:1\n 1: 5\n 2: 1O\n");
    scratch.write("list", "a\n0,b\n");
    scratch.write("indexed", b"\xfflprofi\x81\x0d\0\0\0");
    scratch.run("reheat merge a | head -c 300 > cut; : > empty");
    scratch.run("grep -v '!' contexts > unprobed");
    let cases: [(&str, &[&str]); 13] = [
        ("a missing", &["missing", "No such file"]),
        (
            "a typo",
            &["typo:3", "3 |  2: 1O", "^^", "expected a count"],
        ),
        ("cut", &["cut", "at byte 300", "copy or generate it again"]),
        ("empty", &["empty", "reheat generate"]),
        ("indexed", &["indexed", "instrumentation profile"]),
        ("a contexts", &["a (line-based)", "contexts (probe-based"]),
        ("unprobed b", &["unprobed (", "b (", "layout=nest"]),
        ("-f list", &["list:2", "at least 1"]),
        ("a --function=nothing", &["no function passes"]),
        ("a --output-size-limit=10", &["10 bytes"]),
        (
            "contexts --binary",
            &["cannot hold calling contexts", "--extbinary"],
        ),
        ("vtables --gcc", &["cannot hold virtual tables"]),
        ("typo cut --failure-mode=all", &["no input could be read"]),
    ];
    for (flags, words) in cases {
        scratch.fails(&format!("reheat merge {flags} -o out"), 1, words);
        assert_eq!(scratch.read("out"), "old");
    }
    assert_eq!(scratch.run("ls -A | grep -c reheat || true"), "0\n");
}

#[test]
fn a_flag_that_we_lack_is_refused_by_name() {
    let scratch = Scratch::new();
    scratch.fails("reheat merge --instr a", 2, &["--instr"]);
    scratch.fails("reheat show --memop-sizes a", 2, &["--memop-sizes"]);
    scratch.fails("reheat overlap --cs a b", 2, &["--cs"]);
}

#[test]
fn warnings_name_what_was_skipped_or_dropped() {
    let scratch = Scratch::new();
    let merged = scratch.run("reheat merge b missing --failure-mode=all --text 2> log");
    assert_eq!(merged, scratch.read("b"));
    assert!(scratch.read("log").contains("missing"));

    scratch.run("sed 's/Checksum: 22/Checksum: 23/' contexts > newer; reheat merge contexts newer -o out 2> log");
    assert!(
        scratch
            .read("log")
            .contains("different versions of these functions:\n  f\n")
    );
}
