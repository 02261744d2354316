//! What a module and a profile both know about a function: its locations, and what they call.

use reheat_profile::{Location, Name, Profile};
use rustc_hash::FxHashMap;

/// What is called at a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callee {
    /// Nothing.
    None,
    /// A function pointer.
    Indirect,
    /// This function, which may have been inlined there.
    Named(Name),
}

/// A location with code. One location may have several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    /// Relative to the function, as in a profile.
    pub location: Location,
    /// What it calls.
    pub callee: Callee,
}

impl Site {
    pub(super) fn named_callee(&self) -> Option<Name> {
        match self.callee {
            Callee::Named(name) => Some(name),
            _ => None,
        }
    }
}

/// A line before the function's first wraps round to an offset from here up. Such offsets do not
/// move with the rest.
const FIRST_NEGATIVE_LINE: u32 = 0x8000;
/// In a long file the compiler's line 0 wraps round further, to a last line far from the others.
const GAP_TO_LINE_ZERO: u32 = 200;

/// How much of a function a module has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    /// Its name, and perhaps what is left of inlined copies.
    #[default]
    Mentioned,
    /// A body that has been optimised, and so lacks some of its lines and calls.
    Optimised,
    /// The body as it was written.
    Whole,
}

#[derive(Debug, Default)]
pub(super) struct Shape {
    /// Sorted and distinct.
    pub(super) sites: Vec<Site>,
    pub(super) checksum: u64,
    pub(super) presence: Presence,
}

impl Shape {
    pub(super) fn is_defined(&self) -> bool {
        self.presence != Presence::Mentioned
    }

    fn drop_line_zero(&mut self) {
        let mut lines = self.lines().rev();
        let Some(last) = lines.next() else { return };
        let before = lines.next().map_or(0, |sites| sites[0].location.line);
        if last[0].location.line - before > GAP_TO_LINE_ZERO {
            let kept = self.sites.len() - last.len();
            drop(lines);
            self.sites.truncate(kept);
        }
    }

    pub(super) fn lines(&self) -> impl DoubleEndedIterator<Item = &[Site]> + Clone {
        (self.sites).chunk_by(|a, b| a.location.line == b.location.line)
    }

    pub(super) fn line(&self, line: u32) -> &[Site] {
        let start = self.sites.partition_point(|s| s.location.line < line);
        let rest = &self.sites[start..];
        &rest[..rest.partition_point(|s| s.location.line == line)]
    }

    pub(super) fn callees(&self) -> impl Iterator<Item = Name> {
        self.sites.iter().filter_map(Site::named_callee)
    }
}

/// The sites of each function, gathered from all its copies.
///
/// For a module, collect a `(function, site)` for every instruction, in any order, and one for each
/// call that it was inlined through. Then [`declare`](Self::declare) its functions.
#[derive(Debug, Default)]
pub struct Shapes(FxHashMap<Name, Shape>);

impl FromIterator<(Name, Site)> for Shapes {
    fn from_iter<I: IntoIterator<Item = (Name, Site)>>(sites: I) -> Self {
        let mut shapes = FxHashMap::<Name, Shape>::default();
        for (function, site) in sites {
            let sites = &mut shapes.entry(function).or_default().sites;
            // The prologue is on the first line in a profile, but has no instruction in the IR.
            let is_prologue = site.location == Location::default() && site.callee == Callee::None;
            let can_move = site.location.line < FIRST_NEGATIVE_LINE && !is_prologue;
            if can_move && sites.last() != Some(&site) {
                sites.push(site);
            }
        }
        for shape in shapes.values_mut() {
            shape.sites.sort_unstable();
            shape.sites.dedup();
            shape.drop_line_zero();
        }
        Self(shapes)
    }
}

impl Shapes {
    /// Notes that the module has `function`, whether or not its sites were collected.
    pub fn declare(&mut self, function: Name, presence: Presence) {
        let shape = self.0.entry(function).or_default();
        shape.presence = shape.presence.max(presence);
    }

    /// Gives each function the checksum in its probe descriptor.
    pub fn set_checksums(&mut self, checksum: impl Fn(Name) -> Option<u64>) {
        for (&function, shape) in &mut self.0 {
            shape.checksum = checksum(function).unwrap_or(0);
        }
    }

    /// Each copy of a function shows only the calls that were sampled there, so all are merged.
    pub(super) fn of(profile: &Profile) -> Self {
        let site = |location, callee| Site { location, callee };
        let copies = || profile.functions().flat_map(|top| top.descendants());
        let in_bodies = copies().flat_map(|copy| {
            let lines = copy.lines().map(move |l| site(l.location, Callee::None));
            let targets = copy.targets().iter().map(|t| (t.location, t.name));
            let inlined = copy.callees().map(|(at, callee)| (at, callee.name()));
            let calls = (targets.chain(inlined)).map(move |(at, to)| site(at, Callee::Named(to)));
            lines.chain(calls).map(move |site| (copy.name(), site))
        });
        let calls = profile.functions().flat_map(|f| f.context().windows(2));
        let in_contexts = calls.map(|call| {
            let callee = Callee::Named(call[1].name);
            (call[0].name, site(call[0].location, callee))
        });
        let mut shapes: Self = in_bodies.chain(in_contexts).collect();
        for copy in copies().filter(|copy| copy.checksum() != 0) {
            shapes.0.entry(copy.name()).or_default().checksum = copy.checksum();
        }
        shapes
    }

    /// The shape of `function`, if any of its sites is known.
    pub(super) fn get(&self, function: Name) -> Option<&Shape> {
        self.0.get(&function).filter(|it| !it.sites.is_empty())
    }

    pub(super) fn defines(&self, function: Name) -> bool {
        self.0.get(&function).is_some_and(Shape::is_defined)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Name, &Shape)> {
        self.0.iter().map(|(&name, shape)| (name, shape))
    }

    /// Every function that has a shape or is called, with repeats.
    pub(super) fn mentioned(&self) -> impl Iterator<Item = Name> {
        (self.iter()).flat_map(|(name, shape)| shape.callees().chain([name]))
    }
}
