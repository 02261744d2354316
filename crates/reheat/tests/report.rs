//! `reheat report` and `reheat explain`, on binaries from clang and logs from the plugin.

use std::fs;
use std::process::{Command, Output};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

/// Line 5 comes from another file, where it is line 8: in this one, that is a comment.
const SOURCE: &str = r#"volatile unsigned sink;
static inline unsigned mix(unsigned x) { return x * 31 + sink; }
__attribute__((noinline)) void spin(unsigned n) {
  for (unsigned i = 0; i < n; i++) {
#include "body.inc"
    if (i % 4 == 0)
      sink = mix(i);
    /* </script> */
  }
}
int main(int argc, char **argv) { spin(100000000u * argc); }
"#;
const BODY: &str = "\n\n\n\n\n\n\nsink = i;\n";
const PROFILE: &str = "spin:900:1\n 1: 400\n 3: 400\n 4: mix:100\n  0: 100\n 5: 400\n";

struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        for (file, text) in [
            ("a.c", SOURCE),
            ("body.inc", BODY),
            ("reheat.prof", PROFILE),
        ] {
            project.write(file, text);
        }
        project
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.0.path().join(file), text).unwrap();
    }

    /// Makes a file newer than all others.
    fn touch(&self, file: &str) {
        let file = fs::File::open(self.0.path().join(file)).unwrap();
        let later = SystemTime::now() + Duration::from_secs(60);
        file.set_modified(later).unwrap();
    }

    fn attempt(&self, line: &str) -> Output {
        let script = format!("reheat() {{ \"$0\" \"$@\"; }}; {line}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_reheat")]);
        shell.env("REHEAT_CACHE", self.0.path().join("cache"));
        shell.current_dir(&self.0).output().unwrap()
    }

    fn run(&self, line: &str) -> String {
        let output = self.attempt(line);
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{line}\n{complaint}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn refuse(&self, line: &str) -> String {
        let output = self.attempt(line);
        assert_eq!(output.status.code(), Some(1), "{line}");
        String::from_utf8(output.stderr).unwrap()
    }

    fn explain(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("reheat explain --json {arguments}"))).unwrap()
    }
}

/// The lines of an account that have samples, with their counts.
fn shaded(account: &Value) -> Vec<(u64, u64)> {
    assert_eq!(account["source"]["has_text"], true, "{account}");
    let rows = account["source"]["rows"].as_array().unwrap().iter();
    let counts = rows.filter_map(|row| Some((row[0].as_u64()?, row[1].as_u64()?)));
    counts.filter(|&(_, count)| count > 0).collect()
}

#[test]
fn every_kind_of_debug_info_shades_the_same_lines() {
    let project = Project::new();
    for compiler in [
        "clang-22 -gline-tables-only -fdebug-info-for-profiling",
        "clang-22 -gdwarf-4",
        "clang-22 -g -gsplit-dwarf",
        "gcc -g",
    ] {
        project.run(&format!("{compiler} -O2 a.c -o app"));
        let spin = project.explain("spin --binary app");
        assert_eq!(shaded(&spin), [(4, 400), (6, 400), (7, 100)], "{compiler}");
        assert_eq!(shaded(&project.explain("mix --binary app")), [(2, 100)]);
    }

    project.run("reheat merge reheat.prof --use-md5 -o hashed.prof");
    let spin = project.explain("spin --binary app --profile hashed.prof");
    assert_eq!(spin["callees"]["items"][0]["function"], "mix");
}

#[test]
fn source_that_has_changed_or_moved_is_not_guessed_at() {
    let project = Project::new();
    project.run("clang-22 -O2 -g a.c -o five && clang-22 -O2 -gdwarf-4 a.c -o four");
    let lack = |arguments| project.explain(arguments)["source"]["lack"].to_string();
    project.touch("a.c");
    assert_eq!(lack("spin --binary five"), "null");
    assert!(lack("spin --binary four").contains("is newer than the recorded binary"));

    project.run("mkdir moved && mv a.c moved");
    assert!(lack("spin --binary five").contains("is not at hand"));
    assert_eq!(
        lack("spin --binary five --source-prefix $(pwd -P)=moved"),
        "null"
    );
    project.write("a.c", &format!("\n{SOURCE}"));
    assert!(lack("spin --binary five").contains("has changed"));
}

#[test]
fn static_functions_that_share_a_name_get_no_source() {
    let project = Project::new();
    project.write(
        "b.c",
        "extern volatile unsigned sink;\nstatic unsigned mix(void) { return sink; }\n\
         unsigned other(void) { return mix(); }\n",
    );
    project.write(
        "reheat.prof",
        &format!("{PROFILE}other:5:1\n 0: mix:5\n  0: 5\n"),
    );
    project.run("clang-22 -O2 -g a.c b.c -o app");
    let lack = project.explain("mix --binary app")["source"]["lack"].to_string();
    assert!(lack.contains("several functions"), "{lack}");
}

