//! Reading recordings, checked against perf and against their plainest form.

use std::fs::File;
use std::io::{Cursor, Read, Seek};
use std::path::Path;
use std::process::Command;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use reheat_trace::{Branch, Error, Reader};

#[derive(Clone, Debug, PartialEq)]
struct Seen {
    count: u64,
    stack: Vec<u64>,
    branches: Vec<Branch>,
    address: Option<u64>,
    file: Option<String>,
}

fn samples(reader: Result<Reader<impl Read + Seek>, Error>) -> Result<Vec<Seen>, Error> {
    let (mut reader, mut seen) = (reader?, Vec::new());
    while let Some(batch) = reader.next_batch()? {
        batch.decode(|sample| {
            let mapping = sample
                .address
                .and_then(|address| sample.space.find(address));
            seen.push(Seen {
                count: sample.count,
                stack: sample.stack.into(),
                branches: sample.branches.into(),
                address: sample.address,
                file: mapping.map(|mapping| mapping.module.path.clone()),
            });
        })?;
    }
    Ok(seen)
}

fn script(text: impl AsRef<[u8]>) -> Vec<Seen> {
    samples(Reader::script(Cursor::new(text.as_ref()), None)).unwrap()
}

/// The output of `perf script`, if this version of perf can read the file.
fn perf_script(path: &Path, fields: &str) -> Option<Vec<u8>> {
    let mut perf = Command::new("perf");
    let output = perf
        .args([
            "script",
            "-f",
            "-G",
            "--show-mmap-events",
            "-F",
            fields,
            "-i",
        ])
        .arg(path)
        .output()
        .unwrap();
    output
        .status
        .success()
        .then_some(output.stdout)
        .filter(|text| !text.is_empty())
}

#[test]
fn public_recordings_hold_what_perf_finds_in_them() {
    let Ok(entries) = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../../shared/data/perf")
        .read_dir()
    else {
        return println!("SKIPPED: ../shared/data/perf is not here");
    };
    let mut compared = 0;
    for path in entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_none_or(|kind| kind != "txt"))
    {
        let ours = samples(Reader::perf_data(File::open(&path).unwrap(), None));
        let ours = ours.unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        assert!(
            ours.iter().any(|sample| sample.file.is_some()),
            "{}",
            path.display()
        );

        let has_branches = ours.iter().any(|sample| !sample.branches.is_empty());
        if let Some(theirs) = perf_script(&path, if has_branches { "ip,brstack" } else { "ip" })
            .map(script)
            .filter(|theirs| !theirs.is_empty())
        {
            let sorted = |samples: &[Seen]| {
                let pairs = |sample: &Seen| {
                    sample
                        .branches
                        .iter()
                        .map(|branch| (branch.from, branch.to))
                        .collect::<Vec<_>>()
                };
                let mut all: Vec<_> = samples
                    .iter()
                    .map(|sample| (sample.address, pairs(sample)))
                    .collect();
                all.sort();
                all
            };
            assert!(
                sorted(&ours) == sorted(&theirs),
                "{}: {} and {}",
                path.display(),
                ours.len(),
                theirs.len()
            );
            compared += 1;
        }
    }
    assert!(compared >= 10, "{compared}");
}

#[test]
fn a_script_may_have_any_fields_and_come_from_an_editor() {
    let mapping = "PERF_RECORD_MMAP2 7/7: [0x4000(0x1000) @ 0 08:04 1 2]: r-xp /my app\n";
    let plain = format!("{mapping}            4010 0x4008/0x4010/P/-/-/0  0x4020/0x4000/M/-/-/3\n");
    let expected = script(&plain);
    assert_eq!(expected[0].file.as_deref(), Some("/my app"));
    assert_eq!(
        expected[0].branches[1],
        Branch {
            from: 0x4020,
            to: 0x4000
        }
    );
    for variant in [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        format!("# perf\n\n{}", plain.trim_end()),
        format!("{mapping}4010\t0x4008/0x4010\t0x4020/0x4000\n"),
        format!(
            "  add 7 1.5: {mapping}  add 7 [001] 1.5: 99 cycles:              4010 add (/my app) 0x4008(/my app)/0x4010(/my app)/P 0x4020(/my app)/0x4000(/my app)/P\n"
        ),
    ] {
        assert_eq!(script(&variant), expected, "{variant}");
    }
}

#[test]
fn named_processes_keep_their_own_mappings() {
    let seen = script(
        "PERF_RECORD_MMAP2 7/7: [0x4000(0x1000) @ 0 08:04 1 2]: r-xp /one\n\
         PERF_RECORD_MMAP2 8/8: [0x4000(0x1000) @ 0 08:04 1 2]: r-xp /two\n\
         7/7              4010\n\
         8/9              4010\n",
    );
    assert_eq!(
        seen.iter()
            .map(|sample| sample.file.as_deref().unwrap())
            .collect::<Vec<_>>(),
        ["/one", "/two"]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// The text is repeated until it takes several batches.
    #[test]
    fn no_sample_is_lost_between_batches(
        written in vec((1..9u64, vec(any::<u64>(), 1..9), vec(any::<(u64, u64)>(), 0..9)), 1..9),
    ) {
        let mut text = String::new();
        for (count, stack, branches) in &written {
            text += &format!("{count}\n");
            text.extend(stack.iter().map(|frame| format!("\t{frame:16x}\n")));
            text.extend(branches.iter().map(|(from, to)| format!(" {from:#x}/{to:#x}/P/-/-/0 ")));
            text += "\n";
        }
        let once = script(&text);
        let lengths = once.iter().map(|seen| (seen.count, seen.stack.len(), seen.branches.len()));
        prop_assert!(lengths.eq(written.iter().map(|(count, stack, branches)| (*count, stack.len(), branches.len()))));
        let copies = 800_000 / text.len();
        prop_assert!(script(text.repeat(copies)).iter().eq(once.iter().cycle().take(copies * once.len())));
    }
}
