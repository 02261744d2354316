//! The forms that debug info comes in, and the places where it is.

use crate::fixture::{BY_LINES, CLANG, LINES};

#[test]
fn every_form_of_dwarf_gives_the_same_profile() {
    let folder = BY_LINES.copy();
    let expected = folder.ours("--binary app --perfscript app.script");
    let both = format!("{CLANG} {LINES} main.c other.c -o app");
    for build in [
        format!(
            "{CLANG} {LINES} -gdwarf-4 -c other.c; {CLANG} {LINES} -gdwarf-5 main.c other.o -o app"
        ),
        format!("{both} -gz=zlib"),
        format!("{both} -gz=zstd -gdwarf-aranges -gdwarf64"),
        format!("{both} -gsplit-dwarf -gdwarf-4"),
        format!("{both} -gsplit-dwarf"),
        "llvm-dwp-22 -e app -o app.dwp; rm *.dwo".to_owned(),
    ] {
        folder.sh(&build);
        assert_eq!(
            folder.ours("--binary app --perfscript app.script"),
            expected,
            "{build}"
        );
    }
}

#[test]
fn the_binary_is_known_by_its_build_id() {
    let folder = BY_LINES.copy();
    let expected = folder.ours("--binary app --perfdata app.data");
    folder.sh("
        mv app renamed
        ln -s renamed link
        llvm-objcopy-22 --only-keep-debug renamed symbols
        llvm-objcopy-22 --strip-all renamed stripped
        llvm-objcopy-22 --strip-all --add-gnu-debuglink=symbols renamed linked
        id=$(llvm-readelf-22 -n renamed | sed -n 's/.*Build ID: \\(..\\)/\\1\\//p')
        mkdir -p tree/.build-id/$(dirname $id)
        cp symbols tree/.build-id/$id.debug
        cp stripped tree/
    ");
    for binary in [
        "renamed",
        "link",
        "linked",
        "tree/stripped",
        "stripped --debug-binary symbols",
    ] {
        assert_eq!(
            folder.ours(&format!("--perfdata app.data --binary {binary}")),
            expected,
            "{binary}"
        );
    }
}
