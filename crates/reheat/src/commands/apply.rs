//! `reheat apply`: the loader alone, on one module of LLVM IR.

use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, bail, ensure};

use crate::compiler::tuning::LoaderArgs;
use crate::compiler::{LLVM_VERSION, plugin};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  reheat apply app.ll --profile app.prof -o out.ll --remarks
  reheat apply app.ll --profile app.prof -o out.ll --policy llvm --sample-profile-use-profi";

/// Run only the loader on a module of LLVM IR, by way of opt
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The module, as text or bitcode
    input: PathBuf,
    /// The sample profile
    #[arg(long, value_name = "FILE", alias = "sample-profile-file")]
    profile: PathBuf,
    /// Where to write the module: as bitcode if the name ends in .bc, and otherwise as text
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Explain each decision on standard error
    #[arg(long)]
    remarks: bool,
    /// Log each decision to a file in this directory
    #[arg(long, value_name = "DIRECTORY")]
    log: Option<PathBuf>,
    /// LLVM 22's opt
    #[arg(long, value_name = "PROGRAM", default_value = "opt-22")]
    opt: PathBuf,
    #[command(flatten)]
    loader: LoaderArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(absence) = plugin::absence(LLVM_VERSION) {
        bail!("the loader runs in the plugin, and {absence}");
    }
    // The plugin reads only what the module needs, and reports what is wrong with that.
    crate::input::identify(&args.profile)?;
    let mut settings = args.loader.settings()?;
    settings.profile = Some(args.profile);
    settings.log = args.log;

    let mut opt = Command::new(&args.opt);
    opt.arg("-load-pass-plugin").arg(plugin::unpack()?);
    opt.arg(format!("-reheat-settings={}", settings.to_json()?));
    opt.args(["-passes=reheat", "-o", "-"]);
    if args
        .output
        .extension()
        .is_none_or(|extension| extension != "bc")
    {
        opt.arg("-S");
    }
    if args.remarks {
        opt.args(["-pass-remarks=reheat", "-pass-remarks-missed=reheat"]);
    }
    let mut output = Output::create(&args.output)?;
    opt.arg("--").arg(&args.input);
    opt.stdout(Stdio::from(output.file()?.try_clone()?));

    let status = opt.status().with_context(|| {
        let opt = args.opt.display();
        format!("cannot run {opt}; install llvm-{LLVM_VERSION}, or name its opt with --opt")
    })?;
    ensure!(
        status.success(),
        "could not apply the profile to {}",
        args.input.display()
    );
    output.commit()?;
    Ok(ExitCode::SUCCESS)
}
