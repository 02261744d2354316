//! Replacing output files atomically.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use reheat_profile::{Profile, WriteOptions};
use tempfile::TempPath;

const BUFFER_BYTES: usize = 64 << 10;
/// The kernel's own limit on a chain of symbolic links.
const MAX_LINKS: usize = 40;

/// Writes a profile to `path`, as [`Output`] does.
pub fn write_profile(path: &Path, profile: &Profile, options: &WriteOptions) -> anyhow::Result<()> {
    write_with(path, |out| Ok(profile.write(out, options)?))
}

/// Writes what `fill` produces to `path`, as [`Output`] does.
pub fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut Output) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut output = Output::create(path)?;
    fill(&mut output).with_context(|| cannot_write(path))?;
    output.commit()
}

/// [`write_with`], for text that people read: a pager or `head` that stops early is no failure.
pub fn print_with(
    path: &Path,
    fill: impl FnOnce(&mut Output) -> io::Result<()>,
) -> anyhow::Result<()> {
    let mut output = Output::create(path)?;
    match fill(&mut output).and_then(|()| output.flush()) {
        Ok(()) => output.commit(),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Err(error) => Err(error).with_context(|| cannot_write(path)),
    }
}

/// A file being written. It takes the place of the old one on [`commit`](Self::commit), so that a
/// failure or a kill leaves the old one whole.
///
/// `-` is standard output. A pipe or a device is written directly, and a symbolic link is followed.
pub struct Output {
    path: PathBuf,
    writer: BufWriter<File>,
    /// The new file, and the one that it replaces.
    replacement: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// Opens the output. Call it before long work, so that a bad path is reported at once.
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        let (file, replacement) = open(path).with_context(|| cannot_write(path))?;
        Ok(Self {
            path: path.into(),
            writer: BufWriter::with_capacity(BUFFER_BYTES, file),
            replacement,
        })
    }

    /// The file itself, for writers that seek or for a child process.
    pub fn file(&mut self) -> io::Result<&mut File> {
        self.writer.flush()?;
        Ok(self.writer.get_mut())
    }

    /// Puts the new file in place.
    pub fn commit(mut self) -> anyhow::Result<()> {
        let flushed = self.writer.flush();
        let placed = flushed.and_then(|()| match self.replacement {
            Some((new, old)) => new.persist(old).map_err(|error| error.error),
            None => Ok(()),
        });
        placed.with_context(|| cannot_write(&self.path))
    }
}

impl Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn open(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    if path == "-" {
        return Ok((io::stdout().as_fd().try_clone_to_owned()?.into(), None));
    }
    let old = match fs::metadata(path) {
        Ok(metadata) => Some(metadata),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let replaceable = old.as_ref().is_none_or(fs::Metadata::is_file);
    let Some(target) = follow_links(path).filter(|_| replaceable) else {
        let append = old.is_some_and(|old| old.is_file());
        return Ok((File::options().write(true).append(append).open(path)?, None));
    };
    if old.is_some() {
        // Renaming needs no right to the file itself, but a read-only file is not ours to replace.
        File::options().write(true).open(&target)?;
    }
    let directory = target.parent().filter(|parent| *parent != "");
    let (file, new) = tempfile::Builder::new()
        .prefix(".reheat-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(directory.unwrap_or(Path::new(".")))?
        .into_parts();
    if let Some(old) = old {
        file.set_permissions(old.permissions())?;
    }
    Ok((file, Some((new, target))))
}

/// The file that `path` leads to, which need not exist. There is none for a link such as
/// `/dev/stdout`, which stands for an open descriptor rather than for a name.
fn follow_links(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_path_buf();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            return Some(path);
        };
        let directory = path.parent()?;
        if directory
            .canonicalize()
            .is_ok_and(|real| real.starts_with("/proc"))
        {
            return None;
        }
        path = directory.join(target);
    }
    None
}
