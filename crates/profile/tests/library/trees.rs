use proptest::prelude::*;
use reheat_profile::{Location, NodeId, Profile, Tree};

use crate::random::{config, profiles};
use crate::{parse, text};

fn frozen(tree: &Tree, origin: &Profile) -> String {
    text(&tree.freeze(origin.names().clone(), origin.flavour()))
}

fn root(tree: &Tree, origin: &Profile, name: &str) -> NodeId {
    tree.root(origin.names().find(name).unwrap()).unwrap()
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn a_tree_holds_the_whole_profile(profile in profiles()) {
        let mut tree = Tree::new();
        let nodes: Vec<_> = profile.functions().map(|function| tree.import(function)).collect();
        prop_assert_eq!(frozen(&tree, &profile), text(&profile));
        for (function, node) in profile.functions().zip(nodes) {
            prop_assert_eq!(tree.head_estimate(node, profile.flavour().contexts), function.head_estimate());
        }
    }

    #[test]
    fn merging_each_root_with_its_copy_doubles_it(mut profile in profiles()) {
        let mut tree = Tree::from_profile(&profile);
        for root in tree.roots().collect::<Vec<_>>() {
            tree.merge(root, root);
        }
        profile.scale(2);
        prop_assert_eq!(frozen(&tree, &profile), text(&profile));
    }
}

#[test]
fn a_promoted_context_takes_its_callees_along() {
    let profile = parse("[main:1 @ f]:5:0\n 1: 5\n[main:1 @ f:2 @ g]:3:0\n 1: 3\n[f]:2:0\n 1: 2\n");
    let mut tree = Tree::from_profile(&profile);
    let f = tree[root(&tree, &profile, "main")]
        .children_at(Location::new(1, 0))
        .next()
        .unwrap();
    let (_, g) = tree[f].children().next().unwrap();
    let base = tree.attach_root(f);
    assert_eq!(
        (tree[g].parent(), tree[f].parent(), tree[f].has_samples()),
        (Some(base), None, false)
    );
    assert_eq!(
        frozen(&tree, &profile),
        "[f]:7:0\n 1: 7\n[f:2 @ g]:3:0\n 1: 3\n"
    );
}

#[test]
fn a_recursive_instance_merges_into_its_own_caller() {
    let profile = parse("f:7:0\n 1: 4\n 2: f:3\n  1: 2\n  2: f:1\n   1: 1\n");
    let mut tree = Tree::from_profile(&profile);
    let outer = root(&tree, &profile, "f");
    let (_, inner) = tree[outer].children().next().unwrap();
    tree.merge(inner, outer);
    assert_eq!(
        frozen(&tree, &profile),
        "f:10:0\n 1: 6\n 2: f:4\n  1: 3\n  2: f:1\n   1: 1\n"
    );
}
