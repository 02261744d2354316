//! The name under which a profile lists a function that the compiler has renamed.

pub(crate) const UNIQUE_SUFFIX: &str = ".__uniq.";

/// Which suffixes of a symbol to ignore.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SuffixPolicy {
    /// Everything from the first dot.
    All,
    /// `.llvm.N`, `.part.N` and `.__uniq.N`. LLVM uses this for names from debug info.
    #[default]
    Selected,
    /// Nothing.
    None,
}

impl SuffixPolicy {
    /// The policy of a function whose `sample-profile-suffix-elision-policy` attribute has this
    /// value. As in LLVM, a function without the attribute (`""`) loses all suffixes.
    pub fn from_attribute(value: &str) -> Self {
        match value {
            "" | "all" => Self::All,
            "none" => Self::None,
            _ => Self::Selected,
        }
    }
}

/// Strips suffixes from a symbol by LLVM's rule. `keep_unique` is
/// [`Header::unique_suffixes`](crate::Header::unique_suffixes).
///
/// ```
/// use reheat_profile::{SuffixPolicy, canonical_name};
///
/// let symbol = "scan.__uniq.42.part.1.llvm.7";
/// assert_eq!(canonical_name(symbol, SuffixPolicy::Selected, true), "scan.__uniq.42");
/// assert_eq!(canonical_name(symbol, SuffixPolicy::Selected, false), "scan");
/// assert_eq!(canonical_name("scan.cold.1", SuffixPolicy::Selected, false), "scan.cold.1");
/// assert_eq!(canonical_name("scan.cold.1", SuffixPolicy::All, false), "scan");
/// ```
pub fn canonical_name(symbol: &str, policy: SuffixPolicy, keep_unique: bool) -> &str {
    match policy {
        SuffixPolicy::All => symbol.split_once('.').map_or(symbol, |(stem, _)| stem),
        SuffixPolicy::None => symbol,
        SuffixPolicy::Selected => {
            // Outermost first: each suffix is appended by a later stage than the next.
            let stem = strip(strip(symbol, ".llvm."), ".part.");
            if keep_unique {
                stem
            } else {
                strip(stem, UNIQUE_SUFFIX)
            }
        }
    }
}

fn strip<'a>(symbol: &'a str, marker: &str) -> &'a str {
    symbol
        .rfind('.')
        .and_then(|dot| symbol[..=dot].strip_suffix(marker))
        .unwrap_or(symbol)
}
