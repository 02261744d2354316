//! What must hold for any profile.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use reheat_profile::{Flavour, Location, Names, Tree};
use serde_json::Value;

use super::*;

/// Each path of a few functions ends in a sampled line, which calls the first of them.
fn profile_of(paths: &[(Vec<(u8, u32)>, u64)], contexts: bool) -> Profile {
    let (mut names, mut tree) = (Names::new(), Tree::new());
    for (path, count) in paths {
        let mut name = |function: u8| names.intern(&format!("f{function}"));
        let first = name(path[0].0);
        let root = tree.root_or_insert(first);
        let leaf = path[1..].iter().fold(root, |parent, &(function, line)| {
            tree.child_or_insert(parent, Location::new(line, 0), name(function))
        });
        tree[leaf].add_count(Location::new(path[0].1, 0), *count);
        tree[leaf].add_target(Location::new(path[0].1, 0), first, *count);
        tree.recompute_totals(root);
    }
    let flavour = Flavour {
        contexts,
        ..Flavour::default()
    };
    tree.freeze(names, flavour)
}

fn flame_columns(report: &Report) -> [Vec<usize>; 2] {
    let mut page = Vec::new();
    report.write_page("", &mut page).unwrap();
    let page = String::from_utf8(page).unwrap();
    let (_, rest) = page.split_once("id=\"overview\">").unwrap();
    let overview: Value = serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap();
    ["parent", "total"].map(|key| serde_json::from_value(overview["flame"][key].clone()).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn samples_and_calls_add_up(
        paths in prop::collection::vec(
            (prop::collection::vec((0..5u8, 1..3u32), 1..6), 1..100u64),
            1..20,
        ),
        contexts: bool,
    ) {
        let (mut profile, evidence) = (profile_of(&paths, contexts), evidence());
        let report = Report::new(&mut profile, &evidence);
        let (mut calls_in, mut calls_out) = (0, 0);
        for name in report.functions() {
            let account = report.account(name, usize::MAX, &Some);
            let is_it = |&(function, _): &(u8, u32)| format!("f{function}") == account.symbol;
            let own = paths.iter().filter(|(path, _)| path.last().is_some_and(is_it));
            let under = paths.iter().filter(|(path, _)| path.iter().any(is_it));
            prop_assert_eq!(account.own, own.map(|it| it.1).sum::<u64>());
            prop_assert_eq!(account.total, under.map(|it| it.1).sum::<u64>());
            calls_in += account.callers.items.iter().map(|it| it.count).sum::<u64>();
            calls_out += account.sites.items.iter().map(|it| it.count).sum::<u64>();
        }
        prop_assert_eq!(calls_in, calls_out);

        let [parents, totals] = flame_columns(&report);
        let mut room = vec![paths.iter().map(|it| it.1 as usize).sum()];
        for (parent, total) in std::iter::zip(parents, totals) {
            prop_assert!(room[parent] >= total, "a frame is wider than its caller");
            room[parent] -= total;
            room.push(total);
        }
        prop_assert_eq!(room[0], 0);
    }
}
