//! The `cargo reheat` executable, which is also its own wrapper around rustc.

fn main() -> std::process::ExitCode {
    reheat::cargo_reheat()
}
