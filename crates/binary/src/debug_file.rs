//! Finding debug info that is not in the binary, in the places where gdb and perf look.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Object;

use crate::elf::Elf;
use crate::{Error, Store};

const SYSTEM_DIRECTORY: &str = "/usr/lib/debug";

/// The separate debug file of `binary`, if it needs and has one.
pub fn find<'a>(
    store: &'a Store,
    binary: &Elf<'a>,
    given: Option<&Path>,
) -> Result<Option<Elf<'a>>, Error> {
    if let Some(path) = given {
        let elf = Elf::open(store, path)?;
        return match elf.build_id().zip(binary.build_id()) {
            Some((found, wanted)) if found != wanted => {
                Err(Error::ForeignDebugFile { path: elf.path })
            }
            _ => Ok(Some(elf)),
        };
    }
    if binary.has_section(".debug_info") {
        return Ok(None);
    }
    let link = binary.file.gnu_debuglink().ok().flatten();
    let belongs = |elf: &Elf| match binary.build_id() {
        Some(id) => elf.build_id() == Some(id),
        None => link.is_some_and(|(_, checksum)| crc32(elf.file.data()) == checksum),
    };
    let name = link.map(|(name, _)| OsStr::from_bytes(name));
    let mut opened = candidates(binary, name)
        .into_iter()
        .filter_map(|path| Elf::open(store, &path).ok());
    Ok(opened.find(|elf| belongs(elf) && elf.has_section(".debug_info")))
}

/// The package of split DWARF, by default beside the binary.
pub fn package<'a>(
    store: &'a Store,
    binary: &Path,
    given: Option<&Path>,
) -> Result<Option<Elf<'a>>, Error> {
    let beside = Some(resolved(binary).with_added_extension("dwp")).filter(|path| path.exists());
    given
        .or(beside.as_deref())
        .map(|path| Elf::open(store, path))
        .transpose()
}

fn candidates(binary: &Elf, link: Option<&OsStr>) -> Vec<PathBuf> {
    let path = resolved(&binary.path);
    let directory = path.parent().unwrap_or(&path);
    let system = Path::new(SYSTEM_DIRECTORY);
    let mut candidates = vec![path.with_added_extension("debug")];
    if let Some(name) = link {
        let mirrored = system.join(directory.strip_prefix("/").unwrap_or(directory));
        candidates.extend([
            directory.join(name),
            directory.join(".debug").join(name),
            mirrored.join(name),
        ]);
    }
    if let Some([first, rest @ ..]) = binary.build_id() {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        let entry = format!(".build-id/{first:02x}/{rest}");
        candidates.extend([directory, system].map(|root| root.join(format!("{entry}.debug"))));
        if let Some(home) = std::env::home_dir() {
            candidates
                .extend(["debug", "elf"].map(|name| home.join(".debug").join(&entry).join(name)));
        }
    }
    candidates
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}
