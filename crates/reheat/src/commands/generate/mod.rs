//! `reheat generate`.

mod binaries;
mod context_flags;
mod llvm_flags;
mod report;
mod tuning;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::ArgGroup;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use reheat_generate::{Generated, Options, Recording};
use reheat_profile::{Format, WriteOptions};

use crate::input;
use crate::output::Output;
pub use report::explain;
use tuning::Tuning;

const EXAMPLES: &str = "\
Examples:
  reheat generate --binary app --perfdata app.data --output app.prof
  reheat generate --perfdata perf.data                    list the recorded binaries
  reheat generate --perfdata a.data --perfdata b.data -o app.prof --format text
  perf record -b -o - ./app | reheat generate --binary app --perfdata - -o app.prof

The flags of llvm-profgen work too, and --policy llvm gives its defaults. --help lists them.";

/// Turn recordings of a binary into a profile
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true, allow_negative_numbers = true)]
#[command(group = ArgGroup::new("input").required(true).multiple(true))]
pub struct Args {
    /// The recorded executable, library or kernel [default: the obvious one]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// A recording by `reheat record` or `perf record`, or - for standard input; can be repeated
    #[arg(long, alias = "pd", value_name = "FILE", group = "input")]
    perfdata: Vec<PathBuf>,
    /// The output of `perf script --show-mmap-events -F ip,brstack`, or -; can be repeated
    #[arg(long, alias = "ps", value_name = "FILE", group = "input")]
    perfscript: Vec<PathBuf>,
    /// Counts of addresses, as --skip-symbolization writes them
    #[arg(
        long,
        alias = "up",
        value_name = "FILE",
        group = "input",
        requires = "binary"
    )]
    #[arg(conflicts_with_all = ["perfdata", "perfscript", "skip_symbolization"])]
    unsymbolized_profile: Option<PathBuf>,
    /// A profile of the binary, to pre-inline or trim
    #[arg(
        long,
        value_name = "FILE",
        group = "input",
        requires = "binary",
        hide_short_help = true
    )]
    #[arg(conflicts_with_all = ["perfdata", "perfscript", "unsymbolized_profile", "skip_symbolization"])]
    llvm_sample_profile: Option<PathBuf>,
    /// Where to write the profile, or - for standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The format of the profile
    #[arg(long, default_value = "extbinary")]
    format: FormatName,
    /// Print the summary, or the list of binaries, as JSON on standard output
    #[arg(long)]
    json: bool,
    /// How many threads to use [default: all cores]
    #[arg(long, short = 'j', value_name = "N")]
    threads: Option<usize>,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    Extbinary,
    Text,
    Binary,
    Gcc,
}

impl From<FormatName> for Format {
    fn from(name: FormatName) -> Self {
        match name {
            FormatName::Extbinary => Self::ExtBinary,
            FormatName::Text => Self::Text,
            FormatName::Binary => Self::Binary,
            FormatName::Gcc => Self::Gcc,
        }
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut options = args.tuning.options()?;
    if !matches!(args.format, FormatName::Extbinary) {
        options.symbol_list = None;
    }
    if let Some(threads) = args.threads {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build_global()?;
    }
    let recordings = args.recordings();
    let Some(path) = &args.output else {
        if args.binary.is_some() {
            bail!("--output is missing: say where to write the profile");
        }
        binaries::list(&recordings, &options, args.json)?;
        return Ok(ExitCode::SUCCESS);
    };
    args.check_output(path)?;
    let output = Output::create(path)?;
    let binary = match &args.binary {
        Some(binary) => binary.clone(),
        None => binaries::pick(&recordings, &options)?,
    };
    args.generate(&recordings, &binary, options, output)?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn recordings(&self) -> Vec<Recording> {
        let path = |path: &PathBuf| {
            if path == "-" {
                "/dev/stdin".into()
            } else {
                path.clone()
            }
        };
        let data = self.perfdata.iter().map(path).map(Recording::PerfData);
        data.chain(self.perfscript.iter().map(path).map(Recording::PerfScript))
            .collect()
    }

    fn check_output(&self, output: &Path) -> anyhow::Result<()> {
        if self.json && output == "-" {
            bail!("--json and `--output -` both need standard output; write the profile to a file");
        }
        let inputs = self
            .perfdata
            .iter()
            .chain(&self.perfscript)
            .chain(&self.binary);
        if let Ok(replaced) = output.canonicalize()
            && replaced.is_file()
            && inputs
                .filter_map(|input| input.canonicalize().ok())
                .any(|input| input == replaced)
        {
            bail!(
                "{} is an input; give --output another name",
                output.display()
            );
        }
        Ok(())
    }

    fn generate(
        &self,
        recordings: &[Recording],
        binary: &Path,
        mut options: Options,
        mut output: Output,
    ) -> anyhow::Result<()> {
        let bar = show_progress(recordings, &mut options);
        let base = self.tuning.address_base();
        let cannot_write = || {
            format!(
                "cannot write {}",
                self.output.as_deref().unwrap_or(binary).display()
            )
        };
        if self.tuning.skip_symbolization {
            let (text, samples) =
                reheat_generate::count_addresses(recordings, binary, base, &options)
                    .map_err(explain)?;
            bar.finish_and_clear();
            output
                .write_all(text.as_bytes())
                .with_context(cannot_write)?;
            output.commit()?;
            return report::samples(&samples, self.json);
        }
        let generated = match (&self.unsymbolized_profile, &self.llvm_sample_profile) {
            (Some(path), _) => reheat_generate::symbolize_addresses(path, binary, base, &options),
            (_, Some(path)) => {
                reheat_generate::reprocess(&input::read_profile(path)?, binary, &options)
            }
            _ => reheat_generate::generate(recordings, binary, &options),
        };
        bar.finish_and_clear();
        let Generated { profile, summary } = generated.map_err(explain)?;
        let format = Format::from(self.format);
        let md5 = self.tuning.use_md5 && format == Format::ExtBinary;
        if self.tuning.use_md5 && !md5 {
            eprintln!("warning: --use-md5 is ignored; it needs --format extbinary");
        }
        profile
            .write(
                &mut output,
                &WriteOptions {
                    md5,
                    ..format.into()
                },
            )
            .with_context(cannot_write)?;
        output.commit()?;
        report::summary(&summary, profile.flavour(), self.json)
    }
}

/// A bar on a terminal, which appears once the reading has taken a second.
fn show_progress(recordings: &[Recording], options: &mut Options) -> ProgressBar {
    let size = |recording: &Recording| {
        recording
            .path()
            .metadata()
            .ok()
            .filter(|file| file.is_file())
            .map(|file| file.len())
    };
    let bar = ProgressBar::with_draw_target(
        recordings.iter().map(size).sum(),
        ProgressDrawTarget::hidden(),
    );
    let template = match bar.length() {
        Some(_) => "reading {wide_bar} {bytes}/{total_bytes} {eta}",
        None => "reading {bytes} {bytes_per_sec}",
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    let shown = bar.clone();
    options.progress = Some(Box::new(move |bytes| {
        shown.inc(bytes);
        if shown.is_hidden() && shown.elapsed().as_secs() > 0 {
            shown.set_draw_target(ProgressDrawTarget::stderr());
        }
    }));
    bar
}
