//! Making any build system compile everything again, and finding out what it made.
//!
//! Build systems do not see the flags that we add, so they would find nothing to do. Deleting their
//! output could destroy a prebuilt file that nothing can make again. Instead we backdate all
//! machine code, which makes it older than its sources, and afterwards give whatever was not
//! rebuilt its date back.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

/// What compilers, archivers and libtool write on the way to a binary.
const INTERMEDIATES: [&str; 5] = ["o", "a", "lo", "gch", "pch"];

/// A file that a build may have made.
#[derive(PartialEq)]
struct Product {
    path: PathBuf,
    modified: SystemTime,
    is_binary: bool,
}

/// Runs `build` with everything under `roots` out of date. Returns the executables and shared
/// libraries that it made.
pub fn rebuild(roots: &[PathBuf], build: impl FnOnce() -> Result<()>) -> Result<Vec<PathBuf>> {
    // Ninja takes the epoch itself to mean that a file is missing.
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(2);
    // A file that we may not touch is not one that the build could write.
    let (backdated, foreign): (Vec<_>, Vec<_>) = products(roots)
        .into_iter()
        .partition(|product| set_modified(&product.path, long_ago).is_ok());
    let built = build();

    let mut after = products(roots);
    after.retain(|product| {
        product.is_binary && product.modified != long_ago && !foreign.contains(product)
    });
    let binaries = after.into_iter().map(|product| product.path).collect();
    for Product { path, modified, .. } in &backdated {
        if path.metadata().and_then(|file| file.modified()).ok() == Some(long_ago) {
            set_modified(path, *modified)
                .with_context(|| format!("cannot restore the date of {}", path.display()))?;
        }
    }
    built.map(|()| binaries)
}

fn products(roots: &[PathBuf]) -> Vec<Product> {
    let walk = |root| {
        WalkDir::new(root)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git")
    };
    let entries = roots.iter().flat_map(walk).filter_map(Result::ok);
    let mut products: Vec<Product> = entries.filter_map(product).collect();
    products.sort_by(|a, b| a.path.cmp(&b.path));
    products.dedup_by(|a, b| a.path == b.path);
    products
}

fn product(entry: DirEntry) -> Option<Product> {
    let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
    let path = entry.into_path();
    let extension = path.extension().unwrap_or_default();
    let is_intermediate = INTERMEDIATES.iter().any(|known| extension == *known);
    let is_executable = metadata.permissions().mode() & 0o111 != 0;
    let is_binary = !is_intermediate && is_executable && is_elf(&path);
    let modified = metadata.modified().ok()?;
    (is_binary || is_intermediate).then_some(Product {
        path,
        modified,
        is_binary,
    })
}

fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && magic == *b"\x7fELF"
}

pub fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    File::open(path)?.set_modified(time)
}
