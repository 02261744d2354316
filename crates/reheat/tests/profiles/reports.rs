//! What `show` and `diff` print in their own layout.

use serde_json::{Value, json};

use crate::Scratch;

fn json(scratch: &Scratch, line: &str) -> Value {
    serde_json::from_str(&scratch.run(line)).unwrap()
}

#[test]
fn show_lists_the_hottest_functions_demangled() {
    let scratch = Scratch::new();
    let expected = " Share  Samples  Entries  Function
 92.4%    9,000      100  main
  7.2%      700       60  parse(char const*)
and 1 more; --top 0 lists them all
";
    let shown = scratch.run("reheat show a --top 2");
    assert!(
        shown.starts_with("a: text format, line-based\n") && shown.ends_with(expected),
        "{shown}"
    );

    let by_function = json(&scratch, "reheat show contexts --json");
    assert_eq!(
        (&by_function["functions"], &by_function["contexts"]),
        (&json!(3), &json!(5))
    );
    assert_eq!(by_function["hottest"][2]["samples"], 705);
    assert_eq!(
        json(&scratch, "reheat show contexts --contexts --json")["hottest"][1]["name"],
        "main:1 @ f"
    );
}

#[test]
fn show_finds_a_function_by_symbol_or_by_part_of_its_name() {
    let scratch = Scratch::new();
    let expected = "parse(char const*): 700 samples, entered 60 times\n   60  +1\n  640  +2  calls lex (3)\n\n";
    assert_eq!(
        scratch.run("reheat show a --function _Z5parsePKc"),
        expected
    );
    assert_eq!(
        scratch.run("reheat show a --function 'parse(char'"),
        expected
    );
    assert_eq!(
        json(&scratch, "reheat show contexts --function g --json")[1]["context"],
        "main:1 @ f:2 @ g"
    );
    scratch.fails(
        "reheat show a --function square",
        1,
        &["inlined", "--function main"],
    );
    scratch.fails("reheat show a --function nothing", 1, &["nothing"]);
}

#[test]
fn folded_stacks_give_each_frame_its_own_samples() {
    let scratch = Scratch::new();
    let expected = "main 100\nmain;square(int) 4000\nmain;square(int);lex 1000\nmain;cube 3900\nparse(char const*) 700\nlex 43\n";
    assert_eq!(scratch.run("reheat show a --folded"), expected);
    assert!(
        scratch
            .run("reheat show contexts --folded")
            .contains("\nmain;f;g 3\n")
    );
}

#[test]
fn diff_says_what_moved_and_gates_on_similarity() {
    let scratch = Scratch::new();
    let diff = json(&scratch, "reheat diff a b --json");
    assert_eq!(
        (&diff["hotter"][0]["name"], &diff["colder"][0]["name"]),
        (&json!("lex"), &json!("main"))
    );
    assert_eq!(diff["colder"][1]["test_share"], Value::Null);
    let similarity = diff["similarity"].as_f64().unwrap() * 100.0;
    let gate = |least: f64| format!("reheat diff a b --min-similarity {least}");
    assert!(
        scratch
            .run(&gate(similarity - 0.01))
            .starts_with(&format!("Similarity: {similarity:.3}%"))
    );
    scratch.fails(&gate(similarity + 0.01), 3, &["below the required"]);
    scratch.fails(&gate(0.9), 2, &["percentage"]);
    scratch.run(
        "reheat merge --weighted-input=7,a -o longer; reheat diff a longer --min-similarity 100",
    );
    scratch.fails(
        "reheat diff a contexts",
        1,
        &["cannot compare a (", "contexts ("],
    );
}
