//! What `reheat` tells its plugin.

use std::path::PathBuf;

use reheat_profile::Flavour;
use serde::{Deserialize, Serialize};

use crate::{KnobError, Options, Policy};

/// The orders for one build. They reach the plugin as JSON and stay in each module, so whatever
/// can change the compiler's output belongs here: ThinLTO's cache then notices.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The sample profile to load. Without one, only the splitter runs.
    pub profile: Option<PathBuf>,
    /// A hash of the plugin and the profile.
    pub fingerprint: String,
    /// The preset to start from.
    pub policy: Policy,
    /// Changes to the preset, by the names of [`crate::KNOBS`].
    pub knobs: Vec<(String, String)>,
    /// Whether to insert pseudo probes, for a compiler with no flag for that.
    pub inserts_probes: bool,
    /// The directory to log decisions in.
    pub log: Option<PathBuf>,
}

impl Settings {
    /// The options for a profile of this flavour.
    pub fn options(&self, flavour: Flavour) -> Result<Options, KnobError> {
        let mut options = Options::preset(self.policy, flavour);
        for (name, value) in &self.knobs {
            options.set(name, value)?;
        }
        Ok(options)
    }

    /// The settings as the plugin takes them. Fails on a path that is not UTF-8.
    pub fn to_json(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }

    /// The reverse of [`Self::to_json`].
    pub fn from_json(json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json)
    }
}
