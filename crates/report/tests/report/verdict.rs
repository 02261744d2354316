use reheat_loader::journal::Refusal;
use reheat_report::Gain;

use super::*;

fn verdict(evidence: &Evidence) -> reheat_report::Verdict<String> {
    with_report(PROFILE, evidence, |report| {
        report.verdict(&|name| Some(report.readable(name)))
    })
}

fn problems(evidence: &Evidence) -> Vec<String> {
    let findings = verdict(evidence).findings.into_iter();
    (findings.map(|it| format!("{} {}", it.problem, it.functions.items.join(" ")))).collect()
}

#[test]
fn a_good_build_has_nothing_to_fix() {
    let log = with_log([applied(&["main", "scan", "parse", "item"])]);
    assert_eq!(verdict(&log).applied, Some(1.0));
    assert!(problems(&log).is_empty());
    assert_eq!(verdict(&evidence()).applied, None);
}

#[test]
fn the_weightiest_loss_comes_first() {
    let full = Verdict::Refused(Refusal::CallerTooLarge { limit: 1 });
    let log = with_log([
        module("a.c", false),
        call(&[("main", 2)], "scan", 1000, full),
        function("parse", Outcome::Changed),
        applied(&["main", "scan"]),
    ]);
    assert_eq!(verdict(&log).applied, Some(0.71));
    assert_eq!(
        problems(&log),
        [
            "20% of the samples are in functions that have changed too much since the recording. parse",
            "59% of the calls are hot, and came when their caller had grown to its limit. scan",
            "9% of the samples are in functions that the build does not have. item",
        ]
    );
}

#[test]
fn too_few_samples_and_a_slowdown_are_findings() {
    let mut evidence = evidence();
    evidence.density.found = 10.0;
    evidence.gain = Some(Gain {
        time: 1.1,
        interval: Some((1.05, 1.15)),
        is_within_noise: false,
        text: None,
    });
    let findings = verdict(&evidence).findings;
    assert!(findings[0].problem.contains("slower"));
    assert!(findings[1].fix.starts_with("Record 5 times as long"));
}
