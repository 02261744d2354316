//! Profiles from before an edit, in real compilers.

use crate::Project;

const BEFORE: &str = "
__attribute__((noinline)) long often(long x) { return x * 3 + 1; }
__attribute__((noinline)) long rarely(long x) { return x / 7; }
long (*volatile keep[])(long) = {often, rarely};
volatile long sink;
int main(void) {
  for (long x = 0; x < 60000000; x++) {
    //EDIT
    if (x % 1024)
      sink = often(x);
    else
      sink = rarely(x);
  }
}
";

/// The count that the loader gives the call of `often`, and that of `rarely`.
fn calls(module: &str) -> [u64; 2] {
    ["@often(", "@rarely("].map(|callee| {
        let mut lines = module.lines();
        let call = lines.find(|it| it.contains("call ") && it.contains(callee));
        let Some((_, node)) = call.unwrap().split_once("!prof ") else {
            return 0;
        };
        let start = format!("{} = ", node.split(',').next().unwrap());
        let weights = lines.find(|it| it.starts_with(&start)).unwrap();
        let count = weights.trim_end_matches('}').rsplit(' ').next();
        count.unwrap().parse().unwrap()
    })
}

#[test]
fn counts_follow_their_calls_past_new_lines_and_branches() {
    for locations in ["lines", "probes", "flow-sensitive"] {
        let project = Project::with(&[]);
        project.write("app.c", BEFORE);
        project.train("clang-22 -O2 app.c", locations, "", "app.prof");
        let edit = "if (sink == -5)\n      sink = 1;\n\n\n    if (sink == -6)\n      return 1;";
        project.write("app.c", BEFORE.replace("//EDIT", edit));
        let compile = |options: &str| {
            let flags = project.flags(&format!("--profile app.prof {options}"));
            format!("clang-22 -O2 {flags} app.c")
        };
        let counts = |options| calls(&project.run(&(compile(options) + " -S -emit-llvm -o -")));
        let is_right = |[often, rarely]: [u64; 2]| often > 100 * rarely.max(1);
        assert!(is_right(counts("")), "{locations}: {:?}", counts(""));
        assert!(!is_right(counts("--salvage-stale-profile=false")));

        // LLVM's loaders for machine code would look the old lines up.
        let passes = project.run(&(compile("") + " -c -mllvm -debug-pass=Structure"));
        assert!(passes.contains("Reheat function splitter"));
        assert!(!passes.contains("SampleFDO loader in MIR"), "{locations}");
    }
}
