//! Which samples weigh on a block. `reheat_flow` tests what becomes of the weights.

use super::llvm;
use super::toy::Toy;

/// The weights of a branch to a block with `instructions` and to one that ran 30 times.
fn weights(instructions: &str, profile: &str) -> Vec<u32> {
    let main = format!("1 >1,2 | {instructions} >3 | 3 >3 | 4");
    let mut toy = llvm().on(&[("main", &main), ("f", "1")], profile);
    toy.function("main").blocks[0].weights.clone()
}

#[test]
fn branches_and_intrinsics_weigh_nothing() {
    let profile = "main:999:98\n 1: 99\n 2: 5\n 3: 30\n 4: 99\n 9: 60\n";
    assert_eq!(weights("2 9", profile), [61, 31]);
    assert_eq!(weights("2 9b", profile), [6, 31]);
    assert_eq!(weights("2 9i", profile), [6, 31]);
}

#[test]
fn a_call_inlined_only_in_the_profile_weighs_zero() {
    let profile = "main:999:98\n 1: 99\n 2: 60\n 3: 30\n 4: 99\n";
    assert_eq!(weights("2:f", profile), [61, 31]);
    assert_eq!(
        weights("2:f", &format!("{profile} 2: f:1\n  1: 1\n")),
        [1, 31]
    );
}

#[test]
fn calls_get_the_count_of_their_block() {
    let mut toy = llvm().on(
        &[("main", "1:f >1,2 | 2:f | 3"), ("f", "")],
        "main:90:49\n 1: 50\n 2: 40\n",
    );
    let counts: Vec<_> = toy.calls_in("main").iter().map(|call| call.count).collect();
    assert_eq!(counts, [Some(50), Some(40)]);
}

#[test]
fn weights_from_before_stay_unless_overwritten() {
    for (overwrites, expected) in [("false", [7, 7]), ("true", [41, 11])] {
        let mut toy = Toy::new(&[("main", "1 >1,2 | 2 | 3")]);
        toy.function("main").blocks[0].weights = vec![7, 7];
        let run = llvm().with("overwrite-existing-weights", overwrites);
        run.load_into(&mut toy, "main:100:49\n 1: 50\n 2: 40\n 3: 10\n");
        assert_eq!(toy.function("main").blocks[0].weights, expected);
    }
}
