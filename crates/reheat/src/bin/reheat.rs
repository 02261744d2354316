//! The `reheat` executable.

fn main() -> std::process::ExitCode {
    reheat::reheat()
}
