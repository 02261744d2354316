//! From recordings to counts of addresses, on all cores.

mod placement;
mod timer;
mod totals;
mod unwind;
mod worker;

use std::sync::Mutex;

use reheat_binary::Binary;

use crate::counts::Tally;
use crate::recording::{Recording, Stream};
use crate::recursion::Shortening;
use crate::summary::Samples;
use crate::{Error, Options};
use placement::Identity;
pub use placement::PAGE_SIZE;
use totals::Totals;
use worker::{Reading, Worker};

/// A thread hands in its counts when it has this many, which keeps its tables in the cache. Deep
/// recursion makes no end of stacks, and only the shortened ones are kept for good.
const UNWINDER_LIMIT: usize = 220_000;

/// More branches than this from instructions that cannot branch mean other code was recorded.
const MISPLACED_SHARE_LIMIT: f64 = 0.25;

/// Counts the samples of `recordings` that fall in `binary`.
pub fn count(
    recordings: &[Recording],
    binary: &Binary,
    options: &Options,
) -> Result<(Tally, Samples), Error> {
    let use_probes = options.probes_in(binary);
    let identity = Identity::new(binary, options.kernel);
    let reading = Reading {
        use_stacks: options.use_stacks.unwrap_or(use_probes),
        use_symbols: options.symbols_in(binary),
    };
    // Line-based contexts are shortened later, when their inlined frames are known.
    let shortening = if use_probes {
        options.contexts.stack_shortening()
    } else {
        Shortening::NONE
    };
    let stream = Stream::new(recordings, options);
    let totals = Mutex::new(Totals::default());
    let lock = || totals.lock().expect("no worker panics");

    let results = rayon::broadcast(|_| {
        let mut worker = Worker::new(&identity, reading);
        while let Some(losses) = stream.decode_next(|sample| worker.add(sample))? {
            worker.counter.samples.lost += losses.lost_samples;
            worker.counter.samples.unreadable_lines += losses.unreadable_lines;
            if worker.counter.unwinder.size() > UNWINDER_LIMIT {
                lock().absorb(&worker.counter.unwinder, binary.code(), shortening);
                worker.counter.unwinder.clear();
            }
        }
        let mut totals = lock();
        totals.absorb(&worker.counter.unwinder, binary.code(), shortening);
        totals.samples += worker.counter.samples;
        totals.elsewhere.merge(worker.elsewhere);
        for (address, count) in worker.counter.ticks {
            *totals.ticks.entry(address).or_default() += count;
        }
        Ok(())
    });
    results.into_iter().collect::<Result<(), Error>>()?;
    conclude(totals.into_inner().expect("no worker panics"), &identity)
}

fn conclude(mut totals: Totals, identity: &Identity) -> Result<(Tally, Samples), Error> {
    let (binary, mut samples) = (identity.binary, totals.samples);
    if samples.misplaced_branches as f64 > MISPLACED_SHARE_LIMIT * samples.branches as f64 {
        let share = samples.misplaced_branches as f64 / samples.branches as f64;
        return Err(Error::OtherCode {
            binary: binary.path().into(),
            share,
        });
    }
    if samples.with_stack > 0 {
        return Ok((Tally::ByStack(totals.take_counts()), samples));
    }
    if samples.used > 0 {
        let (_, counts) = totals.take_counts().pop().unwrap_or_default();
        return Ok((Tally::Flat(counts), samples));
    }
    if !totals.ticks.is_empty() {
        samples.timer_only = true;
        samples.used = std::mem::take(&mut samples.without_branches);
        return Ok((Tally::Flat(timer::estimate(binary, &totals.ticks)), samples));
    }
    if samples.total == 0 {
        return Err(Error::NoSamples);
    }
    let all_elsewhere = totals.elsewhere.total() == samples.total;
    let recorded = totals.elsewhere.into_list();
    let (binary, build_id) = (binary.path().into(), binary.build_id().map(<[u8]>::to_vec));
    if let Some(namesake) = recorded
        .iter()
        .find(|found| identity.has_name_of(&found.module()))
    {
        return Err(Error::OtherBinary {
            binary,
            build_id,
            recorded: Box::new(namesake.clone()),
        });
    }
    Err(
        match recorded
            .into_iter()
            .find(|found| found.is_file())
            .filter(|_| all_elsewhere)
        {
            Some(busiest) => Error::OtherBinary {
                binary,
                build_id,
                recorded: Box::new(busiest),
            },
            None => Error::NoSamplesInBinary {
                binary,
                samples: samples.total,
            },
        },
    )
}
