//! Profiles without contexts.

use crate::fixture::{BY_LINES, BY_PROBES, CLANG, Folder, LINES, calls, parse};

const FLAT: &str = "--perfscript app.script --ignore-stack-samples";

#[test]
fn counts_equal_llvm_profgens() {
    let text = BY_LINES.assert_same_as_llvm(&format!("--binary app {FLAT}"));
    assert_eq!(BY_LINES.ours("--binary app --perfdata app.data"), text);

    let profile = parse(&text);
    let step = profile.find("step").unwrap();
    assert!(step.head() > 0 && calls(&profile, step, "other_file") > 0);
    assert!(profile.find("leaf").unwrap().callees().count() > 0);
}

#[test]
fn llvm_profgens_flags_have_the_same_effect() {
    for flags in [
        "-update-total-samples",
        "--fill-zero-for-all-funcs",
        "--trim-cold-profile --profile-summary-cold-count=9000",
    ] {
        BY_LINES.assert_same_as_llvm(&format!("--binary app {FLAT} {flags}"));
    }
    assert!(
        BY_PROBES
            .assert_same_as_llvm(&format!("--binary app {FLAT}"))
            .contains("!CFGChecksum")
    );
    assert!(
        !BY_PROBES
            .assert_same_as_llvm(&format!("--binary app {FLAT} --use-dwarf-correlation"))
            .contains('!')
    );
}

#[test]
fn llvm_reads_hashed_names_and_the_symbol_list() {
    let folder = BY_LINES.copy();
    let shown = |tool: &str| {
        folder.sh(&format!(
            "{tool} --binary app {FLAT} --use-md5 --populate-profile-symbol-list --output out"
        ));
        let text = folder.sh("llvm-profdata-22 merge --sample --text out -o -");
        text + &folder.sh("llvm-profdata-22 show --sample --show-prof-sym-list --function=none out")
    };
    let ours = shown("reheat generate");
    assert!(
        ours.contains("\nother_file\n") && ours.contains(&reheat_profile::guid("leaf").to_string())
    );
    assert_eq!(ours, shown("llvm-profgen-22"));
}

#[test]
fn the_symbol_list_leaves_out_what_ran_without_debug_info() {
    let folder = Folder::new();
    folder.sh(&format!(
        "{CLANG} -c other.c; {CLANG} {LINES} main.c other.o -o app"
    ));
    folder.record("./app");
    folder.sh("reheat generate --binary app --perfdata app.data -o app.prof");
    let profile =
        reheat_profile::Profile::read(&std::fs::read(folder.path.join("app.prof")).unwrap())
            .unwrap();
    assert!(profile.symbols().contains("leaf") && !profile.symbols().contains("other_file"));
}

#[test]
fn samples_land_right_in_every_layout() {
    let folder = Folder::new();
    for build in [
        format!("{CLANG} {LINES} -no-pie -mllvm -enable-fs-discriminator"),
        format!("{CLANG} {LINES} -Wl,--no-rosegment"),
        "gcc -O2 -g".to_owned(),
    ] {
        folder.sh(&format!("{build} main.c other.c -o app"));
        folder.record("./app");
        folder.assert_same_as_llvm(&format!("--binary app {FLAT}"));
    }
    folder.sh(&format!(
        "{CLANG} {LINES} -shared -fPIC other.c -o other.so; {CLANG} main.c ./other.so -o app"
    ));
    folder.record("./app");
    assert!(
        parse(&folder.assert_same_as_llvm(&format!("--binary other.so {FLAT}")))
            .find("other_file")
            .is_some()
    );
}

/// Only by lines: LLVM 22 cannot assemble probes in a cold part.
#[test]
fn a_cold_part_counts_for_its_function() {
    let folder = BY_LINES.copy();
    folder.write("app.prof", folder.ours(&format!("--binary app {FLAT}")));
    let split =
        "-fprofile-sample-use=app.prof -fsplit-machine-functions -Wl,-z,keep-text-section-prefix";
    folder.sh(&format!("{CLANG} {LINES} {split} main.c other.c -o app"));
    assert!(
        folder
            .sh("llvm-objdump-22 -t -j .text.split app")
            .contains("step.cold")
    );

    folder.record("./app rare");
    let text = folder.assert_same_as_llvm(&format!("--binary app {FLAT}"));
    assert!(!text.contains(".cold"));
    let profile = parse(&text);
    let step = profile.find("step").unwrap();
    assert!(calls(&profile, step, "leaf") > step.head(), "{text}");
}

#[test]
fn counts_of_addresses_can_be_symbolised_later() {
    for (folder, flags) in [
        (&BY_LINES, FLAT),
        (&BY_LINES, "--perfscript app.script"),
        (&BY_PROBES, "--perfscript app.script"),
    ] {
        let folder = folder.copy();
        let addresses = folder.ours(&format!("--binary app {flags} --skip-symbolization"));
        assert_eq!(
            addresses,
            folder.sh(&format!(
                "llvm-profgen-22 --binary app {flags} --skip-symbolization --output=-"
            ))
        );
        folder.write(
            "addresses",
            format!("\u{feff}{}", addresses.replace('\n', "\r\n")),
        );

        let whole = "--csspgo-preinliner=0 --gen-cs-nested-profile=0 --csprof-merge-cold-context=0 --binary app";
        // The format does not say which contexts were inlined.
        let counts = |text: String| text.replace(" !Attributes: 1\n", "");
        let direct = counts(folder.ours(&format!("{whole} {flags}")));
        assert_eq!(
            counts(folder.ours(&format!("{whole} --unsymbolized-profile addresses"))),
            direct
        );
    }
}
