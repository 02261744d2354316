//! The programs. Our part of each is in `programs/`.

use crate::{Input, Language, Package, Program, Recipe, clang};

/// Every program. Defaults are tuned on the first five, and the other three only judge them.
pub static ALL: [&Program; 8] = [
    &LUA, &SQLITE, &ZSTD, &LEVELDB, &SYN, &LUAU, &LOGS, &SQLPARSER,
];

const fn package(name: &'static str, version: &'static str) -> Package {
    Package { name, version }
}

/// The Lua interpreter: 30 small C files, one of them with a computed `goto` for dispatch.
pub static LUA: Program = Program {
    name: "lua",
    recipe: lua("551.1.1", &["lua-5.4.9"]),
    older: Some(lua("548.1.2", &["lua-5.4.8"])),
    train: Input::Ours("train.lua"),
    test: Input::Ours("test.lua"),
};

const fn lua(version: &'static str, directory: &'static [&'static str]) -> Recipe {
    Recipe::Clang(clang::Recipe {
        language: Language::C,
        package: package("lua-src", version),
        sources: directory,
        unwanted: &[],
        includes: directory,
        // Without its random seeds, every run does the same work.
        flags: &[
            "-DLUA_USE_POSIX",
            "-Dluai_makeseed(L)=0",
            "-Dl_randomizePivot()=0",
        ],
    })
}

/// SQLite on a database in memory: one C file of 260,000 lines.
pub static SQLITE: Program = Program {
    name: "sqlite",
    recipe: sqlite("0.41.0"),
    older: Some(sqlite("0.36.0")),
    train: Input::Ours("train.sql"),
    test: Input::Ours("test.sql"),
};

const fn sqlite(version: &'static str) -> Recipe {
    Recipe::Clang(clang::Recipe {
        language: Language::C,
        package: package("libsqlite3-sys", version),
        sources: &["sqlite3"],
        unwanted: &["wasm32-wasi"],
        includes: &["sqlite3"],
        flags: &[
            "-DSQLITE_THREADSAFE=0",
            "-DSQLITE_OMIT_LOAD_EXTENSION",
            "-DSQLITE_TEMP_STORE=3",
        ],
    })
}

/// Zstandard at several levels: a few long loops, tuned by hand.
pub static ZSTD: Program = Program {
    name: "zstd",
    recipe: Recipe::Clang(clang::Recipe {
        language: Language::C,
        package: package("zstd-sys", "2.2.1"),
        sources: &[
            "zstd/lib/common",
            "zstd/lib/compress",
            "zstd/lib/decompress",
        ],
        unwanted: &[],
        includes: &["zstd/lib"],
        flags: &["-DZSTD_DISABLE_ASM"],
    }),
    older: None,
    train: Input::Within(package("libsqlite3-sys", "0.41.0"), "sqlite3/sqlite3.c"),
    test: Input::Within(package("katex", "0.4.6"), "vendor/katex.min.js"),
};

/// LevelDB in memory: C++ in which every comparison and every step of an iterator is a virtual call.
pub static LEVELDB: Program = Program {
    name: "leveldb",
    recipe: Recipe::Clang(clang::Recipe {
        language: Language::Cxx,
        package: package("leveldb-sys", "2.0.9"),
        sources: &[
            "deps/leveldb-1.22/db",
            "deps/leveldb-1.22/helpers/memenv",
            "deps/leveldb-1.22/table",
            "deps/leveldb-1.22/util",
        ],
        unwanted: &["test", "bench", "leveldbutil", "windows"],
        includes: &["deps/leveldb-1.22", "deps/leveldb-1.22/include"],
        flags: &[
            "-DNDEBUG",
            "-DLEVELDB_PLATFORM_POSIX",
            "-DLEVELDB_IS_BIG_ENDIAN=0",
        ],
    }),
    older: None,
    train: Input::Ours("train.mix"),
    test: Input::Ours("test.mix"),
};

/// Luau's compiler and virtual machine: C++ that walks syntax trees with virtual calls, and throws
/// exceptions for errors.
pub static LUAU: Program = Program {
    name: "luau",
    recipe: Recipe::Clang(clang::Recipe {
        language: Language::Cxx,
        package: package("luau0-src", "0.24.0"),
        sources: &[
            "luau/Ast/src",
            "luau/Bytecode/src",
            "luau/Common/src",
            "luau/Compiler/src",
            "luau/VM/src",
        ],
        unwanted: &[],
        includes: &[
            "luau/Ast/include",
            "luau/Bytecode/include",
            "luau/Common/include",
            "luau/Compiler/include",
            "luau/VM/include",
        ],
        flags: &["-std=c++17", "-fno-math-errno"],
    }),
    older: None,
    train: Input::Ours("train.lua"),
    test: Input::Ours("test.lua"),
};

/// Parses, walks and prints Rust source with syn.
pub static SYN: Program = Program {
    name: "syn",
    recipe: Recipe::Cargo(&[]),
    older: Some(Recipe::Cargo(&[
        package("syn", "2.0.111"),
        package("quote", "1.0.42"),
        package("proc-macro2", "1.0.103"),
        package("unicode-ident", "1.0.22"),
    ])),
    train: Input::Within(package("serde_json", "1.0.158"), "src"),
    test: Input::Within(package("clap_builder", "4.6.10"), "src"),
};

/// Turns logs into JSON and queries them, with regex and serde_json.
pub static LOGS: Program = Program {
    name: "logs",
    recipe: Recipe::Cargo(&[]),
    older: Some(Recipe::Cargo(&[
        package("regex", "1.12.2"),
        package("regex-automata", "0.4.13"),
        package("regex-syntax", "0.8.8"),
        package("aho-corasick", "1.1.4"),
        package("serde_json", "1.0.148"),
        package("serde", "1.0.228"),
        package("memchr", "2.7.6"),
        package("itoa", "1.0.17"),
        package("zmij", "1.0.2"),
    ])),
    train: Input::Ours("train.json"),
    test: Input::Ours("test.json"),
};

/// Parses, walks, copies and prints SQL with sqlparser: the largest of the programs.
pub static SQLPARSER: Program = Program {
    name: "sqlparser",
    recipe: Recipe::Cargo(&[]),
    older: None,
    train: Input::Ours("train.sql"),
    test: Input::Ours("test.sql"),
};
