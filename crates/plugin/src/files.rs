//! The two files that the plugin touches: the profile and the log.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use memmap2::Mmap;
use reheat_loader::Settings;
use reheat_loader::journal::Event;

/// Maps a profile, so that a module pays only for the pages with its functions.
#[allow(unsafe_code)]
pub fn map(path: &Path) -> io::Result<Mmap> {
    // SAFETY: like the compiler with its sources, we rely on nobody rewriting the file in place.
    // reheat's commands replace files by renaming, which leaves a mapping as it was.
    unsafe { Mmap::map(&File::open(path)?) }
}

/// Appends events to this process's file in the log directory, if there is one.
pub fn log(settings: &Settings, events: &[Event]) -> Result<(), String> {
    // Each process has its own file, and its threads take turns.
    static TURN: Mutex<()> = Mutex::new(());
    let Some(directory) = &settings.log else {
        return Ok(());
    };
    let lines: String = events.iter().map(Event::to_line).collect();
    let path = directory.join(format!("{}.jsonl", std::process::id()));
    let append = || {
        fs::create_dir_all(directory)?;
        let mut file = File::options().create(true).append(true).open(&path)?;
        let _turn = TURN.lock();
        file.write_all(lines.as_bytes())
    };
    append().map_err(|error| format!("cannot write {}: {error}", path.display()))
}
