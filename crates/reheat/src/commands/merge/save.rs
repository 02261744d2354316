//! Where and in which format `merge` writes.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use reheat_profile::{Flavour, Format, Profile, WriteError, WriteOptions};

use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Output", group = clap::ArgGroup::new("format"))]
pub struct Save {
    /// The file to replace, which may be one of the inputs; `-` is standard output
    #[arg(short, long, default_value = "-", value_name = "FILE")]
    output: PathBuf,

    /// LLVM's extensible binary format, which holds everything [default]
    #[arg(long, group = "format")]
    extbinary: bool,

    /// LLVM's text format
    #[arg(long, group = "format")]
    text: bool,

    /// LLVM's raw binary format
    #[arg(long, group = "format")]
    binary: bool,

    /// GCC's AutoFDO format, version 2
    #[arg(long, group = "format")]
    gcc: bool,

    /// Compress the extensible binary format
    #[arg(long, visible_alias = "compress")]
    compress_all_sections: bool,

    /// Store an MD5 hash in place of each name
    #[arg(long)]
    use_md5: bool,

    /// Set apart the functions without inlined callees, for ThinLTO back ends to skip
    #[arg(long)]
    split_layout: bool,

    /// Tell compilers that functions missing from the profile need not be cold
    #[arg(long)]
    gen_partial_profile: bool,

    /// Drop the coldest functions until the output fits; 0 means no limit
    #[arg(long, default_value = "0", value_name = "BYTES")]
    output_size_limit: u64,
}

impl Save {
    fn format(&self) -> Format {
        let flags = [
            (self.text, Format::Text),
            (self.binary, Format::Binary),
            (self.gcc, Format::Gcc),
        ];
        flags
            .into_iter()
            .find(|(set, _)| *set)
            .map_or(Format::ExtBinary, |(_, format)| format)
    }

    /// Reports what can be known to be wrong before any input is read.
    pub fn check(&self) -> anyhow::Result<()> {
        let format = self.format();
        ensure!(
            format == Format::Text || self.output != *"-" || !std::io::stdout().is_terminal(),
            "a binary profile is not written to a terminal\nhelp: add `-o FILE` or `--text`"
        );
        let flags = [
            (self.compress_all_sections, "--compress-all-sections"),
            (self.use_md5, "--use-md5"),
            (self.gen_partial_profile, "--gen-partial-profile"),
            (
                self.split_layout && format != Format::Text,
                "--split-layout",
            ),
        ];
        for (_, flag) in flags
            .iter()
            .filter(|(set, _)| *set && format != Format::ExtBinary)
        {
            eprintln!("warning: {flag} has no effect on the {format} format");
        }
        Ok(())
    }

    pub fn write(&self, profile: &mut Profile) -> anyhow::Result<()> {
        let options = WriteOptions {
            format: self.format(),
            compress: self.compress_all_sections,
            md5: self.use_md5,
            split: self.split_layout,
        };
        let losses = losses(profile, options.format);
        profile.set_flavour(Flavour {
            partial: self.gen_partial_profile || profile.flavour().partial,
            ..profile.flavour()
        });
        if self.output_size_limit > 0 {
            self.shrink(profile, &options)?;
        }
        output::write_with(&self.output, |out| {
            profile
                .write(out, &options)
                .map_err(|error| explain(error, profile))
        })?;
        for loss in losses {
            eprintln!(
                "warning: the {} format does not store {loss}",
                options.format
            );
        }
        Ok(())
    }

    fn shrink(&self, profile: &mut Profile, options: &WriteOptions) -> anyhow::Result<()> {
        let (limit, before) = (self.output_size_limit, profile.len());
        profile
            .shrink_to_fit(limit, options)
            .map_err(|error| explain(error, profile))?;
        ensure!(
            !profile.is_empty(),
            "not even the hottest function fits in {limit} bytes, so nothing was written\n\
             help: raise --output-size-limit"
        );
        if profile.len() < before {
            eprintln!(
                "note: kept the hottest {} of {before} functions to fit in {limit} bytes",
                profile.len()
            );
        }
        Ok(())
    }
}

/// What a format leaves out although it holds the samples.
fn losses(profile: &Profile, format: Format) -> Vec<&'static str> {
    let flavour = profile.flavour();
    let extras = [
        (!profile.symbols().is_empty(), "the symbol list"),
        (flavour.partial, "that the profile is partial"),
        (
            flavour.flow_sensitive,
            "that discriminators are flow-sensitive; read it with --profile-isfs",
        ),
    ];
    let lost = extras
        .into_iter()
        .filter(|&(has, _)| has && format != Format::ExtBinary);
    lost.map(|(_, what)| what).collect()
}

fn explain(error: WriteError, profile: &Profile) -> anyhow::Error {
    let flavour = profile.flavour();
    let fix = match error {
        WriteError::Io(error) => return error.into(),
        WriteError::Unsupported {
            format: Format::Gcc,
            ..
        } if flavour.flow_sensitive => "add --fs-discriminator-pass=base, or ",
        _ if flavour.contexts && !flavour.probes && !flavour.pre_inlined => {
            "add --convert-sample-profile-layout=nest, or "
        }
        _ => "",
    };
    anyhow!("{error}\nhelp: {fix}write --extbinary")
}
