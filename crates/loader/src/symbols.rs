//! The functions of a module, under the names that a profile has for them.

use reheat_profile::{Header, Name, Profile, SuffixPolicy, canonical_name};
use rustc_hash::FxHashMap;

use crate::compiler::{Function, FunctionId};
use crate::options::MatchOptions;

/// What compilers append, with a dot and perhaps a number, to a copy or a part of a function.
const CLONE_SUFFIXES: [&str; 9] = [
    "cleanup",
    "cold",
    "constprop",
    "destroy",
    "isra",
    "llvm",
    "part",
    "resume",
    "specialized",
];

/// The names that a profile may have for `function`, the better one first.
pub fn spellings<'a>(
    function: &'a Function,
    header: &Header,
    options: &MatchOptions,
) -> [&'a str; 2] {
    let canonical = |symbol, policy| canonical_name(symbol, policy, header.unique_suffixes);
    if options.cuts_at_first_dot || !function.suffix_policy.is_empty() {
        let policy = SuffixPolicy::from_attribute(&function.suffix_policy);
        return [canonical(&function.name, policy); 2];
    }
    let original = without_clone_suffixes(&function.name);
    [&function.name, original].map(|symbol| canonical(symbol, SuffixPolicy::Selected))
}

fn without_clone_suffixes(mut symbol: &str) -> &str {
    while let Some((stem, suffix)) = symbol.rsplit_once('.') {
        let is_number = suffix.bytes().all(|byte| byte.is_ascii_digit());
        if stem.ends_with(".__uniq") || !(is_number || CLONE_SUFFIXES.contains(&suffix)) {
            break;
        }
        symbol = stem;
    }
    symbol
}

/// A function of the module.
#[derive(Debug)]
pub struct Symbol {
    pub function: Function,
    /// Its name in the profile.
    pub name: Name,
    /// Whether the profile has that name anywhere, if only as the target of a call.
    pub is_mentioned: bool,
}

impl Symbol {
    /// Whether the loader should process it.
    pub fn takes_profile(&self) -> bool {
        self.function.is_defined && self.function.wants_profile
    }

    /// Whether samples can follow its body into a caller.
    pub fn can_be_inlined(&self) -> bool {
        self.function.is_defined && self.function.has_debug_info
    }
}

/// The functions of the module, by id and by name.
#[derive(Debug)]
pub struct Symbols {
    symbols: Vec<Symbol>,
    /// `None` where several functions have the same claim to a name.
    by_name: FxHashMap<Name, Option<FunctionId>>,
}

impl Symbols {
    /// Pairs functions with names, and adds to `profile` the names that it lacks.
    pub fn new(
        functions: Vec<Function>,
        profile: &mut Profile,
        header: &Header,
        options: &MatchOptions,
    ) -> Self {
        let mentioned = profile.names().len();
        let name_symbol = |function: Function| {
            let spellings = spellings(&function, header, options);
            let find = |spelling: &&str| profile.names().find(spelling);
            let mut found = spellings.iter().filter_map(find);
            let name = found.find(|name| name.index() < mentioned);
            Symbol {
                is_mentioned: name.is_some(),
                name: name.unwrap_or_else(|| profile.intern(spellings[0])),
                function,
            }
        };
        let symbols: Vec<Symbol> = functions.into_iter().map(name_symbol).collect();

        let mut by_name = FxHashMap::default();
        for (id, symbol) in (0..).map(FunctionId).zip(&symbols) {
            let entry = by_name.entry(symbol.name);
            entry.and_modify(|only| *only = None).or_insert(Some(id));
        }
        // A function that is spelled exactly so wins over its clones.
        for (id, symbol) in (0..).map(FunctionId).zip(&symbols) {
            if profile.names().text(symbol.name) == Some(&symbol.function.name) {
                by_name.insert(symbol.name, Some(id));
            }
        }
        Self { symbols, by_name }
    }

    /// Notes that the profile has, under another name, the functions that `is_renamed` accepts.
    pub fn mention(&mut self, is_renamed: impl Fn(Name) -> bool) {
        for symbol in &mut self.symbols {
            symbol.is_mentioned |= is_renamed(symbol.name);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (FunctionId, &Symbol)> {
        (0..).map(FunctionId).zip(&self.symbols)
    }

    /// The one function that goes by `name`.
    pub fn find(&self, name: Name) -> Option<FunctionId> {
        *self.by_name.get(&name)?
    }

    /// Whether any function goes by `name`.
    pub fn contains(&self, name: Name) -> bool {
        self.by_name.contains_key(&name)
    }

    /// Whether the module has the body of the function that goes by `name`.
    pub fn defines(&self, name: Name) -> bool {
        self.find(name)
            .is_some_and(|id| self[id].function.is_defined)
    }
}

impl std::ops::Index<FunctionId> for Symbols {
    type Output = Symbol;

    fn index(&self, id: FunctionId) -> &Symbol {
        &self.symbols[id.index()]
    }
}
