//! The JSON of `show`. Functions have the shape that llvm-profdata gives them.

use std::io::{self, Write};

use reheat_profile::{Function, Location, Names, Profile, Section, Spelling, Summary};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::Overview;

pub fn write(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

pub fn overview(overview: &Overview, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let profile = overview.profile;
    let flavour = profile.flavour();
    let cutoffs = summary.cutoffs.iter().map(|entry| {
        json!({"cutoff": entry.cutoff, "min_count": entry.min_count, "lines": entry.num_counts})
    });
    let figures = json!({
        "format": overview.format.to_string(),
        "flavour": {
            "probes": flavour.probes,
            "contexts": flavour.contexts,
            "pre_inlined": flavour.pre_inlined,
            "flow_sensitive": flavour.flow_sensitive,
            "partial": flavour.partial,
            "md5": profile.names().has_md5(),
        },
        "samples": overview.total,
        "functions": summary.num_functions,
        "contexts": if flavour.contexts { profile.len() } else { 0 },
        "symbols": profile.symbols().len(),
        "summary": {
            "lines": summary.num_counts,
            "total_count": summary.total_count,
            "max_count": summary.max_count,
            "max_function_count": summary.max_function_count,
            "hot_threshold": profile.summary().hot_threshold(),
            "cold_threshold": profile.summary().cold_threshold(),
            "cutoffs": cutoffs.collect::<Vec<_>>(),
        },
        "hottest": overview.hottest,
    });
    write(&figures, out)
}

pub fn sections(sections: &[Section], out: &mut dyn Write) -> io::Result<()> {
    let entry = |s: &Section| json!({"name": s.name(), "offset": s.offset, "size": s.size, "flags": s.flag_names()});
    write(&sections.iter().map(entry).collect::<Vec<_>>(), out)
}

/// An array of the chosen functions, or of all. Its items are encoded on all threads.
pub fn functions(
    profile: &Profile,
    chosen: Option<&[Function]>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let first = chosen.map_or(profile.functions().next(), |chosen| chosen.first().copied());
    let Some(first) = first else {
        return writeln!(out, "[]");
    };
    super::write_functions(profile, chosen, out, |function, out| {
        let mut item = Instance::new(profile.names(), function);
        item.head = Some(function.head());
        item.context = (function.context().len() > 1).then(|| profile.label(function).to_string());
        // An array of this one item indents it. Its brackets give way to those of the whole.
        let start = out.len();
        serde_json::to_writer_pretty(&mut *out, &[item]).expect("memory takes any value");
        out.truncate(out.len() - "\n]".len());
        if (function.name(), function.context()) != (first.name(), first.context()) {
            out[start] = b',';
        }
    })?;
    writeln!(out, "\n]")
}

#[derive(Serialize)]
struct Instance<'a> {
    name: Symbol<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<String>,
    total: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    head: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    body: Vec<Place<'a, u64>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    callsites: Vec<Place<'a, [Instance<'a>; 1]>>,
}

#[derive(Serialize)]
struct Place<'a, Samples> {
    line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    discriminator: Option<u32>,
    samples: Samples,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    calls: Vec<Call<'a>>,
}

#[derive(Serialize)]
struct Call<'a> {
    function: Symbol<'a>,
    samples: u64,
}

struct Symbol<'a>(Spelling<'a>);

impl Serialize for Symbol<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'a> Instance<'a> {
    fn new(names: &'a Names, function: Function) -> Self {
        let body = function.lines().map(|line| {
            let calls = line.targets.iter().map(|target| Call {
                function: Symbol(names.spelling(target.name)),
                samples: target.count,
            });
            Place::new(line.location, line.count, calls.collect())
        });
        let callsites = (function.callees()).map(|(call_site, callee)| {
            Place::new(call_site, [Self::new(names, callee)], Vec::new())
        });
        Self {
            name: Symbol(names.spelling(function.name())),
            context: None,
            total: function.total(),
            head: None,
            body: body.collect(),
            callsites: callsites.collect(),
        }
    }
}

impl<'a, Samples> Place<'a, Samples> {
    fn new(location: Location, samples: Samples, calls: Vec<Call<'a>>) -> Self {
        Self {
            line: location.line,
            discriminator: Some(location.discriminator).filter(|&value| value != 0),
            samples,
            calls,
        }
    }
}
