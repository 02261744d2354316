//! Handing a profile and the plugin to a compiler.
