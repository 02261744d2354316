//! Where output can go, and what becomes of what was there.

use crate::Scratch;

#[test]
fn the_output_may_be_an_input_and_keeps_its_permissions() {
    let scratch = Scratch::new();
    let expected = scratch.run("reheat merge a b --text");
    let mode = scratch.run("chmod 640 a; reheat merge a b --text -o a; stat -c %a a");
    assert_eq!((scratch.read("a"), mode), (expected, "640\n".into()));
    assert_eq!(
        scratch.run("umask 022; reheat merge a -o new; stat -c %a new"),
        "644\n"
    );
}

#[test]
fn pipes_and_links_are_written_through() {
    let scratch = Scratch::new();
    let scripts = [
        "reheat merge b -o - | reheat merge - --text",
        "mkfifo pipe; reheat merge b -o pipe & reheat merge pipe --text; wait; test -p pipe",
        "echo old > real; ln -s real link; reheat merge b --text -o link; test -L link; cat real",
        "mkdir d; ln -s ../later d/link; reheat merge b --text -o d/link; test -L d/link; cat later",
        "{ echo kept; reheat merge b --text -o /dev/stdout; } > log; sed '1{/kept/d}' log",
        "mkdir -p runs/deeper; cp b runs/deeper; echo junk > runs/.hidden; reheat merge runs --text",
    ];
    for script in scripts {
        assert_eq!(scratch.run(script), scratch.read("b"), "{script}");
    }
}

/// A limit on file size acts as a full disk if its signal is ignored, and otherwise as a kill.
#[test]
fn a_full_disk_or_a_kill_leaves_the_old_file_whole() {
    let scratch = Scratch::new();
    scratch.write(
        "large",
        (0..20_000)
            .map(|n| format!("f{n}:1:1\n"))
            .collect::<String>(),
    );
    scratch.write("out", "old");
    scratch.fails(
        "trap '' XFSZ; ulimit -f 8; reheat merge large -o out",
        1,
        &["cannot write out"],
    );
    scratch.fails(
        "ulimit -c 0; ulimit -f 8; reheat merge large -o out",
        128 + libc::SIGXFSZ,
        &[],
    );
    assert_eq!(scratch.read("out"), "old");

    assert_eq!(
        scratch.run("reheat show large --sample 2> log | head -c 8; cat log"),
        "Function"
    );
}
