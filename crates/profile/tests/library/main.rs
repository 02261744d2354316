//! The library against its own laws. The tests of the command line compare it with LLVM.

mod bad_input;
mod merging;
mod random;
mod round_trips;
mod selecting;
mod trees;

use reheat_profile::{Format, Profile, WriteOptions};

fn parse(text: &str) -> Profile {
    Profile::read(text.as_bytes()).unwrap()
}

fn text(profile: &Profile) -> String {
    String::from_utf8(profile.to_bytes(&Format::Text.into()).unwrap()).unwrap()
}

/// Every format, and the extensible one with each set of options.
fn encodings() -> impl Iterator<Item = WriteOptions> {
    let extensible = (0..8).map(|bits| WriteOptions {
        format: Format::ExtBinary,
        compress: bits & 1 != 0,
        md5: bits & 2 != 0,
        split: bits & 4 != 0,
    });
    extensible.chain([Format::Text, Format::Binary, Format::Gcc].map(WriteOptions::from))
}
