//! The two presets of the loader's options.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Whose decisions to make.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Policy {
    /// Whatever makes programs fastest.
    #[default]
    Tuned,
    /// The decisions of LLVM 22, which is how we prove the loader right.
    Llvm,
}

/// A name that is no [`Policy`].
#[derive(Debug, thiserror::Error)]
#[error("the policies are `tuned` and `llvm`")]
pub struct UnknownPolicy;

impl FromStr for Policy {
    type Err = UnknownPolicy;

    fn from_str(name: &str) -> Result<Self, UnknownPolicy> {
        match name {
            "tuned" => Ok(Self::Tuned),
            "llvm" => Ok(Self::Llvm),
            _ => Err(UnknownPolicy),
        }
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Tuned => "tuned",
            Self::Llvm => "llvm",
        })
    }
}
