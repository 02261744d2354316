//! The pass plugin that runs reheat's loader and splitter inside clang, lld, opt and rustc.
//!
//! The C++ in `bridge/` registers the passes, answers questions about the module and carries out
//! what `reheat_loader` decides. This side opens the files and translates between the two.

#[allow(unsafe_code, reason = "it declares the C++ functions")]
mod abi;
#[allow(unsafe_code, reason = "it exports functions to C++")]
mod exports;
mod files;
mod jobs;
mod module;
