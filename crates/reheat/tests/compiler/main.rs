//! The plugin inside real compilers. Whatever is compiled is also run.

mod flags;
mod hot_code;
mod loading;
mod lto;
mod robustness;
mod rustc;
mod splitting;
mod stale;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// A directory to build in. Its name has a space, a quote and a comma, as users' directories do.
struct Project(tempfile::TempDir);

impl Project {
    /// Starts with copies of files from `programs/`.
    fn with(files: &[&str]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir(project.path("")).unwrap();
        let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compiler/programs");
        for file in files {
            fs::copy(programs.join(file), project.path(file)).unwrap();
        }
        project
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join("it's a, project").join(file)
    }

    fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(file), content).unwrap();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    /// A command line, split as by a shell. `reheat` is the one under test.
    fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let mut command = Command::new(match &words[0][..] {
            "reheat" => env!("CARGO_BIN_EXE_reheat").into(),
            built if built.starts_with("./") => self.path(built),
            program => program.into(),
        });
        command.args(&words[1..]).current_dir(self.path(""));
        command.env("REHEAT_CACHE", self.path("cache"));
        command
    }

    fn attempt(&self, line: &str) -> Output {
        let output = self.command(line).output();
        output.unwrap_or_else(|error| panic!("{line}: {error}"))
    }

    /// Runs a command that must succeed, and returns all that it printed.
    fn run(&self, line: &str) -> String {
        let output = self.attempt(line);
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "{line}\n{printed}");
        printed
    }

    /// Runs a command that must fail without crashing, and returns its complaint.
    fn refuse(&self, line: &str) -> String {
        let output = self.attempt(line);
        let complaint = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{line}\n{complaint}");
        complaint
    }

    /// What `reheat flags` prints, quoted for a command line.
    fn flags(&self, options: &str) -> String {
        let output = self.attempt(&format!("reheat flags {options}"));
        let notes = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.success() && !notes.contains("own loader"),
            "{notes}"
        );
        quote(String::from_utf8(output.stdout).unwrap().trim_end())
    }

    /// Builds with `compile`, records a run, and writes `profile`.
    fn train(&self, compile: &str, locations: &str, generate: &str, profile: &str) {
        let flags = self.flags(&format!("--locations {locations}"));
        self.run(&format!("{compile} {flags} -o trainee"));
        self.run("reheat record --overhead 50 -o trainee.data -- ./trainee");
        self.run(&format!(
            "reheat generate --binary trainee --perfdata trainee.data --output {profile} {generate}"
        ));
    }

    /// The name and size of each function and each cold part in an executable.
    fn code(&self, executable: &str) -> Vec<(String, String)> {
        let symbols = self.run(&format!("llvm-nm-22 --print-size {executable}"));
        let function = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            [_, size, "t" | "T" | "W", name] => Some((name.to_owned(), size.to_owned())),
            _ => None,
        };
        symbols.lines().filter_map(function).collect()
    }

    fn has_symbol(&self, executable: &str, symbol: &str) -> bool {
        self.code(executable).iter().any(|(name, _)| name == symbol)
    }
}

fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap().into_owned()
}
