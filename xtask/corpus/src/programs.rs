//! The programs. Our part of each is in `programs/`.

use crate::{Input, Language, Package, Program, Recipe, clang};

/// Every program.
pub static ALL: [&Program; 5] = [&LUA, &SQLITE, &LUAU, &SYN, &LOGS];

/// The Lua interpreter: 30 small C files, one of them with a computed `goto` for dispatch.
pub static LUA: Program = Program {
    name: "lua",
    recipe: Recipe::Clang(clang::Recipe {
        language: Language::C,
        package: Package {
            name: "lua-src",
            version: "551.1.1",
        },
        sources: &["lua-5.4.9"],
        includes: &["lua-5.4.9"],
        // Without its random seeds, every run does the same work.
        flags: &[
            "-DLUA_USE_POSIX",
            "-Dluai_makeseed(L)=0",
            "-Dl_randomizePivot()=0",
        ],
    }),
    train: Input::Ours("train.lua"),
    test: Input::Ours("test.lua"),
};

/// SQLite on a database in memory: one C file of 260,000 lines.
pub static SQLITE: Program = Program {
    name: "sqlite",
    recipe: Recipe::Clang(clang::Recipe {
        language: Language::C,
        package: Package {
            name: "libsqlite3-sys",
            version: "0.41.0",
        },
        sources: &["sqlite3"],
        includes: &["sqlite3"],
        flags: &[
            "-DSQLITE_THREADSAFE=0",
            "-DSQLITE_OMIT_LOAD_EXTENSION",
            "-DSQLITE_TEMP_STORE=3",
        ],
    }),
    train: Input::Ours("train.sql"),
    test: Input::Ours("test.sql"),
};

/// Luau's compiler and virtual machine: C++ that walks syntax trees with virtual calls, and throws
/// exceptions for errors.
pub static LUAU: Program = Program {
    name: "luau",
    recipe: Recipe::Clang(clang::Recipe {
        language: Language::Cxx,
        package: Package {
            name: "luau0-src",
            version: "0.24.0",
        },
        sources: &[
            "luau/Ast/src",
            "luau/Bytecode/src",
            "luau/Common/src",
            "luau/Compiler/src",
            "luau/VM/src",
        ],
        includes: &[
            "luau/Ast/include",
            "luau/Bytecode/include",
            "luau/Common/include",
            "luau/Compiler/include",
            "luau/VM/include",
        ],
        flags: &["-std=c++17", "-fno-math-errno"],
    }),
    train: Input::Ours("train.lua"),
    test: Input::Ours("test.lua"),
};

/// Parses, walks and prints Rust source with syn.
pub static SYN: Program = Program {
    name: "syn",
    recipe: Recipe::Cargo,
    train: Input::SourcesOf(Package {
        name: "serde_json",
        version: "1.0.158",
    }),
    test: Input::SourcesOf(Package {
        name: "clap_builder",
        version: "4.6.10",
    }),
};

/// Turns logs into JSON and queries them, with regex and serde_json.
pub static LOGS: Program = Program {
    name: "logs",
    recipe: Recipe::Cargo,
    train: Input::Ours("train.json"),
    test: Input::Ours("test.json"),
};
