//! `cargo run -p reheat-corpus --example build PROGRAM [FLAG]...` builds a program, and prints the
//! commands of its two workloads.

use anyhow::Context;
use reheat_corpus::{Program, Workload};

fn main() -> anyhow::Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (name, flags) = args.split_first().context("name a program")?;
    let program = Program::named(name)?;
    let executable = program.build(flags)?;
    for workload in [Workload::Train, Workload::Test] {
        println!(
            "{} {} 20",
            executable.display(),
            program.input(workload)?.display()
        );
    }
    Ok(())
}
