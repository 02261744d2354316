//! The compiler plugin that this executable carries.

use std::path::PathBuf;

use super::{LLVM_VERSION, cache};

const BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/plugin.so"));
/// A hash of the plugin.
pub const HASH: &str = env!("REHEAT_PLUGIN_HASH");
/// Where the plugin looks for its settings, in a host that takes no options for it.
pub const SETTINGS_VARIABLE: &str = "REHEAT_SETTINGS";

/// Why a compiler with that major version of LLVM cannot have the plugin, and the fix.
pub fn absence(llvm_version: u32) -> Option<String> {
    if BYTES.is_empty() {
        let reason = env!("REHEAT_PLUGIN_ABSENCE");
        Some(format!(
            "{reason}; for the plugin, install llvm-{LLVM_VERSION}-dev and then reheat again"
        ))
    } else if llvm_version != LLVM_VERSION {
        Some(format!(
            "it has LLVM {llvm_version}; for the plugin, use a compiler with LLVM {LLVM_VERSION}"
        ))
    } else {
        None
    }
}

/// The path of the plugin. Only for when it has no [`absence`].
pub fn unpack() -> anyhow::Result<PathBuf> {
    cache::store(&format!("plugin-{HASH}.so"), BYTES)
}
