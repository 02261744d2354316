//! Drives installed copies of the executables on small projects outside the checkout.
//!
//! `REHEAT_INSTALLED` names the `bin` directory of an install to test instead of this build.

mod cargo;
mod install;
mod native;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use tempfile::TempDir;

/// A user's home, with reheat installed and one project. Every path in it has a space.
struct Home(TempDir);

impl Home {
    fn new(files: &[(&str, &str)]) -> Home {
        let home = Home(TempDir::with_prefix("a user ").unwrap());
        let built = Path::new(env!("CARGO_BIN_EXE_reheat")).with_file_name("");
        let installed = env::var_os("REHEAT_INSTALLED").map_or(built, PathBuf::from);
        fs::create_dir(home.path("")).unwrap();
        // In another process, or a child forked by a parallel test would keep the copy busy.
        let mut install = Command::new("install");
        install.arg("-Dt").arg(home.0.path().join("bin"));
        let status = install
            .args(["reheat", "cargo-reheat"])
            .current_dir(installed)
            .status();
        assert!(status.unwrap().success());
        files.iter().for_each(|(name, text)| home.write(name, text));
        home
    }

    /// A path in the project.
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("project").join(name)
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.with_file_name("")).unwrap();
        fs::write(&path, text).unwrap();
        if text.starts_with("#!/") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Runs a shell command in the project.
    fn run(&self, line: &str) -> Ran {
        let path = format!(
            "{}/bin:{}",
            self.0.path().display(),
            env::var("PATH").unwrap()
        );
        let mut shell = Command::new("sh");
        shell
            .args(["-c", line])
            .current_dir(self.path(""))
            .env("PATH", path);
        shell.env("XDG_CACHE_HOME", self.0.path().join("cache"));
        for inherited in [
            "CARGO_TARGET_DIR",
            "RUSTFLAGS",
            "RUSTC_WRAPPER",
            "CC",
            "CFLAGS",
        ] {
            shell.env_remove(inherited);
        }
        let Output {
            status,
            stdout,
            stderr,
        } = shell.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            succeeded: status.success(),
            stdout: text(stdout),
            stderr: text(stderr),
        }
    }

    #[track_caller]
    fn succeed(&self, line: &str) -> Ran {
        let ran = self.run(line);
        assert!(ran.succeeded, "{line}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    #[track_caller]
    fn fail(&self, line: &str, message: &str) {
        let ran = self.run(line);
        assert!(!ran.succeeded, "{line}\n{}{}", ran.stdout, ran.stderr);
        ran.says(message);
    }
}

struct Ran {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

impl Ran {
    #[track_caller]
    fn says(&self, message: &str) {
        assert!(
            self.stderr.contains(message),
            "no {message:?} in:\n{}",
            self.stderr
        );
    }

    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The share of the samples that a build says it applied, in percent.
    #[track_caller]
    fn applied(&self) -> f64 {
        self.says("% of the profile's samples");
        let (before, _) = self
            .stderr
            .split_once("% of the profile's samples")
            .unwrap();
        before.rsplit(' ').next().unwrap().parse().unwrap()
    }
}
