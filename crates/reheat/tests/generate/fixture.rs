//! Building and recording a small program, and running both generators on it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use reheat_profile::{Format, Function, Profile};
use reheat_trace::Reader;
use tempfile::TempDir;

pub const REHEAT: &str = env!("CARGO_BIN_EXE_reheat");
pub const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/generate/programs");
pub const CLANG: &str = "clang-22 -O2 -fuse-ld=lld -Wl,--build-id";
pub const LINES: &str = "-g -fdebug-info-for-profiling";
pub const PROBES: &str = "-g -fpseudo-probe-for-profiling -funique-internal-linkage-names";

/// `app` and its recordings, shared by the tests that only read them.
pub static BY_LINES: LazyLock<Folder> =
    LazyLock::new(|| Folder::kept("lines").with_recorded_app(LINES));
pub static BY_PROBES: LazyLock<Folder> =
    LazyLock::new(|| Folder::kept("probes").with_recorded_app(PROBES));

/// A directory with the sources, in which shell commands run.
pub struct Folder {
    pub path: PathBuf,
    _removed_after: Option<TempDir>,
}

impl Folder {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        Self::with_sources(directory.path().into(), Some(directory))
    }

    /// A new directory with the files of this one.
    pub fn copy(&self) -> Self {
        let copy = Self::new();
        copy.sh(&format!("cp '{}'/* .", self.path.display()));
        copy
    }

    /// Statics are never dropped, so their directories are under `target`, and used again.
    fn kept(name: &str) -> Self {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("generate")
            .join(name);
        _ = fs::remove_dir_all(&path);
        fs::create_dir_all(&path).unwrap();
        Self::with_sources(path, None)
    }

    fn with_sources(path: PathBuf, _removed_after: Option<TempDir>) -> Self {
        let folder = Self {
            path,
            _removed_after,
        };
        folder.sh(&format!("cp '{SOURCES}'/* ."));
        folder
    }

    pub fn with_recorded_app(self, flags: &str) -> Self {
        self.sh(&format!("{CLANG} {flags} main.c other.c -o app"));
        self.record("./app");
        self
    }

    /// Writes `app.data`, and `app.script` with addresses in its stacks.
    pub fn record(&self, command: &str) {
        self.sh(&format!(
            "reheat record --overhead 30 -o app.data -- {command}"
        ));
        let reader = Reader::perf_data(File::open(self.path.join("app.data")).unwrap(), None);
        let mut script = Vec::new();
        reader.unwrap().write_script(&mut script).unwrap();
        self.write("app.script", script);
    }

    pub fn try_sh(&self, script: &str) -> Output {
        let directory = Path::new(REHEAT).parent().unwrap();
        let path = format!("{}:{}", directory.display(), std::env::var("PATH").unwrap());
        Command::new("sh")
            .args(["-ec", script])
            .env("PATH", path)
            .current_dir(&self.path)
            .output()
            .unwrap()
    }

    /// Runs a script that must succeed, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output = self.try_sh(script);
        assert!(
            output.status.success(),
            "{script}\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path.join(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path.join(name), contents).unwrap();
    }

    /// Our profile, as text.
    #[track_caller]
    pub fn ours(&self, flags: &str) -> String {
        self.sh(&format!("reheat generate --format text --output - {flags}"))
    }

    #[track_caller]
    pub fn summary(&self, flags: &str) -> serde_json::Value {
        let profile = tempfile::NamedTempFile::new().unwrap();
        let printed = self.sh(&format!(
            "reheat generate --json -o '{}' {flags}",
            profile.path().display()
        ));
        serde_json::from_str(&printed).unwrap()
    }

    /// llvm-profgen's profile, as we would print it.
    #[track_caller]
    pub fn theirs(&self, flags: &str) -> String {
        let text = self.sh(&format!("llvm-profgen-22 --format=text --output=- {flags}"));
        String::from_utf8(parse(&text).to_bytes(&Format::Text.into()).unwrap()).unwrap()
    }

    /// Returns the profile, which must not be empty.
    #[track_caller]
    pub fn assert_same_as_llvm(&self, flags: &str) -> String {
        let ours = self.ours(flags);
        assert!(!ours.is_empty());
        assert_eq!(ours, self.theirs(flags), "{flags}");
        ours
    }
}

pub fn parse(text: &str) -> Profile {
    Profile::read(text.as_bytes()).unwrap()
}

/// How often `function` called `callee` without inlining it.
pub fn calls(profile: &Profile, function: Function, callee: &str) -> u64 {
    let targets = function.targets().iter();
    targets
        .filter(|target| profile.names().text(target.name) == Some(callee))
        .map(|target| target.count)
        .sum()
}
