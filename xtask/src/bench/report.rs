//! `cargo xtask bench report`: how soon a large page is written, and how soon it can be used.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::{Result, ensure};
use reheat_browser::Browser;
use reheat_corpus::Key;
use reheat_measure::Metric;

use super::profiles::synthetic::Recording;
use crate::table::Table;
use crate::tools;

/// Time writing a report, and opening, searching and sorting it in headless Chromium
#[derive(clap::Args)]
pub struct Args {
    /// The top-level functions of each made-up profile. Each brings three or four more, inlined.
    #[arg(long, value_delimiter = ',', default_value = "20000,100000")]
    functions: Vec<u64>,
    /// Time these profiles too
    #[arg(long, num_args = 1.., value_name = "PROFILE")]
    also: Vec<PathBuf>,
    /// Runs of each step; 0 only makes the inputs
    #[arg(long, default_value_t = 3)]
    rounds: usize,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let reheat = tools::reheat()?;
    let made_up = args.functions.iter().map(|&size| made_up(size, &reheat));
    let profiles = [made_up.collect::<Result<_>>()?, args.also].concat();
    let mut table = Table::new([
        "Profile",
        "Write, s",
        "Page, MB",
        "Open, s",
        "Search, s",
        "Sort, s",
    ]);
    for profile in profiles.iter().filter(|_| args.rounds > 0) {
        let page = tempfile::Builder::new().suffix(".html").tempfile()?;
        let mut command = Command::new(&reheat);
        command
            .arg("report")
            .arg(profile)
            .arg("-o")
            .arg(page.path());
        let writing = reheat_measure::interleave(&mut [command], args.rounds)?;
        let (label, [open, search, sort]) = browse(page.path(), args.rounds)?;
        table.row([
            label,
            format!("{:.2}", writing[0].median(Metric::Wall)),
            format!("{:.1}", fs::metadata(page.path())?.len() as f64 / 1e6),
            format!("{open:.2}"),
            format!("{search:.2}"),
            format!("{sort:.2}"),
        ]);
    }
    print!("{table}");
    Ok(ExitCode::SUCCESS)
}

type Step<'a> = &'a dyn Fn(&mut Browser) -> Result<()>;

/// What the page says of its profile, and the median seconds until each step has been drawn.
fn browse(page: &Path, rounds: usize) -> Result<(String, [f64; 3])> {
    let mut browser = Browser::start(1400, 900)?;
    let steps: [Step; 3] = [
        &|browser| browser.open(page),
        &|browser| browser.type_text("/e"),
        &|browser| browser.click("#sort-name button", 3, 3),
    ];
    let mut seconds = [const { Vec::new() }; 3];
    for _ in 0..rounds {
        for (step, seconds) in steps.iter().zip(&mut seconds) {
            let start = Instant::now();
            step(&mut browser)?;
            ensure!(!browser.texts("#table-body .row")?.is_empty(), "no rows");
            seconds.push(start.elapsed().as_secs_f64());
        }
    }
    let median = |mut seconds: Vec<f64>| {
        seconds.sort_by(f64::total_cmp);
        seconds[seconds.len() / 2]
    };
    Ok((browser.texts("#subtitle")?.concat(), seconds.map(median)))
}

fn made_up(functions: u64, reheat: &Path) -> Result<PathBuf> {
    let key = Key::new("report").text(include_str!("profiles/synthetic.rs"));
    let directory = key.text(functions.to_string()).directory(|directory| {
        let text = directory.join("profile.txt");
        let mut recording = Recording {
            out: BufWriter::new(File::create(&text)?),
            run: fastrand::Rng::with_seed(0),
            coverage: 1.0,
        };
        (0..functions).try_for_each(|index| recording.function(index))?;
        recording.out.flush()?;
        let mut merge = Command::new(reheat);
        merge.arg("merge").arg(&text).arg("-o");
        tools::run(merge.arg(directory.join("profile")))?;
        Ok(fs::remove_file(text)?)
    })?;
    Ok(directory.join("profile"))
}