#[test]
fn probes_are_mapped_to_their_lines() {
    let project = Project::new();
    project.run(
        "clang-22 -O2 -fno-unroll-loops -g -fpseudo-probe-for-profiling a.c -o app &&
         reheat record --overhead 50 -o app.data -- ./app &&
         reheat generate --binary app --perfdata app.data --output reheat.prof",
    );
    let lines = shaded(&project.explain("spin --binary app"));
    let count = |line| lines.iter().find(|it| it.0 == line).map_or(0, |it| it.1) as f64;
    assert!((3.5..4.5).contains(&(count(6) / count(7))), "{lines:?}");
    assert_eq!(count(8), 0.0);

    project.run("clang-22 -O2 -g a.c -o plain");
    assert!(
        project
            .refuse("reheat explain spin --binary plain")
            .contains("has none")
    );
}

#[test]
fn the_plugins_log_gives_the_decisions_also_after_a_rename() {
    let project = Project::new();
    project.write("a.c", &SOURCE.replace("spin", "whirl"));
    project.write("reheat.prof", &format!("{PROFILE}main:9:1\n 0: 9 spin:9\n"));
    project.run("clang-22 -O2 $(reheat flags --profile reheat.prof --log log) -c a.c");
    assert_eq!(project.explain("--log log")["applied"], 1.0);
    let whirl = project.explain("whirl --log log");
    assert_eq!(whirl["symbol"], "spin");
    assert_eq!(
        whirl["sites"]["items"][0]["decisions"],
        json!([{"verdict": "inlined"}])
    );
    let text = project.run("reheat explain whirl --log log");
    assert!(text.contains("+4: mix, inlined when recorded\n"), "{text}");
}

#[test]
fn what_optimize_kept_is_found_until_the_profile_changes() {
    let project = Project::new();
    project.write("Makefile", "app: a.c\n\tclang-22 -O2 a.c -o app\n");
    project.run("reheat optimize --build make --run ./app --measure true --rounds 6");
    let verdict = project.explain("");
    assert!(verdict["applied"].as_f64().unwrap() > 0.9);
    assert!(verdict["gain"]["interval"].is_array());
    assert!(shaded(&project.explain("spin")).iter().any(|it| it.0 == 7));
    let page = project.run("reheat report reheat.prof -o -");
    assert!(page.contains(r"/* \u003c/script> */"));

    project.touch("reheat.prof");
    assert_eq!(project.explain("")["applied"], Value::Null);
    assert_eq!(project.explain("spin")["source"]["has_text"], false);
}

#[test]
fn a_function_is_found_as_people_write_it() {
    let project = Project::new();
    project.write(
        "reheat.prof",
        "_ZN3Lex8next_oneEv:9:1\n 1: 9\n_ZN3Lex4nextEi:5:1\n 1: 5\n\
         _RNvMCs1_3appNtB2_6Parser4peek:3:1\n 1: 3\nbell\u{7}:1:1\n 1: 1\n",
    );
    for (wanted, found) in [
        ("next", "Lex::next(int)"),
        ("ext", "Lex::next_one()"),
        ("_ZN3Lex4nextEi", "Lex::next(int)"),
        ("Parser::peek", "<app::Parser>::peek"),
    ] {
        assert_eq!(project.explain(wanted)["name"], found);
    }
    assert!(!project.run("reheat explain bell").contains('\u{7}'));
    assert!(
        project
            .refuse("reheat explain none")
            .contains("no function like")
    );
}

#[test]
fn bad_input_is_refused_and_leaves_the_old_page() {
    let project = Project::new();
    project.write("page.html", "old");
    project.run("mkdir empty cut && echo '{\"event\":' > cut/1.jsonl && gcc -s a.c -o bare");
    project.run("echo 'int main() {}' | gcc -g -xc - -o other");
    for (arguments, complaint) in [
        ("-o page.html --log empty", "holds no log"),
        ("-o page.html --log cut", "cut/1.jsonl"),
        ("-o page.html --log missing", "missing"),
        ("-o page.html --binary bare", "no debug info"),
        ("-o page.html --binary other", "none of the profile's"),
        ("-o ./reheat.prof", "would replace"),
    ] {
        let refusal = project.refuse(&format!("reheat report reheat.prof {arguments}"));
        assert!(refusal.contains(complaint), "{refusal}");
    }
    assert_eq!(
        project.run("cat page.html reheat.prof"),
        format!("old{PROFILE}")
    );
}
