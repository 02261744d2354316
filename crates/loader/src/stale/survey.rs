//! The shapes of a module's functions, from the compiler.

use reheat_profile::Name;

use super::{Callee, Presence, Shapes, Site};
use crate::compiler::{self, Detail, FrameId, FunctionId, Instruction};
use crate::module::Loader;
use crate::symbols::Symbol;

impl Loader<'_> {
    /// Reads the bodies of the functions that `wanted` accepts, and notes the others by name.
    pub(crate) fn survey(&mut self, wanted: impl Fn(&Symbol) -> bool) -> Shapes {
        let readable = |symbol: &Symbol| symbol.function.is_defined && wanted(symbol);
        let functions = self.symbols.iter().filter(|(_, symbol)| readable(symbol));
        let functions: Vec<FunctionId> = functions.map(|(function, _)| function).collect();
        let mut sites = Vec::new();
        for function in functions {
            Survey {
                own_name: self.symbols[function].name,
                loader: self,
                sites: &mut sites,
                frame_names: Vec::new(),
            }
            .read(function);
        }

        let mut shapes: Shapes = sites.into_iter().collect();
        for (_, symbol) in self.symbols.iter() {
            // A clone is a part or a special case of the function that it is named after.
            let is_original = (self.profile.names().text(symbol.name))
                .is_none_or(|name| name == symbol.function.name);
            let presence = match symbol.function.is_defined {
                false => Presence::Mentioned,
                true if self.phase.is_post_link() || !is_original => Presence::Optimised,
                true => Presence::Whole,
            };
            shapes.declare(symbol.name, presence);
        }
        shapes.set_checksums(|name| self.checksum(name));
        shapes
    }
}

struct Survey<'l, 'c> {
    loader: &'l mut Loader<'c>,
    own_name: Name,
    sites: &'l mut Vec<(Name, Site)>,
    /// By frame id: whether the frame was looked up, and whose body it is.
    frame_names: Vec<Option<Option<Name>>>,
}

impl Survey<'_, '_> {
    fn read(&mut self, function: FunctionId) {
        let addressing = self.loader.addressing();
        self.loader.compiler.open(function, addressing);
        let body = self.loader.compiler.body(Detail::Everything);
        for instruction in body.blocks().flat_map(|block| block.instructions) {
            let callee = match instruction {
                Instruction::Call(call) => match call.callee {
                    compiler::Callee::Direct(to) => Callee::Named(self.loader.symbols[to].name),
                    _ => Callee::Indirect,
                },
                Instruction::Other(..) => Callee::None,
            };
            if let Some(position) = instruction.position() {
                self.add(position, callee);
            }
        }
    }

    fn add(&mut self, position: compiler::Position, callee: Callee) {
        let location = position.location;
        let site = (self.frame_name(position.frame)).map(|name| (name, Site { location, callee }));
        if site.as_ref() != self.sites.last() {
            self.sites.extend(site);
        }
    }

    /// The first look at an inlined frame also adds the call that it replaced.
    fn frame_name(&mut self, frame: FrameId) -> Option<Name> {
        if let Some(&Some(known)) = self.frame_names.get(frame.index()) {
            return known;
        }
        let found = self.loader.compiler.frame(frame);
        let mut name = Some(self.own_name);
        if let Some(call_site) = found.call_site {
            name = self.loader.subprogram_name(found.subprogram);
            self.add(call_site, name.map_or(Callee::Indirect, Callee::Named));
        }
        if self.frame_names.len() <= frame.index() {
            self.frame_names.resize(frame.index() + 1, None);
        }
        self.frame_names[frame.index()] = Some(name);
        name
    }
}
