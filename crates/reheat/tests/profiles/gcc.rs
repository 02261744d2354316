//! GCC compiles with a profile that we wrote, and follows it.

use crate::Scratch;

const SOURCE: &str = "\
int left(int), right(int);
int choose(int x) {
  if (x > 5)
    x = left(x);
  else
    x = right(x);
  return x + 1;
}
";

#[test]
fn gcc_lays_out_the_hot_branch_first() {
    let scratch = Scratch::new();
    scratch.write("choose.c", SOURCE);
    for (left, right) in [(99_000, 1000), (1000, 99_000)] {
        let lines = format!(
            " 0: 100000\n 1: 100000\n 2: {left} left:{left}\n 4: {right} right:{right}\n 5: 100000\n"
        );
        scratch.write("profile", format!("choose:400000:100000\n{lines}"));
        scratch.run("reheat merge profile --gcc -o choose.afdo");
        assert_eq!(
            scratch.run("reheat merge choose.afdo --text"),
            scratch.read("profile")
        );

        scratch.run("gcc -O2 -g -Werror -fauto-profile=choose.afdo -S choose.c");
        let assembly = scratch.read("choose.s");
        let [to_left, to_right] =
            ["call\tleft", "call\tright"].map(|call| assembly.find(call).unwrap());
        assert_eq!(to_left < to_right, left > right, "{assembly}");
    }
}
