//! The options that every command with a compiler behind it shares.

use clap::{Arg, ArgAction, ArgMatches, Command};
use reheat_loader::{KNOBS, Policy, Settings};
use reheat_profile::Flavour;

/// How to build.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Tuning {
    /// How the profile will name places in the code; a build with a profile follows the profile
    #[arg(long, value_enum, default_value_t)]
    pub locations: Locations,
    /// Use the compiler's own loader, and no plugin
    #[arg(long)]
    pub no_plugin: bool,
    /// Do not link with lld, which orders functions by the profile and runs the plugin under LTO
    #[arg(long)]
    pub no_lld: bool,
    #[command(flatten)]
    pub loader: LoaderArgs,
}

/// What the locations of a profile count from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Locations {
    /// Source lines and discriminators
    #[default]
    Lines,
    /// Source lines, with further discriminators from code generation
    FlowSensitive,
    /// Pseudo probes, which mark each block
    Probes,
}

impl Locations {
    pub fn of(flavour: Flavour) -> Self {
        match flavour {
            Flavour { probes: true, .. } => Self::Probes,
            Flavour {
                flow_sensitive: true,
                ..
            } => Self::FlowSensitive,
            _ => Self::Lines,
        }
    }
}

/// What the loader and the splitter should decide.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct LoaderArgs {
    /// Whose decisions to make: `tuned` for the fastest program, or `llvm` for those of LLVM 22
    #[arg(long, default_value_t)]
    pub policy: Policy,
    #[command(flatten)]
    pub knobs: Knobs,
}

impl LoaderArgs {
    /// The settings that say this, once every value has been checked.
    pub fn settings(&self) -> anyhow::Result<Settings> {
        let settings = Settings {
            policy: self.policy,
            knobs: self.knobs.0.clone(),
            ..Settings::default()
        };
        settings.options(Flavour::default())?;
        Ok(settings)
    }
}

/// The name and value of each of the loader's [`KNOBS`] that the user set.
#[derive(Clone, Debug, Default)]
pub struct Knobs(pub Vec<(String, String)>);

impl clap::Args for Knobs {
    fn augment_args(command: Command) -> Command {
        command.args(KNOBS.iter().map(|knob| {
            // As in LLVM, a value follows an equals sign, and a switch needs none.
            Arg::new(knob.name)
                .long(knob.name)
                .help(knob.help)
                .help_heading("Loader options")
                .hide_short_help(true)
                .value_name("VALUE")
                .action(ArgAction::Append)
                .num_args(0..=1)
                .require_equals(true)
                .default_missing_value("true")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Knobs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let last_values = KNOBS.iter().filter_map(|knob| {
            let value = matches.get_many::<String>(knob.name)?.next_back()?;
            Some((knob.name.to_owned(), value.clone()))
        });
        Ok(Self(last_values.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
