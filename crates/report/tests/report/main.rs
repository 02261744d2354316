//! The figures of a report, and its page in a real browser.

mod accounts;
mod page;
mod properties;
mod verdict;

use reheat_loader::journal::{Event, Outcome, Site, Verdict};
use reheat_profile::{Profile, guid};
use reheat_report::{Account, Density, Evidence, Origin, Report, SourceText};

/// `main` has `scan` inlined, and calls `parse`, which is in a cycle with `item`.
const PROFILE: &str = "\
main:7100:1
 1: 100 parse:100
 2: scan:7000
  0: 1000
  1: 6000
parse:2000:400
 1: 400
 2: 1600 item:300
item:900:300
 1: 900 parse:300
";

fn evidence() -> Evidence {
    Evidence {
        density: Density {
            found: 80.0,
            enough: 50.0,
        },
        log: None,
        gain: None,
        origins: Vec::new(),
        files: Vec::new(),
        demangle: |symbol| symbol.into(),
    }
}

fn with_log(events: impl IntoIterator<Item = Event>) -> Evidence {
    Evidence {
        log: Some(Vec::from_iter(events)),
        ..evidence()
    }
}

/// One function, declared on line 1 of a file, with code at these offsets.
fn with_source(symbol: &str, offsets: &[u32], path: &str, text: &str) -> Evidence {
    Evidence {
        origins: vec![Origin {
            symbol: symbol.into(),
            declaration: Some((0, 1)),
            checksum: 0,
            lines: offsets.iter().map(|&offset| (offset, offset + 1)).collect(),
        }],
        files: vec![SourceText {
            path: path.into(),
            text: Ok(text.into()),
        }],
        ..evidence()
    }
}

fn with_report<T>(profile: &str, evidence: &Evidence, look: impl FnOnce(&Report) -> T) -> T {
    let mut profile = Profile::read(profile.as_bytes()).unwrap();
    look(&Report::new(&mut profile, evidence))
}

fn account(profile: &str, evidence: &Evidence, symbol: &str) -> Account<String> {
    with_report(profile, evidence, |report| {
        let refer = |name| Some(report.readable(name));
        report.account(report.find(symbol).unwrap(), usize::MAX, &refer)
    })
}

fn module(name: &str, is_post_link: bool) -> Event {
    let name = name.into();
    Event::Module { name, is_post_link }
}

fn function(name: &str, outcome: Outcome) -> Event {
    let name = name.into();
    Event::Function { name, outcome }
}

fn annotated(name: &str) -> Event {
    function(name, Outcome::Annotated { entry_count: 1 })
}

fn applied(names: &[&str]) -> Event {
    let guids = names.iter().map(|name| guid(name)).collect();
    Event::Applied { guids }
}

fn call(context: &[(&str, u32)], callee: &str, count: u64, verdict: Verdict) -> Event {
    let site = |&(function, line): &(&str, u32)| Site {
        function: function.into(),
        line,
        discriminator: 0,
    };
    Event::Call {
        context: context.iter().map(site).collect(),
        callee: callee.into(),
        count,
        verdict,
    }
}
