//! Flags in the manner of llvm-profgen, and those of its flags that we refuse.

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction};

/// The flags of llvm-profgen that we lack, and what to use instead.
const REFUSED: [(&str, &str); 7] = [
    ("show-disassembly-only", "use `llvm-objdump -d`"),
    (
        "disassemble-functions",
        "use `llvm-objdump --disassemble-symbols`",
    ),
    ("show-source-locations", "use `llvm-objdump -d -l`"),
    ("show-canonical-fname", "it only changes a disassembly"),
    ("show-pseudo-probe", "it only changes a disassembly"),
    (
        "show-mmap-events",
        "leave out --binary and --output to list the recorded binaries",
    ),
    (
        "data-access-perftrace",
        "profiles of virtual tables are not generated",
    ),
];

/// The kinds of flag that LLVM's parser has.
pub trait LlvmFlag {
    /// `--name`, `--name=0` or `--name=false`, shown only by `--help`.
    fn switch(self, default: impl Into<Option<bool>>) -> Self;
    /// A number, shown only by `--help`.
    fn number(self, name: &'static str) -> Self;
}

impl LlvmFlag for Arg {
    fn switch(self, default: impl Into<Option<bool>>) -> Self {
        let default = default.into().map(|on| if on { "1" } else { "0" });
        let switch = self
            .action(ArgAction::Set)
            .value_parser(BoolishValueParser::new())
            .required(false);
        let switch = switch
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("1");
        switch
            .default_value(default)
            .hide_possible_values(true)
            .number("0|1")
    }

    fn number(self, name: &'static str) -> Self {
        self.value_name(name).hide_short_help(true)
    }
}

/// The first of [`REFUSED`] that was given.
pub struct Refused(pub Option<(&'static str, &'static str)>);

impl clap::FromArgMatches for Refused {
    fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(
            REFUSED
                .into_iter()
                .find(|(flag, _)| matches.contains_id(flag)),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|found| *self = found)
    }
}

impl clap::Args for Refused {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(REFUSED.map(|(flag, _)| Arg::new(flag).long(flag).num_args(0..=1).hide(true)))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}
