//! The same command line gives the same result from both tools.

use crate::Scratch;

const PEER: &str = "llvm-profdata-22";

fn assert_same_output(scratch: &Scratch, lines: &[&str]) {
    for line in lines {
        let [ours, theirs] = ["reheat", PEER].map(|tool| scratch.run(&format!("{tool} {line}")));
        assert!(!ours.is_empty());
        assert_eq!(ours, theirs, "{line}");
    }
}

#[test]
fn merge_flags() {
    let scratch = Scratch::new();
    scratch.write("list", "# runs\na\n\n3,b\n");
    scratch.write("renames", "lex report\ncube _Z6squarei\n");
    scratch.write(
        "huge",
        "f:18446744073709551000:0\n 1: 18446744073709551000\n",
    );
    let flags = [
        "a b",
        "a --weighted-input=5,b",
        "-f list",
        "-f list --dump-input-file-list",
        "huge huge",
        "a b --function='^(main|lex)$' --no-function=ai",
        "contexts --function='f:2 @'",
        "a b -r renames",
        "a --split-layout",
        "a --profile-isfs --fs-discriminator-pass=Base",
        "a b --convert-sample-profile-layout=flat",
        "contexts contexts",
        "contexts --sample-trim-cold-context --profile-summary-cold-count=3",
        "contexts --sample-merge-cold-context --profile-summary-cold-count=10",
        "contexts --sample-merge-cold-context --sample-trim-cold-context --profile-summary-cutoff-cold=990000",
        "contexts --sample-merge-cold-context --profile-summary-cold-count=10 --sample-frame-depth-for-cold-context=2",
        "contexts --convert-sample-profile-layout=nest",
    ];
    let lines = flags.map(|flags| format!("merge --sample --text {flags}"));
    assert_same_output(&scratch, &lines.each_ref().map(String::as_str));
}

/// LLVM gives a top-level function the attributes of whichever context it meets first, or none.
#[test]
fn layouts_that_add_up_contexts() {
    let scratch = Scratch::new();
    scratch.run("sed -i /Attributes/d contexts");
    assert_same_output(
        &scratch,
        &[
            "merge --sample --text contexts --convert-sample-profile-layout=flat",
            "merge --sample --text contexts --convert-sample-profile-layout=nest --generate-merged-base-profiles",
        ],
    );
}

#[test]
fn show_and_overlap_flags() {
    assert_same_output(
        &Scratch::new(),
        &[
            "show --sample vtables",
            "show --sample contexts --detailed-summary --hot-func-list",
            "show --sample a --function=lex --topn=1",
            "show --sample a --function=missing",
            "show --sample a --show-format=json",
            "overlap --sample a b --similarity-cutoff=990000",
            "overlap --sample b a --value-cutoff=600",
            "overlap --sample contexts contexts --function='1 @ f'",
        ],
    );
}

#[test]
fn each_tool_reads_what_the_other_writes() {
    let scratch = Scratch::new();
    scratch.write("symbols", "main\nunused\n");
    let cases = [
        "a --binary",
        "a --compress-all-sections --gen-partial-profile --profile-isfs",
        "a --use-md5 --split-layout",
        "vtables --extbinary-write-vtable-type-prof",
        "contexts",
        "contexts --use-md5 --compress-all-sections",
        "contexts --convert-sample-profile-layout=nest",
    ];
    for flags in cases {
        let symbols = if flags.contains("--binary") {
            ""
        } else {
            "--show-prof-sym-list"
        };
        let show = |tool: &str, file: &str| {
            scratch.run(&format!(
                "{tool} show --sample --detailed-summary {symbols} {file}"
            ))
        };
        for (tool, file) in [("reheat", "ours"), (PEER, "theirs")] {
            scratch.run(&format!(
                "{tool} merge --sample {flags} --prof-sym-list=symbols -o {file}"
            ));
        }
        let expected = show(PEER, "theirs");
        assert_eq!(show(PEER, "ours"), expected, "{flags}");
        assert_eq!(show("reheat", "theirs"), expected, "{flags}");
    }
}

#[test]
fn sections_have_the_same_flags() {
    let scratch = Scratch::new();
    let flags = "contexts --use-md5 --compress-all-sections --gen-partial-profile --profile-isfs";
    let [ours, theirs] = ["reheat", PEER].map(|tool| {
        scratch.run(&format!("{tool} merge --sample {flags} -o out"));
        assert_same_output(&scratch, &["show --sample --show-sec-info-only out"]);
        scratch.run("reheat show --sections out | sed -n 's/ - .*Flags//p'")
    });
    assert_eq!(ours, theirs);
}
