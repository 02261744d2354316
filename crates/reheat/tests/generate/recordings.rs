//! The kinds of recording, and what is in them besides good samples.

use regex::{Captures, Regex};

use crate::fixture::{BY_LINES, calls, parse};

#[test]
fn every_process_counts() {
    let folder = BY_LINES.copy();
    folder.record("sh -c './app; ./app fork'");
    let listed = folder.sh("reheat generate --perfdata app.data --json");
    let listed: serde_json::Value = serde_json::from_str(&listed).unwrap();
    assert!(listed[0]["path"].as_str().unwrap().ends_with("/app"));

    let script = folder.read("app.script");
    let mapped = Regex::new(r"MMAP2 (\d+)/.*/app\n").unwrap();
    let used = |flags: &str| {
        folder.summary(&format!("--binary app {flags}"))["samples"]["used"]
            .as_u64()
            .unwrap()
    };
    let mut each = mapped
        .captures_iter(&script)
        .map(|found| format!("--perfdata app.data --pid {}", &found[1]));
    let (first, last) = (used(&each.next().unwrap()), used(&each.last().unwrap()));
    assert!(first > 0 && last > 0 && used("--perfdata app.data") >= first + last);

    let expected = folder.ours("--binary app --perfdata app.data");
    assert_eq!(
        folder.ours("--binary app --perfscript app.script"),
        expected
    );
    assert_eq!(folder.ours("--perfdata app.data"), expected);
}

#[test]
fn recordings_add_up_from_files_and_pipes() {
    let mut expected = parse(&BY_LINES.ours("--binary app --perfdata app.data"));
    expected.scale(3);
    let text = BY_LINES.sh(
        "cat app.data | reheat generate --binary app --pd - --pd app.data --ps app.script -o - --format text",
    );
    assert_eq!(
        text.as_bytes(),
        expected
            .to_bytes(&reheat_profile::Format::Text.into())
            .unwrap()
    );
}

#[test]
fn timer_samples_of_perf_give_a_profile() {
    let folder = BY_LINES.copy();
    let record = "perf record -q -N -e cpu-clock:u -F 10000";
    for (script, input) in [
        (
            format!("{record} -z -o timer.data ./app fork"),
            "--perfdata timer.data",
        ),
        (
            format!("{record} -g -o - ./app fork > piped.data"),
            "--perfdata - < piped.data",
        ),
        (
            "perf script --show-mmap-events -i timer.data > timer.script".into(),
            "--perfscript timer.script",
        ),
        (
            "perf script --no-inline --show-mmap-events -i - < piped.data > timer.script".into(),
            "--perfscript timer.script",
        ),
    ] {
        folder.sh(&script);
        let samples = &folder.summary(&format!("--binary app {input}"))["samples"];
        assert_eq!(samples["timer_only"], true);
        assert!(
            2 * samples["used"].as_u64().unwrap() > samples["total"].as_u64().unwrap(),
            "{script}: {samples}"
        );

        let profile = parse(&folder.ours(&format!("--binary app {input}")));
        let step = profile.find("step").unwrap();
        assert!(
            profile.find("leaf").unwrap().total()
                > profile.find("main").map_or(0, |main| main.total())
        );
        assert!(calls(&profile, step, "recurse") > 0 && calls(&profile, step, "leaf") == 0);
    }
}

#[test]
fn kernel_branches_and_repeated_top_entries_are_dropped() {
    let folder = BY_LINES.copy();
    let expected = folder.ours("--binary app --perfscript app.script");
    let top_entry = Regex::new(r"(?m)^ 0x(\w+)/0x(\w+)\S*").unwrap();
    let script = folder.read("app.script");
    let faulty = top_entry.replace_all(&script, |entry: &Captures| {
        let repeats = if entry[1] < entry[2] { 2 } else { 1 };
        entry[0].repeat(repeats) + " 0xffffffff81c009d0/0xffffffff81c00a00/P/-/-/0"
    });
    folder.write("app.script", &*faulty);
    assert_eq!(
        folder.ours("--binary app --perfscript app.script"),
        expected
    );

    let said = folder.sh("reheat generate --binary app --perfscript app.script -o out 2>&1");
    assert!(
        Regex::new(r"\nignored: \d+ kernel branches, \d+ repeated top entries")
            .unwrap()
            .is_match(&said),
        "{said}"
    );
}
