//! The loader in both phases of link-time optimisation.

use crate::Project;

const SOURCES: [&str; 3] = ["caller.c", "callee.c", "caller.prof"];

/// Builds and runs the program, and returns what the loader said while linking.
fn link(project: &Project, options: &str, lto: &str) -> String {
    let flags = project.flags(&format!("--profile caller.prof {options}"));
    let remarks = project.run(&format!(
        "clang-22 -O2 {flags} {lto} caller.c callee.c -o app -Wl,-mllvm,-pass-remarks=reheat"
    ));
    assert_eq!(project.run("./app"), "2497500\n");
    remarks
}

#[test]
fn calls_across_modules_are_inlined_and_promoted_at_link_time() {
    let project = Project::with(&SOURCES);
    for lto in ["-flto=thin", "-flto=full"] {
        // Under ThinLTO only the loader's import list can bring `thrice`: no call names it.
        let remarks = link(&project, "", lto);
        for decision in [
            "inlined twice into main",
            "to thrice",
            "inlined thrice into main",
        ] {
            assert_eq!(remarks.matches(decision).count(), 1, "{lto}: {remarks}");
        }
    }
}

#[test]
fn a_new_profile_policy_or_plugin_misses_a_warm_thin_lto_cache() {
    let project = Project::with(&SOURCES);
    let lto = "-flto=thin -Wl,--thinlto-cache-dir=lto";
    let loads_again = |options| link(&project, options, lto).contains("main has counts");
    assert!(loads_again(""));
    assert!(!loads_again(""));
    assert!(loads_again("--policy llvm"));
    project.write(
        "caller.prof",
        project.read("caller.prof") + "other:1:1\n 1: 1\n",
    );
    assert!(loads_again(""));

    // Another plugin shows only in the fingerprint that its reheat would write.
    let flags = project.flags("--profile caller.prof");
    let config = shlex::split(&flags).unwrap()[0].replace("--config=", "");
    let text = std::fs::read_to_string(&config).unwrap();
    project.write(
        "other.cfg",
        text.replace(r#"fingerprint\":\""#, r#"fingerprint\":\"0"#),
    );
    for (flags, loads) in [(&flags[..], false), ("--config=./other.cfg", true)] {
        let remarks = project.run(&format!(
            "clang-22 -O2 {flags} {lto} caller.c callee.c -o app -Wl,-mllvm,-pass-remarks=reheat"
        ));
        assert_eq!(remarks.contains("main has counts"), loads);
    }
}
