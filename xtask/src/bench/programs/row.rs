//! The ways to build a program that the benchmark compares.

use anyhow::{Context, Result};
use clap::Parser;
use reheat_corpus::{Language, Program};

/// The rows that have a name, in the syntax of `--row`.
const KNOWN: &[&str] = &[
    "plain --method plain",
    "control --method plain",
    "instrumented --method instrumented",
    "instrumented-layout --method instrumented \
     --llvm '-enable-split-machine-functions -enable-ext-tsp-block-placement \
             -x86-experimental-pref-innermost-loop-alignment=6' \
     --cflags '-ffunction-sections -Wl,-z,keep-text-section-prefix' \
     --rustflags -Clink-arg=-Wl,-z,keep-text-section-prefix",
    "timer --method llvm --record '--with-perf --overhead 10'",
    "llvm --method llvm",
    "reheat",
    "stale-llvm --stale --method llvm --llvm '-salvage-stale-profile -salvage-unused-profile'",
    "stale-reheat --stale",
];

/// One way to build a program.
#[derive(Clone, Parser)]
#[command(name = "--row", no_binary_name = true)]
pub struct Row {
    /// The title of the row
    pub name: String,
    #[arg(long, value_enum, default_value_t = Method::Reheat)]
    pub method: Method,
    /// Record a release that is about a year older
    #[arg(long)]
    pub stale: bool,
    /// For `reheat flags` or `cargo reheat`, in the build to record
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    pub train_flags: Words,
    /// For `reheat record`. The default is what `reheat optimize` and `cargo reheat` use.
    #[arg(long, default_value = "--overhead 100", allow_hyphen_values = true)]
    pub record: Words,
    /// For `reheat generate`
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    pub generate: Words,
    /// For `reheat flags` or `cargo reheat`, in the final build
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    pub flags: Words,
    /// For LLVM, in the final build
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    pub llvm: Words,
    /// For clang, in the final build
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    pub cflags: Words,
    /// For rustc, in the final build
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    pub rustflags: Words,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Method {
    /// No profile
    Plain,
    /// Instrumented PGO
    Instrumented,
    /// Our profile, with LLVM's loader
    Llvm,
    /// Our profile, with our loader
    Reheat,
}

/// Arguments, split as a shell would.
#[derive(Clone)]
pub struct Words(pub Vec<String>);

impl std::str::FromStr for Words {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Words> {
        Ok(Words(shlex::split(text).context("a quote is not closed")?))
    }
}

impl Row {
    /// What the row adds to the compiler's flags in the final build.
    pub fn compiler_flags(&self, language: Language) -> Vec<String> {
        let (own, prefix) = match language {
            Language::Rust => (&self.rustflags, "-Cllvm-args="),
            Language::C | Language::Cxx => (&self.cflags, "-mllvm="),
        };
        let for_llvm = self.llvm.0.iter().map(|it| format!("{prefix}{it}"));
        own.0.iter().cloned().chain(for_llvm).collect()
    }

    /// The release of `program` to record.
    pub fn trainee(&self, program: &Program) -> Result<Program> {
        if self.stale {
            program.older()
        } else {
            Ok(*program)
        }
    }

    /// A known row by its name, or a new one from its name and options.
    pub fn from_text(text: &str) -> Result<Row> {
        let known = KNOWN.iter().find(|row| row.split(' ').next() == Some(text));
        anyhow::ensure!(
            known.is_some() || text.contains(' '),
            "no row has this name"
        );
        Ok(Row::try_parse_from(
            known.unwrap_or(&text).parse::<Words>()?.0,
        )?)
    }
}
