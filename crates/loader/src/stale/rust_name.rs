//! What stays the same in a Rust symbol when its hashes, or its mangling scheme, change.
//!
//! The v0 scheme spells out generic arguments, so without its hashes a name still tells instances
//! apart. The legacy scheme leaves that to the hash, and names a method by the `impl` as written:
//!
//! | Legacy                                          | v0                                   |
//! |-------------------------------------------------|--------------------------------------|
//! | `alloc::vec::Vec<T,A>::push`                    | `<alloc::vec::Vec<u8>>::push`        |
//! | `core::fmt::num::<impl fmt::Debug for u8>::fmt` | `<u8 as fmt::Debug>::fmt`            |
//! | `<&T as fmt::Debug>::fmt`                       | `<&u8 as fmt::Debug>::fmt`           |
//! | `iter::Iterator::fold::{{closure}}`             | `<Chars as iter::Iterator>::fold::<..>::{closure#0}` |

use rustc_hash::FxHashMap;

#[derive(Debug)]
pub(super) struct RustName {
    /// The same in both schemes and for all instances: the trait, or else the type or module, and
    /// the rest of the path.
    pub(super) family: String,
    /// The type that a trait is implemented for, without its arguments, unless it is a parameter.
    subject: Option<String>,
    /// The demangled name without hashes.
    text: String,
    /// For v0, the symbol without hashes. It names the instantiating crate too, unlike `text`.
    pub(super) exact: Option<String>,
}

impl RustName {
    pub(super) fn parse(symbol: &str) -> Option<Self> {
        if !is_rust(symbol) {
            return None;
        }
        let is_v0 = symbol.starts_with("_R");
        let text = format!("{:#}", rustc_demangle::try_demangle(symbol).ok()?);
        let (family, subject) = family_and_subject(&text);
        Some(Self {
            family,
            subject,
            exact: is_v0.then(|| format!("{text} {}", without_hashes(symbol))),
            text,
        })
    }

    /// Whether nothing in the two names says that they are different functions.
    pub(super) fn may_be(&self, other: &Self) -> bool {
        if self.exact.is_some() == other.exact.is_some() {
            return self.text == other.text;
        }
        let subjects = self.subject.as_ref().zip(other.subject.as_ref());
        self.family == other.family && subjects.is_none_or(|(a, b)| a == b)
    }
}

/// A C++ name can pass for a legacy one, except for the hash.
fn is_rust(symbol: &str) -> bool {
    let stem = symbol.strip_suffix('E').unwrap_or(symbol);
    let hash = stem.get(stem.len().saturating_sub("17h0123456789abcdef".len())..);
    symbol.starts_with("_R") || hash.is_some_and(|hash| hash.starts_with("17h"))
}

/// Whether the crate of a module seems to have another hash than in the profile. `symbols` are the
/// module's functions, each with whether the profile lacks it.
///
/// A new hash takes all of a crate's functions at once, but not the copies of other crates' inline
/// functions among them.
pub(super) fn has_new_hashes<'a>(symbols: impl Iterator<Item = (&'a str, bool)>) -> bool {
    let mut functions = 0;
    // How often each hash occurs, and whether only in new names. The empty one is in every name.
    let mut hashes = FxHashMap::<&str, (usize, bool)>::default();
    for (symbol, is_new) in symbols.filter(|(symbol, _)| is_rust(symbol)) {
        functions += 1;
        let tails = symbol
            .split("Cs")
            .skip(1)
            .filter(|_| symbol.starts_with("_R"));
        let crates = tails.filter_map(|tail| Some(tail.split_once('_')?.0));
        for hash in crates.chain([""]) {
            let (count, is_always_new) = hashes.entry(hash).or_insert((0, true));
            *count += 1;
            *is_always_new &= is_new;
        }
    }
    (hashes.values()).any(|&(count, is_always_new)| is_always_new && 2 * count >= functions)
}

