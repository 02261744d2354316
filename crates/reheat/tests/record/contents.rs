//! What a recording holds, as perf and LLVM read it.

use reheat_corpus::output;

use super::Scene;

#[test]
fn perf_and_llvm_read_a_recording() {
    let scene = Scene::with(&["calls"]);
    for layout in [&[][..], &["--no-compress", "--no-call-stacks"]] {
        let figures = scene.record(&[layout, &["./calls", "0.03"]].concat());
        assert_eq!(figures["bursts"], scene.samples());
        assert!(scene.perf(&["report", "--stdio"]).contains("[.] inner"));

        let notes = output(scene.command("llvm-readelf-22").args(["-n", "calls"])).unwrap();
        let id = notes
            .split("Build ID: ")
            .nth(1)
            .unwrap()
            .lines()
            .next()
            .unwrap();
        assert!(scene.perf(&["buildid-list"]).contains(id));

        let mut profgen = scene.command("llvm-profgen-22");
        profgen.args([
            "--binary=calls",
            "--perfdata=perf.data",
            "--ignore-stack-samples",
        ]);
        let profile = output(profgen.args(["--format=text", "--output=-"])).unwrap();
        assert!(
            profile.contains("leaf:") && profile.contains(" inner:"),
            "{profile}"
        );
    }
}

#[test]
fn call_stacks_are_whole_with_and_without_frame_pointers() {
    let scene = Scene::new();
    let chain = ["leaf", "inner", "outer", "main"];
    for flags in [
        &["-fomit-frame-pointer"][..],
        &["-fno-omit-frame-pointer", "-static"],
    ] {
        scene.compile("calls", flags);
        scene.record(&["./a.out", "0.1"]);
        let mut checked = 0;
        for sample in scene.perf(&["script", "-F", "ip,sym"]).split("\n\n") {
            let stack: Vec<_> = sample
                .lines()
                .filter_map(|line| line.split_whitespace().nth(1))
                .collect();
            if let Some(depth) = chain.iter().position(|name| stack.first() == Some(name)) {
                assert!(stack.starts_with(&chain[depth..]), "{stack:?}");
                assert_eq!(stack.last(), Some(&"_start"));
                checked += 1;
            }
        }
        assert!(checked > 20);
    }
}

#[test]
fn busy_threads_are_sampled_and_idle_ones_left_alone() {
    let scene = Scene::with(&["threads"]);
    scene.record(&["./threads"]);
    let tally = scene.tally("comm");
    for name in ["first", "second", "third"] {
        assert!(tally.get(name) > Some(&10), "{tally:?}");
    }
}

#[test]
fn forks_and_execs_are_followed() {
    let scene = Scene::with(&["calls"]);
    scene.compile("calls", &["-o", "last", "-no-pie"]);
    scene.record(&[
        "sh",
        "-c",
        "for i in 1 2 3; do ./calls 0.04; done; exec ./last 0.04",
    ]);
    assert!(scene.tally("pid").len() >= 4);
    let files = scene.tally("ip,dso");
    for name in ["/calls)", "/last)"] {
        assert!(files.keys().any(|file| file.ends_with(name)), "{files:?}");
    }
    assert!(!files.contains_key("([unknown])"));
}

#[test]
fn libraries_that_take_turns_at_one_address_are_told_apart() {
    let scene = Scene::with(&["plugins"]);
    scene.compile(
        "plugins",
        &[
            "-shared",
            "-fPIC",
            "-DNAME=one",
            "-DSTEPS=100001",
            "-oone.so",
        ],
    );
    scene.compile(
        "plugins",
        &[
            "-shared",
            "-fPIC",
            "-DNAME=two",
            "-DSTEPS=100002",
            "-otwo.so",
        ],
    );
    scene.record(&[
        "./plugins",
        "./one.so",
        "one",
        "./two.so",
        "two",
        "./one.so",
        "one",
    ]);
    let script = scene.perf(&["script", "--hide-call-graph", "-F", "ip,sym"]);
    let mut turns: Vec<_> = script
        .split_whitespace()
        .filter(|word| ["one", "two"].contains(word))
        .collect();
    turns.dedup();
    assert_eq!(turns, ["one", "two", "one"]);
}

#[test]
fn perf_can_do_the_recording() {
    let scene = Scene::with(&["calls"]);
    let mut recorder = scene.command(super::REHEAT);
    recorder.args(["record", "--with-perf", "sh", "-c", "./calls 0.1; exit 5"]);
    assert_eq!(recorder.output().unwrap().status.code(), Some(5));
    assert!(scene.tally("ip,sym").contains_key("inner"));
}

#[test]
fn code_after_a_system_call_counts_as_much_as_code_before_one() {
    let scene = Scene::with(&["halves"]);
    scene.record(&["./halves"]);
    let branches = scene.perf(&["script", "-F", "brstacksym"]);
    let [after, before] =
        ["/after_call+", "/before_call+"].map(|name| branches.matches(name).count());
    // Bursts that simply ended at the call would give about 0.6.
    assert!(
        after * 10 > before * 8 && before > 1000,
        "{after} to {before}"
    );
}
