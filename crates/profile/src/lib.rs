//! Sample profiles: the model, LLVM's and GCC's formats, merging and comparing.
//!
//! A [`Profile`] says how often each source line of each function ran, which functions each line
//! called, and the same for every function that was inlined there. It is read through [`Function`]
//! views and built or edited as a [`Tree`]. The crate does no I/O: readers take bytes.
//!
//! ```
//! use reheat_profile::{Format, Location, Profile};
//!
//! let text = "main:700:1\n 1: 100 parse:100\n 2: square:600\n  1: 600\n";
//! let profile = Profile::read(text.as_bytes())?;
//!
//! let main = profile.find("main").unwrap();
//! assert_eq!(main.line(Location::new(1, 0)).unwrap().count, 100);
//! let (_, inlined) = main.callees().next().unwrap();
//! assert_eq!(profile.names().text(inlined.name()), Some("square"));
//!
//! let binary = profile.to_bytes(&Format::ExtBinary.into())?;
//! assert_eq!(Profile::read(&binary)?.to_bytes(&Format::Text.into())?, text.as_bytes());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod builder;
mod canonical;
mod combine;
mod diff;
mod error;
mod format;
mod function;
mod layout;
mod line;
mod merge;
mod names;
mod profile;
mod record;
mod summary;
mod symbols;
mod tree;

pub use canonical::{SuffixPolicy, canonical_name};
pub use diff::{Comparison, FunctionChange, Overlap, share};
pub use error::{Mismatch, Problem, ReadError, WriteError};
pub use format::{Format, Header, Section, WriteOptions, identify, sections};
pub use function::Function;
pub use layout::ColdContexts;
pub use line::{Line, Lines, Location, Target};
pub use merge::{Merged, Merger};
pub use names::{Name, Names, Spelling, guid};
pub use profile::{Flavour, Profile};
pub use record::{Attributes, Frame};
pub use summary::{Cutoff, Summary};
pub use symbols::SymbolList;
pub use tree::{Node, NodeId, Tree};

/// The deepest nesting of inlined calls that readers accept. Real programs stay below 200.
pub const MAX_INLINE_DEPTH: usize = 1024;
/// The most frames in a calling context that readers accept.
pub const MAX_CONTEXT_FRAMES: usize = 65_536;
/// The longest function name, in bytes, that readers accept.
pub const MAX_NAME_BYTES: usize = 1 << 20;
