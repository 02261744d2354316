//! From the places that a profile names to lines of source, by way of the binary's instructions.

use anyhow::{Context, Result};
use reheat_binary::{Binary, Functions, Inlinee, Kind, Part, Place, Probes, Sources};
use reheat_profile::Profile;
use reheat_report::Origin;
use rustc_hash::{FxHashMap, FxHashSet};

/// The origin of each function of `profile` that `binary` has, and the files that they refer to.
pub fn find<'a>(binary: &Binary<'a>, profile: &Profile) -> Result<(Sources<'a>, Vec<Origin>)> {
    let is_profiled = |name: &str| profile.names().find(name).is_some();
    let symbols = binary.symbols().in_code().iter();
    // GCC's clones, such as `f.isra.0`, have the samples of `f`.
    let symbols = symbols.filter(|it| {
        is_profiled(it.unnumbered_name()) || it.name.split('.').next().is_some_and(is_profiled)
    });
    let starts: Vec<_> = symbols.map(|symbol| symbol.address).collect();
    let mut functions = Functions::holding(binary, &starts, false)?;
    functions.describe(binary)?;
    let sources = Sources::of(binary, &functions)?;

    let mut finder = Finder {
        sources: &sources,
        found: FxHashMap::default(),
    };
    if profile.flavour().probes {
        let sections = binary.probe_sections().with_context(|| {
            format!(
                "the profile counts pseudo probes, and {} has none\n\
                 help: give the binary that was recorded",
                binary.path().display()
            )
        })?;
        let probes = Probes::decode(sections, binary, &functions)?;
        for inlinee in probes.inlinees() {
            finder.add_probes(inlinee, &probes, &functions);
        }
    } else {
        for part in functions.parts() {
            finder.add_lines(part);
        }
    }

    let profiled = (finder.found.into_iter()).filter(|(name, _)| is_profiled(name));
    let origins = profiled.map(|(name, Found { checksum, lines })| {
        let mut lines = Vec::from_iter(lines);
        lines.sort_unstable();
        Origin {
            symbol: name.into(),
            declaration: sources.declaration(name),
            checksum,
            lines,
        }
    });
    let origins = origins.collect();
    Ok((sources, origins))
}

#[derive(Default)]
struct Found {
    checksum: u64,
    lines: FxHashSet<(u32, u32)>,
}

struct Finder<'s, 'a> {
    sources: &'s Sources<'a>,
    found: FxHashMap<&'a str, Found>,
}

impl<'a> Finder<'_, 'a> {
    fn add(&mut self, function: &'a str, place: u32, line: u32) {
        let found = self.found.entry(function).or_default();
        found.lines.insert((place, line));
    }

    fn add_lines(&mut self, part: &Part<'a>) {
        let same_line = |a: &Place, b: &Place| (a.scope, a.line) == (b.scope, b.line);
        for place in part.places.chunk_by(same_line).map(|run| &run[0]) {
            let scope = &part.scopes[place.scope as usize];
            let line = self.own_line(part, place);
            self.add(scope.name, scope.line_offset(place.line), line);
        }
        for scope in &part.scopes {
            if let Some(caller) = scope.parent.map(|parent| &part.scopes[parent as usize]) {
                let line = scope.call_line;
                self.add(caller.name, caller.line_offset(line), line);
            }
        }
    }

    /// A probe has no line. It stands before an instruction, and all from there to the next
    /// branch run as often as it does.
    fn add_probes(
        &mut self,
        inlinee: &Inlinee<'a>,
        probes: &Probes<'a>,
        functions: &Functions<'a>,
    ) {
        self.found.entry(inlinee.name).or_default().checksum = inlinee.checksum;
        let caller = (inlinee.caller).map(|(id, site)| (probes.inlinee(id).name, site));
        if let Some((caller, site)) = caller {
            self.add(caller, site, 0);
        }
        for probe in &inlinee.probes {
            self.add(inlinee.name, probe.index, 0);
            let Some(part) = functions.part_at(probe.address) else {
                continue;
            };
            for place in &part.places[part.indices(&(probe.address..part.range.end))] {
                if let Some(line) = self.line_in(inlinee.name, part, place) {
                    self.add(inlinee.name, probe.index, line);
                    if let Some((caller, site)) = caller.filter(|it| it.0 != inlinee.name) {
                        let line = self.line_in(caller, part, place);
                        self.add(caller, site, line.unwrap_or(0));
                    }
                }
                if probe.is_call || !matches!(place.instruction.kind, Kind::Plain | Kind::Call) {
                    break;
                }
            }
        }
    }

    /// The line of `function` that an instruction belongs to, itself or through inlined calls.
    fn line_in(&self, function: &str, part: &Part, place: &Place) -> Option<u32> {
        let mut scope = &part.scopes[place.scope as usize];
        let mut line = self.own_line(part, place);
        while scope.name != function {
            line = scope.call_line;
            scope = &part.scopes[scope.parent? as usize];
        }
        Some(line)
    }

    /// The line of an instruction, or 0 if that is not in its function's file.
    fn own_line(&self, part: &Part, place: &Place) -> u32 {
        let declaration = (self.sources).declaration(part.scopes[place.scope as usize].name);
        let file = self.sources.file_at(place.instruction.address);
        if declaration.map(|(file, _)| file) == file {
            place.line
        } else {
            0
        }
    }
}
