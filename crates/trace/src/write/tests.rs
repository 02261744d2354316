use std::io::{Cursor, ErrorKind};

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::{Branch, Reader};

const THREAD: Thread = Thread { pid: 7, tid: 8 };

type Stacks = (Vec<u64>, Vec<Branch>);

fn write<W: Write + Seek>(output: W, compressed: bool, samples: &[Stacks]) -> io::Result<W> {
    let layout = Layout {
        call_stacks: true,
        compressed,
        period: 1,
    };
    let mut writer = Writer::new(output, layout)?;
    writer.exec(THREAD.pid, b"app")?;
    writer.mapping(&Mapping {
        pid: THREAD.pid,
        start: 0x1000,
        length: 0x2000,
        file_offset: 0x3000,
        path: "/my app".as_ref(),
        build_id: Some(b"identity"),
    })?;
    for (callers, branches) in samples {
        writer.sample(&Sample {
            thread: THREAD,
            time: 1,
            address: 0x1234,
            callers,
            branches,
        })?;
        writer.flush(10_000)?;
    }
    writer.finish()
}

fn stacks() -> impl Strategy<Value = Stacks> {
    let address = || 1..1_u64 << 47;
    let branch = (address(), address()).prop_map(|(from, to)| Branch { from, to });
    let length = |most| prop_oneof![Just(most), 0..most];
    (length(MAX_FRAMES), length(MAX_BRANCHES)).prop_flat_map(move |(frames, branches)| {
        (vec(address(), frames), vec(branch.clone(), branches))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn samples_of_any_size_are_read_back(samples in vec(stacks(), 1..5), compressed: bool) {
        let mut file = write(Cursor::new(Vec::new()), compressed, &samples).unwrap();
        file.rewind().unwrap();
        let mut reader = Reader::perf_data(file, None).unwrap();
        let mut read = Vec::new();
        while let Some(batch) = reader.next_batch().unwrap() {
            batch.decode(|sample| {
                let mapping = sample.space.find(sample.stack[0]).unwrap();
                assert_eq!(mapping.offset_of(sample.stack[0]), 0x3234);
                assert_eq!(mapping.module.build_id.as_deref(), Some(&b"identity"[..]));
                read.push((sample.stack[1..].to_vec(), sample.branches.iter().rev().copied().collect()));
            }).unwrap();
        }
        prop_assert_eq!(read, samples);
    }
}

#[test]
fn running_out_of_room_at_any_byte_is_an_error() {
    let samples = [(vec![1], vec![Branch { from: 2, to: 3 }])];
    let size = write(Cursor::new(Vec::new()), false, &samples)
        .unwrap()
        .into_inner()
        .len();
    for room in 0..size {
        let error = write(Cursor::new(&mut vec![0; room][..]), false, &samples)
            .err()
            .map(|error| error.kind());
        assert_eq!(error, Some(ErrorKind::WriteZero));
    }
}