/// Drops crate hashes (`Cs…_`), and back references (`B…_`), which count the bytes of the hashes.
/// An identifier that looks like either loses the same letters every time, which does no harm.
fn without_hashes(symbol: &str) -> String {
    let mut kept = String::with_capacity(symbol.len());
    let mut rest = symbol;
    while let Some(start) = rest.find(['C', 'B']) {
        kept += &rest[..=start];
        let (tag, after) = (&rest[start..], &rest[start + 1..]);
        let digits = after.bytes().take_while(u8::is_ascii_alphanumeric).count();
        let is_number = (tag.starts_with("Cs") || (tag.starts_with('B') && digits <= 3))
            && after[digits..].starts_with('_');
        rest = &after[if is_number { digits + 1 } else { 0 }..];
    }
    kept + rest
}

fn family_and_subject(text: &str) -> (String, Option<String>) {
    let mut family: Vec<&str> = Vec::new();
    let mut subject = None;
    for (index, segment) in split(text, "::").enumerate() {
        let inside = segment.strip_prefix('<').and_then(|s| s.strip_suffix('>'));
        let (of_type, of_trait) = match (inside, inside.and_then(|s| s.strip_prefix("impl "))) {
            (_, Some(header)) => match split_once(header, " for ") {
                Some((of_trait, of_type)) => (of_type, Some(of_trait)),
                None => (header, None),
            },
            (Some(header), None) if index == 0 => match split_once(header, " as ") {
                Some((of_type, of_trait)) => (of_type, Some(of_trait)),
                None => (header, None),
            },
            (Some(arguments), None) => {
                if family == DROP {
                    subject = type_head(arguments);
                }
                continue;
            }
            (None, _) => {
                family.push(plain_segment(segment));
                if family == DROP {
                    let arguments = segment.split_once('<');
                    subject = arguments.and_then(|(_, of_type)| type_head(of_type));
                }
                continue;
            }
        };
        subject = of_trait.and(type_head(of_type));
        family = vec![of_trait.map_or(constructor(of_type), constructor)];
    }
    (family.join("::"), subject.map(String::from))
}

/// The one function whose legacy name has its generic argument.
const DROP: [&str; 3] = ["core", "ptr", "drop_in_place"];

fn plain_segment(segment: &str) -> &str {
    match segment {
        _ if !segment.starts_with('{') => constructor(segment),
        _ if segment.contains("closure") => "{closure}",
        _ if segment.contains("shim") => "{shim}",
        _ => "{}",
    }
}

/// A type without its arguments: a path, or the sign that starts a slice, tuple or pointer.
fn constructor(of_type: &str) -> &str {
    let in_path = |c: char| c.is_alphanumeric() || "_: ".contains(c);
    let end = of_type.find(|c| !in_path(c)).unwrap_or(of_type.len());
    of_type.get(..end.max(1)).unwrap_or(of_type)
}

/// The [`constructor`] of a type, unless the type is a parameter, or a closure: one scheme names
/// that after a generic function and the other after its instance.
fn type_head(of_type: &str) -> Option<&str> {
    let head = constructor(of_type);
    let is_parameter = head.starts_with(char::is_uppercase) && !head.contains("::");
    (!is_parameter && !of_type.contains('{')).then_some(head)
}

/// Splits at the first `separator` that is outside all brackets.
fn split_once<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let mut depth = 0usize;
    for (index, character) in text.char_indices() {
        match character {
            '<' | '(' | '[' | '{' => depth += 1,
            // The arrow of a function type; the legacy scheme writes its dash as a dot.
            '>' if text[..index].ends_with(['-', '.']) => {}
            '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 && text[index..].starts_with(separator) => {
                return Some((&text[..index], &text[index + separator.len()..]));
            }
            _ => {}
        }
    }
    None
}

fn split<'a>(text: &'a str, separator: &str) -> impl Iterator<Item = &'a str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let parts = split_once(text, separator);
        rest = parts.map(|(_, after)| after);
        Some(parts.map_or(text, |(before, _)| before))
    })
}
