//! `reheat optimize`.

use std::collections::BTreeSet;

use crate::Home;

const MAIN: &str = r#"
#include <stdio.h>
unsigned churn(unsigned rounds);
int main(void) { printf("%u\n", churn(6000000)); }
"#;

const CHURN: &str = r#"
#include <stdio.h>
static unsigned twist(unsigned x) { return x * 2654435761u + 1; }
static unsigned flip(unsigned x) { return ~x; }
unsigned (*steps[])(unsigned) = {twist, flip};
unsigned churn(unsigned rounds) {
  unsigned x = 1;
  for (unsigned i = 0; i < rounds; i++) {
    if (x == 12345 && i == 7)
      printf("what luck: %u %u\n", x, i);
    x = steps[i % 64 == 0](x);
  }
  return x;
}
"#;

/// It overrides everything that the environment could set, and strips the program.
const MAKEFILE: &str = "
CC = clang-22
CFLAGS = -O2 -Wall -Werror
app: main.o churn.o
\t$(CC) $(CFLAGS) -s $^ -o $@
";

const CMAKE: &str = "
cmake_minimum_required(VERSION 3.16)
project(app C)
add_library(churn SHARED churn.c)
add_executable(app main.c)
target_link_libraries(app churn)
";

const MESON: &str = "
project('app', 'c')
executable('app', 'main.c', link_with: static_library('churn', 'churn.c'))
";

fn project() -> Home {
    Home::new(&[
        ("main.c", MAIN),
        ("churn.c", CHURN),
        ("Makefile", MAKEFILE),
        ("CMakeLists.txt", CMAKE),
        ("meson.build", MESON),
    ])
}

#[test]
fn an_up_to_date_make_project_is_rebuilt_and_timed_against_its_plain_build() {
    let home = project();
    let expected = home
        .succeed("make -s && cp churn.o prebuilt.o && ./app")
        .stdout;
    let date = || {
        home.path("prebuilt.o")
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
    };
    let (plain, prebuilt_date) = (home.read("app"), date());

    let ran = home.succeed(
        "reheat optimize --build make --run ./app --measure 'cksum app >> timed' --rounds 6 --json",
    );
    assert!(ran.applied() > 95.0);
    assert_eq!(ran.json()["time"]["rounds"], 6);
    assert_eq!(
        ran.json()["profile"],
        home.path("reheat.prof").to_str().unwrap()
    );
    assert_eq!(
        home.read(".reheat.prof.log/summary.json"),
        ran.stdout.trim_end().as_bytes()
    );
    assert_ne!(home.read("app"), plain);
    assert_eq!(home.succeed("make -q && ./app").stdout, expected);
    assert_eq!(date(), prebuilt_date);

    let timed = String::from_utf8(home.read("timed")).unwrap();
    let optimised = home.succeed("cksum app").stdout;
    assert_eq!(timed.matches(&optimised).count(), 7);
    assert_eq!(timed.lines().collect::<BTreeSet<_>>().len(), 2);
}

#[test]
fn a_configured_cmake_tree_gets_its_shared_library_optimised() {
    let home = project();
    home.succeed("CC=clang-22 cmake -B ../out -DCMAKE_BUILD_TYPE=Release && cmake --build ../out");
    let plain = home.read("../out/libchurn.so");
    let optimize = "reheat optimize --build 'cmake --build ../out' --run ../out/app --rounds 6";
    home.fail(optimize, "--build-dir");

    let ran = home.succeed(&format!("{optimize} --build-dir ../out"));
    assert!(ran.applied() > 95.0);
    assert!(ran.stdout.contains("libchurn.so") && ran.stdout.contains("95% interval"));
    assert_ne!(home.read("../out/libchurn.so"), plain);
}

#[test]
fn meson_with_thin_lto_counts_each_sample_once() {
    let home = project();
    home.succeed(
        "CC=clang-22 CC_LD=lld AR=llvm-ar-22 meson setup out \
         --buildtype=release -Db_lto=true -Db_lto_mode=thin",
    );
    let ran = home.succeed("reheat optimize --build 'ninja -C out' --run out/app --rounds 6");
    assert!((95.0..=100.0).contains(&ran.applied()));
}

#[test]
fn gcc_uses_its_own_loader() {
    let home = project();
    let build = "gcc -O2 main.c churn.c -o app";
    let expected = home.succeed(&format!("{build} && ./app")).stdout;
    let ran = home.succeed(&format!(
        "reheat optimize --build '{build} -fdump-ipa-afdo-details' --run ./app --rounds 6"
    ));
    ran.says("GCC's own loader");
    assert_eq!(home.succeed("./app").stdout, expected);
    home.succeed("grep -E '\\[count: [1-9]' app-churn.c.*afdo");
}

#[test]
fn mistakes_are_named_and_leave_the_old_profile_alone() {
    let home = project();
    home.write("reheat.prof", "precious");
    home.fail(
        "reheat optimize --build 'make CFLAGS=' --run ./app",
        "does not optimise",
    );
    home.fail(
        "reheat optimize --build 'make nothing' --run ./app",
        "the build failed",
    );
    home.fail(
        "reheat optimize --build make --run './app; exit 3'",
        "the workload failed",
    );
    home.fail("reheat optimize --build make --run true", "no samples");
    assert_eq!(home.read("reheat.prof"), b"precious");
}
