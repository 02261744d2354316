//! `merge`, `show` and `diff`, with llvm-profdata and GCC as oracles.

mod errors;
mod gcc;
mod like_llvm;
mod outputs;
mod public;
mod reports;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

const LINES: &str = "\
main:9000:1
 1: 100 _Z5parsePKc:60 lex:40
 1: vtables _ZTV1A:70
 2.3: 0
 3: _Z6squarei:5000
  1: 4000
  2: lex:1000
   0: 1000
 3: cube:3900
  1.259: 3000
  1.3: 900
_Z5parsePKc:700:60
 1: 60
 2: 640 lex:3
lex:43:43
 0: 43
";

const OTHER_LINES: &str = "\
main:4000:2
 1: 900 lex:900
 4: 100
 3: _Z6squarei:3000
  1: 3000
lex:2700:900
 0: 900
 1: 1800
report:5:1
 1: 5
";

const CONTEXTS: &str = "\
[main]:1000:1
 1: 600 f:500
 2: 400 g:400
 !CFGChecksum: 11
[main:1 @ f]:800:500
 1: 798
 2: 2 g:2
 !CFGChecksum: 22
 !Attributes: 2
[main:2 @ g]:700:400
 1: 700
 !CFGChecksum: 33
[main:1 @ f:2 @ g]:3:2
 1: 3
 !CFGChecksum: 33
[start:4.1 @ f:2 @ g]:2:1
 1: 2
 !CFGChecksum: 33
";

/// A directory with the profiles above, in which commands run.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.write("vtables", LINES);
        scratch.write("a", LINES.replace(" 1: vtables _ZTV1A:70\n", ""));
        scratch.write("b", OTHER_LINES);
        scratch.write("contexts", CONTEXTS);
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a shell command line, in which `reheat` is the executable under test.
    fn output(&self, line: &str) -> Output {
        let script = format!("reheat() {{ \"$0\" \"$@\"; }}; {line}");
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script, env!("CARGO_BIN_EXE_reheat")]);
        shell.current_dir(&self.0).output().unwrap()
    }

    /// What a command that must succeed prints.
    fn run(&self, line: &str) -> String {
        let output = self.output(line);
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// Checks that a command fails with this status, and with all these words in its message.
    fn fails(&self, line: &str, status: i32, words: &[&str]) {
        let output = self.output(line);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{line}: {message}");
        for word in words {
            assert!(message.contains(word), "{line}: no {word:?} in {message}");
        }
    }
}
