//! The options of `cargo build` that we take and hand on.

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Command};

/// The long name, the short one, and what the value is called if there is one.
const OPTIONS: &[(&str, Option<char>, Option<&str>)] = &[
    ("package", Some('p'), Some("SPEC")),
    ("workspace", None, None),
    ("exclude", None, Some("SPEC")),
    ("lib", None, None),
    ("bin", None, Some("NAME")),
    ("bins", None, None),
    ("example", None, Some("NAME")),
    ("examples", None, None),
    ("test", None, Some("NAME")),
    ("tests", None, None),
    ("bench", None, Some("NAME")),
    ("benches", None, None),
    ("features", Some('F'), Some("FEATURES")),
    ("all-features", None, None),
    ("no-default-features", None, None),
    ("release", Some('r'), None),
    ("profile", None, Some("NAME")),
    ("target", None, Some("TRIPLE")),
    ("target-dir", None, Some("DIRECTORY")),
    ("manifest-path", None, Some("PATH")),
    ("config", None, Some("KEY=VALUE|PATH")),
    ("locked", None, None),
    ("offline", None, None),
    ("frozen", None, None),
    ("jobs", Some('j'), Some("N")),
    ("color", None, Some("WHEN")),
    ("quiet", Some('q'), None),
    ("verbose", Some('v'), None),
];

/// The options that were given, by long name.
#[derive(Clone)]
pub struct CargoFlags(Vec<(&'static str, Option<OsString>)>);

impl CargoFlags {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(given, _)| *given == name)
    }

    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a OsString> {
        let given = self.0.iter().filter(move |(given, _)| *given == name);
        given.filter_map(|(_, value)| value.as_ref())
    }

    /// The arguments for those options whose names pass `wanted`.
    pub fn args(&self, wanted: impl Fn(&str) -> bool) -> Vec<OsString> {
        let given = self.0.iter().filter(|(name, _)| wanted(name));
        let words =
            given.flat_map(|(name, value)| [Some(format!("--{name}").into()), value.clone()]);
        words.flatten().collect()
    }
}

impl clap::Args for CargoFlags {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.iter().map(|&(name, short, value)| {
            let arg = Arg::new(name)
                .long(name)
                .short(short)
                .help_heading("As for `cargo build`");
            match value {
                Some(value) => arg
                    .value_name(value)
                    .value_parser(clap::value_parser!(OsString))
                    .action(ArgAction::Append),
                None => arg.action(ArgAction::SetTrue),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for CargoFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for &(name, _, value) in OPTIONS {
            if value.is_some() {
                let values = matches.get_many::<OsString>(name).into_iter().flatten();
                given.extend(values.map(|value| (name, Some(value.clone()))));
            } else if matches.get_flag(name) {
                given.push((name, None));
            }
        }
        Ok(CargoFlags(given))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
