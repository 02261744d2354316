//! Function names as people read them.

use std::borrow::Cow;

use reheat_profile::{Function, Name, Names, Spelling};

/// The Rust or C++ name behind a symbol, or the symbol itself if it is neither.
pub fn demangle(symbol: &str) -> Cow<'_, str> {
    // Rust's older scheme is also valid C++ mangling, but only Rust's reading drops the hash.
    if let Ok(name) = rustc_demangle::try_demangle(symbol) {
        return format!("{name:#}").into();
    }
    // Without the prefix, a C function called `f` would be read as the type `float`.
    if !symbol.starts_with("_Z") {
        return symbol.into();
    }
    let (stem, suffix) = symbol.split_at(symbol.find('.').unwrap_or(symbol.len()));
    let parsed = cpp_demangle::Symbol::new(stem).ok();
    match parsed.and_then(|parsed| parsed.demangle().ok()) {
        Some(name) => (name + suffix).into(),
        None => symbol.into(),
    }
}

/// The readable form of a name in a profile, safe to print to a terminal.
pub fn readable(names: &Names, name: Name) -> Cow<'_, str> {
    match names.spelling(name) {
        Spelling::Text(symbol) => match demangle(symbol) {
            text if text.contains(char::is_control) => text.escape_debug().to_string().into(),
            text => text,
        },
        md5 => md5.to_string().into(),
    }
}

/// The readable name of a function, after its callers if it is a context.
pub fn readable_label(names: &Names, function: Function) -> String {
    let callers = function.context().iter().rev().skip(1).rev();
    let callers =
        callers.map(|frame| format!("{}:{} @ ", readable(names, frame.name), frame.location));
    callers.collect::<String>() + &readable(names, function.name())
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn reads_rust_and_cpp_and_leaves_c_alone() {
        assert_eq!(
            demangle("_ZN4core3fmt5write17h0123456789abcdefE"),
            "core::fmt::write"
        );
        assert_eq!(demangle("_RNvCs1234_5crate4main"), "crate::main");
        assert_eq!(
            demangle("_ZL4scanPKc.__uniq.42"),
            "scan(char const*).__uniq.42"
        );
        assert_eq!(demangle("f"), "f");
        assert_eq!(demangle("_Zbroken"), "_Zbroken");
    }
}
