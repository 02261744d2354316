//! Code that cannot be recorded here, with samples made up from its disassembly.

use regex::Regex;

use crate::fixture::{CLANG, Folder, LINES};

/// Takes every direct branch, and runs from its target to each later transfer of control.
fn made_up_samples(folder: &Folder, shift: u64) -> String {
    let listing = folder.sh("llvm-objdump-22 -d --no-show-raw-insn app");
    let transfer = Regex::new(
        r"(?m)^ *(\w+):\s+(?:j\w+|callq|retq?|b|b\.\w+|bl?r?|[ct]bn?z)(?:\s.*?0x(\w+) <|\s)",
    )
    .unwrap();
    let hex = |digits: regex::Match| u64::from_str_radix(digits.as_str(), 16).unwrap() + shift;
    let transfers: Vec<_> = transfer
        .captures_iter(&listing)
        .map(|found| (hex(found.get(1).unwrap()), found.get(2).map(hex)))
        .collect();
    let mut script = String::new();
    for (from, to) in transfers.iter().filter_map(|&(from, to)| Some((from, to?))) {
        for &(end, next) in transfers
            .iter()
            .filter(|&&(end, _)| end >= to && end != from)
        {
            let next = next.unwrap_or(to);
            script += &format!("{next:16x} {end:#x}/{next:#x}/P/-/-/0 {from:#x}/{to:#x}/P/-/-/0\n");
        }
    }
    script
}

#[test]
fn aarch64_counts_equal_llvm_profgens() {
    let folder = Folder::new();
    for target in [
        "",
        "-march=armv8.3-a -mbranch-protection=none -fpseudo-probe-for-profiling",
    ] {
        let freestanding = "--target=aarch64-linux-gnu -static -nostdlib -Wl,-e,other_file";
        folder.sh(&format!(
            "{CLANG} {LINES} {freestanding} {target} other.c -o app"
        ));
        folder.write("app.script", made_up_samples(&folder, 0));
        let text = folder.assert_same_as_llvm("--binary app --perfscript app.script");
        assert!(text.contains("twin") && text.contains("scale"), "{text}");
    }
}

#[test]
fn a_kernel_is_found_wherever_it_was_loaded() {
    let folder = Folder::new();
    let (linked, shift) = (0xffff_ffff_8100_0000_u64, 0x260_0000);
    let layout = format!("-Wl,--image-base={linked:#x},--defsym=_text={linked:#x},-e,other_file");
    folder.sh(&format!(
        "{CLANG} {LINES} -fno-pic -mcmodel=kernel -static -nostdlib {layout} other.c -o app"
    ));
    folder.write("linked.script", made_up_samples(&folder, 0));

    let start = linked + shift;
    let mapping = format!(
        "PERF_RECORD_MMAP -1/0: [{start:#x}(0x1000000) @ {start:#x}]: x [kernel.kallsyms]_text\n"
    );
    folder.write("moved.script", mapping + &made_up_samples(&folder, shift));
    assert_eq!(
        folder.ours("--binary app --perfscript moved.script"),
        folder.theirs("--binary app --perfscript linked.script")
    );
}
