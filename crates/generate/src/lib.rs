//! Turns a recording and its binary into a profile.
//!
//! ```no_run
//! use reheat_generate::{Options, Recording, generate};
//!
//! let recordings = [Recording::PerfData("app.data".into())];
//! let generated = generate(&recordings, "app".as_ref(), &Options::default())?;
//! println!("{} functions", generated.summary.functions);
//! # Ok::<(), reheat_generate::Error>(())
//! ```
//!
//! There are three stages. `samples` streams the recordings into counts of addresses, by call
//! stack. `symbolize` turns those into a tree of functions, by debug info or by pseudo probes.
//! `contexts` and `finish` decide which calling contexts to keep. All run on the current rayon
//! pool, and give the same result on any number of threads.

mod contexts;
mod counts;
mod error;
mod finish;
mod options;
mod recorded;
mod recording;
mod recursion;
mod samples;
mod summary;
mod symbolize;
mod unsymbolized;

use std::path::Path;

use reheat_binary::{Binary, Store};
use reheat_profile::Profile;

pub use error::Error;
pub use options::{Contexts, Options, PreInliner, Progress, SymbolSource, Thresholds};
pub use recorded::{RecordedBinary, recorded_binaries};
pub use recording::Recording;
pub use summary::{Samples, Summary, density};
pub use unsymbolized::AddressBase;

use symbolize::Draft;

/// A profile, and an account of how it came about.
pub struct Generated {
    /// Never empty.
    pub profile: Profile,
    /// What was used and what was dropped.
    pub summary: Summary,
}

/// Makes the profile of `binary` from the samples of all `recordings`.
///
/// If the binary has pseudo probes, it is by probes, and has calling contexts where the samples
/// have both branches and call stacks. Otherwise it is by lines.
pub fn generate(
    recordings: &[Recording],
    binary: &Path,
    options: &Options,
) -> Result<Generated, Error> {
    let store = Store::default();
    let binary = open(&store, binary, options)?;
    let (counted, samples) = samples::count(recordings, &binary, options)?;
    finish::finish(
        Draft::from_counts(counted, &binary, options)?,
        samples,
        &binary,
        options,
    )
}

/// Counts addresses as [`generate`] does, and lists them in llvm-profgen's unsymbolised format.
pub fn count_addresses(
    recordings: &[Recording],
    binary: &Path,
    base: AddressBase,
    options: &Options,
) -> Result<(String, Samples), Error> {
    let store = Store::default();
    let binary = open(&store, binary, options)?;
    let (counted, samples) = samples::count(recordings, &binary, options)?;
    let counted = symbolize::expand_line_contexts(counted, &binary, options)?;
    Ok((unsymbolized::write(&counted, &binary, base), samples))
}

/// Makes a profile from the file that [`count_addresses`] or llvm-profgen wrote.
pub fn symbolize_addresses(
    path: &Path,
    binary: &Path,
    base: AddressBase,
    options: &Options,
) -> Result<Generated, Error> {
    let store = Store::default();
    let binary = open(&store, binary, options)?;
    let counted = unsymbolized::read(path, &binary, base, options)?;
    finish::finish(
        Draft::from_counts(counted, &binary, options)?,
        Samples::default(),
        &binary,
        options,
    )
}

/// Pre-inlines, trims and nests a profile that was generated from `binary` without those steps.
pub fn reprocess(profile: &Profile, binary: &Path, options: &Options) -> Result<Generated, Error> {
    let store = Store::default();
    let binary = open(&store, binary, options)?;
    finish::finish(
        Draft::from_profile(profile, &binary, options)?,
        Samples::default(),
        &binary,
        options,
    )
}

fn open<'a>(store: &'a Store, path: &Path, options: &Options) -> Result<Binary<'a>, Error> {
    let binary = Binary::open(store, path, &options.debug_files)?;
    if !options.probes_in(&binary) && !binary.has_debug_info() {
        return Err(Error::NoDebugInfo {
            binary: path.into(),
        });
    }
    Ok(binary)
}
