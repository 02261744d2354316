use reheat_loader::journal::Refusal;
use reheat_report::{Fate, Hottest, Neighbour, Row};

use super::*;

fn neighbours(list: &Hottest<Neighbour<String>>) -> Vec<(&str, u64, bool)> {
    let items = list.items.iter();
    (items.map(|it| (&it.function[..], it.count, it.is_backward))).collect()
}

/// Each decision as `place callee verdict within: reason`.
fn decisions(account: &Account<String>) -> Vec<String> {
    let mut lines = Vec::new();
    for site in &account.sites.items {
        for decision in &site.decisions {
            let hosts = decision.within.as_ref().map(|it| it.items.join("+"));
            let (hosts, reason) = (hosts.unwrap_or_default(), decision.reason.as_deref());
            let head = format!(
                "{} {} {} {hosts}",
                site.place, site.callee, decision.verdict
            );
            lines.push(format!("{}: {}", head.trim_end(), reason.unwrap_or("-")));
        }
    }
    lines
}

#[test]
fn a_profile_alone_gives_samples_calls_and_cycles() {
    let main = account(PROFILE, &evidence(), "main");
    assert_eq!((main.own, main.total, main.order), (100, 7100, Some(1)));
    assert_eq!(
        neighbours(&main.callees),
        [("scan", 1000, false), ("parse", 100, false)]
    );
    assert!(main.cycle.is_none() && main.fate.is_none());

    let parse = account(PROFILE, &evidence(), "parse");
    assert_eq!(parse.calls, 400);
    let cycle = parse.cycle.unwrap();
    let is_first = cycle.members[0] == "parse";
    assert_eq!(cycle.size, 2);
    assert_eq!(
        neighbours(&parse.callers),
        [("item", 300, is_first), ("main", 100, false)]
    );
    assert_eq!(neighbours(&parse.callees), [("item", 300, !is_first)]);
}

#[test]
fn a_call_that_a_context_repeats_counts_once() {
    let profile =
        "[main]:50:1\n 1: 50 f:50\n[main:1 @ f]:70:48\n 1: 70\n[main:2 @ g:1 @ f]:5:5\n 1: 5\n";
    let f = account(profile, &evidence(), "f");
    assert_eq!(
        neighbours(&f.callers),
        [("main", 50, false), ("g", 5, false)]
    );
    assert_eq!(f.own, 75);
    assert_eq!(account(profile, &evidence(), "main").total, 125);
}

#[test]
fn recursion_and_duplicates_count_once() {
    let recursive = "f:30:1\n 1: 10\n 2: f:20\n  1: 20\n";
    assert_eq!(account(recursive, &evidence(), "f").total, 30);
    let duplicated = "f:20:1\n 2: g:20\n  1: 20\n  !Attributes: 4\ng:20:20\n 1: 20\n";
    assert_eq!(account(duplicated, &evidence(), "g").own, 20);
}

#[test]
fn each_site_has_its_decisions_or_the_reason_for_none() {
    let costly = Verdict::Refused(Refusal::TooCostly {
        cost: 9,
        threshold: 5,
    });
    let log = with_log([
        module("a.c", false),
        call(&[("main", 2)], "scan", 1000, Verdict::Inlined),
        annotated("main"),
        call(&[("parse", 2)], "item", 300, costly.clone()),
        call(&[("parse", 2)], "item", 300, costly),
        call(&[("item", 1), ("parse", 2)], "item", 9, Verdict::Inlined),
        module("b.c", false),
        annotated("parse"),
        applied(&["main", "scan", "parse"]),
    ]);
    assert_eq!(
        decisions(&account(PROFILE, &log, "main")),
        [
            "+2 scan inlined: -",
            "+1 parse no decision: the callee is in another module; link-time optimisation would help"
        ]
    );
    assert_eq!(
        decisions(&account(PROFILE, &log, "parse")),
        [
            "+2 item inlined item: -",
            "+2 item not inlined: it costs 9, and the threshold is 5"
        ]
    );
}

#[test]
fn the_link_overrules_a_refusal() {
    let log = with_log([
        module("a.c", false),
        call(
            &[("main", 2)],
            "scan",
            1000,
            Verdict::Refused(Refusal::Deferred),
        ),
        module("a.o", true),
        call(&[("main", 2)], "scan", 1000, Verdict::Inlined),
    ]);
    assert_eq!(
        decisions(&account(PROFILE, &log, "main"))[..2],
        [
            "+2 scan inlined: -",
            "+1 parse no decision: the caller got no counts"
        ]
    );
}

#[test]
fn a_renamed_function_keeps_one_account() {
    let log = with_log([
        call(&[("start", 5)], "scan", 1000, Verdict::Inlined),
        Event::Renamed {
            from: "main".into(),
            to: "start".into(),
        },
        Event::Split {
            name: "start.llvm.12".into(),
            blocks: 9,
            cold_blocks: 4,
        },
        applied(&["main"]),
    ]);
    let start = account(PROFILE, &log, "start");
    assert_eq!((start.own, start.fate), (100, Some(Fate::Applied)));
    assert_eq!(
        start.build,
        [
            "Its symbol is now start.",
            "4 of its 9 blocks moved to a cold section."
        ]
    );
    assert!(decisions(&start).contains(&"now +5 scan inlined: -".into()));
}

#[test]
fn the_log_names_what_the_profile_lacks_or_hashes() {
    let log = with_log([annotated("main"), function("rare", Outcome::Cold)]);
    assert_eq!(account(PROFILE, &log, "rare").fate, Some(Fate::Cold));

    let mut profile = Profile::read(PROFILE.as_bytes()).unwrap();
    profile.hash_names();
    let report = Report::new(&mut profile, &log);
    let readable = |symbol| report.readable(report.find(symbol).unwrap());
    assert_eq!(readable("main"), "main");
    assert_eq!(readable("scan"), guid("scan").to_string());
}

#[test]
fn source_is_shaded_only_if_the_binary_fits_the_profile() {
    let text = "main() {\r\n  parse();\r\n  scan();\r\n}\r\n\r\nnext() {}";
    let main = account(
        PROFILE,
        &with_source("main", &[0, 1, 2], "a.c", text),
        "main",
    );
    let row = |line, count, text: &str| Row(line, count, text.into());
    assert_eq!(
        main.source.rows,
        [
            row(1, None, "main() {"),
            row(2, Some(100), "  parse();"),
            row(3, Some(1000), "  scan();"),
            row(4, None, "}")
        ]
    );
    assert_eq!(main.sites.items[0].line, Some(3));

    let other = account(
        PROFILE,
        &with_source("main", &[0, 1, 3], "a.c", text),
        "main",
    );
    assert!(other.source.lack.unwrap().contains("another version"));
    assert_eq!(
        other.source.rows,
        [row(1, Some(100), ""), row(2, Some(1000), "")]
    );
    assert_eq!(other.sites.items[0].line, None);
}

#[test]
fn probes_are_not_taken_for_lines() {
    let profile = "f:10:1\n 1: 10 g:10\n !CFGChecksum: 7\n";
    let f = account(profile, &with_source("f", &[0, 1], "a.c", "a\nb\n"), "f");
    assert!(!f.source.has_text);
    assert_eq!(f.sites.items[0].place, "probe 1");
}
