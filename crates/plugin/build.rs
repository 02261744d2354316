//! Compiles the C++ bridge against the LLVM headers that `reheat` found.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=bridge");
    println!("cargo::rerun-if-env-changed=REHEAT_LLVM_HEADERS");
    println!("cargo::rerun-if-env-changed=REHEAT_BRIDGE_WERROR");
    if !cfg!(feature = "bridge") {
        return;
    }
    let headers =
        env::var("REHEAT_LLVM_HEADERS").expect("REHEAT_LLVM_HEADERS names LLVM 22's headers");
    // LLVM's symbols stay undefined: linking them would load a second LLVM into rustc.
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .opt_level(2)
        .flags(["-isystem", &headers])
        // rustc's LLVM exports no type information.
        .flags(["-fno-rtti", "-fno-exceptions", "-fvisibility=hidden"])
        .define("NDEBUG", None)
        .warnings_into_errors(env::var_os("REHEAT_BRIDGE_WERROR").is_some())
        .files(
            ["actions", "hot", "passes", "queries", "splitter"]
                .map(|name| format!("bridge/{name}.cpp")),
        )
        .compile("bridge");
}
