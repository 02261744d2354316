//! The functions that hold given addresses, with the source of each instruction.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dwarf::{Lines, Subprogram, holding};
use crate::{Address, Binary, Discriminator, Error, Instruction};

/// An index into [`Functions::all`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

/// All code that goes by one name: a function, its cold parts, and its copies in other units.
/// A profile cannot tell them apart.
pub struct Function<'a> {
    /// The linkage name, or else the plain one.
    pub name: &'a str,
    /// Indices into [`Functions::parts`].
    pub parts: Vec<usize>,
}

/// A contiguous piece of a function.
pub struct Part<'a> {
    /// Its code.
    pub range: Range<Address>,
    /// Its owner.
    pub function: FunctionId,
    /// Whether a branch to its start is a call of the function.
    pub is_entry: bool,
    /// The function first, then each inlined call after its caller. Empty without debug info.
    pub scopes: Vec<Scope<'a>>,
    /// Every instruction, by address. Empty without debug info.
    pub places: Vec<Place>,
    subprogram: Option<Subprogram>,
}

/// A function, or one inlined call of it.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a> {
    /// The linkage name, or else the plain one. Empty if there is neither.
    pub name: &'a str,
    /// The line of its declaration, which minimal debug info leaves out.
    pub first_line: Option<u32>,
    /// The index of the scope it was inlined into.
    pub parent: Option<u32>,
    /// The line of the inlined call.
    pub call_line: u32,
    /// The discriminator of the inlined call.
    pub call_discriminator: Discriminator,
}

impl Scope<'_> {
    /// A line of this scope as profiles give it: from the declaration, in 16 bits.
    pub fn line_offset(&self, line: u32) -> u32 {
        line.wrapping_sub(self.first_line.unwrap_or(0)) & 0xffff
    }
}

/// An instruction and where in the source it came from.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The instruction.
    pub instruction: Instruction,
    /// The index of its innermost scope.
    pub scope: u32,
    /// Its line, or zero.
    pub line: u32,
    /// Its discriminator.
    pub discriminator: Discriminator,
}

impl Part<'_> {
    /// The indices in `places` of the instructions that start in `range`.
    pub fn indices(&self, range: &Range<Address>) -> Range<usize> {
        let first = self
            .places
            .partition_point(|place| place.instruction.address < range.start);
        first
            ..first
                + self.places[first..]
                    .partition_point(|place| place.instruction.address < range.end)
    }

    /// The instruction that starts at `address`.
    pub fn place(&self, address: Address) -> Option<&Place> {
        let index = self
            .places
            .binary_search_by_key(&address, |place| place.instruction.address);
        Some(&self.places[index.ok()?])
    }
}

/// Some of the functions of a binary.
pub struct Functions<'a> {
    functions: Vec<Function<'a>>,
    parts: Vec<Part<'a>>,
}

/// A part before it has an owner.
struct Found<'a> {
    range: Range<Address>,
    name: &'a str,
    subprogram: Option<Subprogram>,
}

impl<'a> Functions<'a> {
    /// Finds the functions that hold the sorted `addresses`. Code that DWARF does not describe
    /// is named by its symbol if `use_symbols`, and otherwise left out.
    pub fn holding(
        binary: &Binary<'a>,
        addresses: &[Address],
        use_symbols: bool,
    ) -> Result<Self, Error> {
        let mut found = find(binary, addresses, use_symbols)?;

        // Symbols lead to the rest of each function without a search through all debug info.
        let names: FxHashSet<&str> = found.iter().map(|part| part.name).collect();
        let symbols = binary.symbols().in_code().par_iter();
        let related = symbols.filter(|symbol| symbol.stems().any(|stem| names.contains(stem)));
        let mut starts: Vec<Address> = related.map(|symbol| symbol.address).collect();
        starts.retain(|&start| holding(&found, start, |part| &part.range).is_none());
        found.extend(
            find(binary, &starts, use_symbols)?
                .into_iter()
                .filter(|part| names.contains(part.name)),
        );
        found.sort_by_key(|part| part.range.start);
        Ok(Self::group(binary, found, use_symbols))
    }

    /// Finds every function, which takes a pass over all debug info.
    pub fn every(binary: &Binary<'a>, use_symbols: bool) -> Result<Self, Error> {
        let mut starts = binary.debug_info.all_starts()?;
        starts.extend(
            binary
                .symbols()
                .in_code()
                .iter()
                .map(|symbol| symbol.address),
        );
        starts.par_sort_unstable();
        Ok(Self::group(
            binary,
            find(binary, &starts, use_symbols)?,
            use_symbols,
        ))
    }

    /// Fills in the scopes and places of every part.
    pub fn describe(&mut self, binary: &Binary<'a>) -> Result<(), Error> {
        let mut by_unit = FxHashMap::<usize, Vec<&mut Part<'a>>>::default();
        for part in &mut self.parts {
            if let Some(subprogram) = &part.subprogram {
                by_unit.entry(subprogram.unit).or_default().push(part);
            }
        }
        by_unit.into_par_iter().try_for_each(|(unit, mut parts)| {
            let ranges: Vec<_> = parts.iter().map(|part| part.range.clone()).collect();
            let (lines, scopes) = rayon::join(
                || binary.debug_info.lines(unit, &ranges),
                || {
                    parts
                        .par_iter_mut()
                        .try_for_each(|part| part.add_scopes(binary))
                },
            );
            let lines = scopes.and(lines)?;
            parts.par_iter_mut().for_each(|part| part.add_lines(&lines));
            Ok(())
        })
    }

    /// The functions, in the order of their first parts.
    pub fn all(&self) -> &[Function<'a>] {
        &self.functions
    }

    /// The parts, by address.
    pub fn parts(&self) -> &[Part<'a>] {
        &self.parts
    }

    /// The index of the part that holds `address`.
    pub fn index_at(&self, address: Address) -> Option<usize> {
        let index = self
            .parts
            .partition_point(|part| part.range.start <= address)
            .checked_sub(1)?;
        (address < self.parts[index].range.end).then_some(index)
    }

    /// The part that holds `address`.
    pub fn part_at(&self, address: Address) -> Option<&Part<'a>> {
        self.index_at(address).map(|index| &self.parts[index])
    }

    fn group(binary: &Binary<'a>, found: Vec<Found<'a>>, use_symbols: bool) -> Self {
        let mut ids = FxHashMap::default();
        let (mut functions, mut parts) = (Vec::new(), Vec::new());
        for Found {
            range,
            name,
            subprogram,
        } in found
        {
            let function = *ids.entry(name).or_insert_with(|| {
                functions.push(Function {
                    name,
                    parts: Vec::new(),
                });
                FunctionId(functions.len() as u32 - 1)
            });
            functions[function.0 as usize].parts.push(parts.len());
            let (scopes, places) = (Vec::new(), Vec::new());
            parts.push(Part {
                range,
                function,
                is_entry: false,
                scopes,
                places,
                subprogram,
            });
        }
        for part in &mut parts {
            let function = &functions[part.function.0 as usize];
            part.is_entry = function.parts.len() == 1
                || binary.symbols().at(part.range.start).iter().any(|symbol| {
                    let is_clone = symbol.size > 0 && symbol.function_name() != function.name;
                    symbol.unnumbered_name() == function.name || use_symbols && is_clone
                });
        }
        Self { functions, parts }
    }
}

impl<'a> Part<'a> {
    fn add_scopes(&mut self, binary: &Binary<'a>) -> Result<(), Error> {
        let Some(subprogram) = &self.subprogram else {
            return Ok(());
        };
        let inlining = binary.debug_info.inlining(subprogram)?;
        let unplaced = |instruction| Place {
            instruction,
            scope: 0,
            line: 0,
            discriminator: Discriminator(0),
        };
        self.places = binary
            .code()
            .instructions(self.range.clone())
            .map(unplaced)
            .collect();
        self.places.shrink_to_fit();
        for (range, scope) in inlining.ranges {
            let indices = self.indices(&range);
            self.places[indices]
                .iter_mut()
                .for_each(|place| place.scope = scope);
        }
        self.scopes = inlining.scopes;
        Ok(())
    }

    fn add_lines(&mut self, lines: &Lines) {
        let mut rows = lines.within(&self.range).peekable();
        for place in &mut self.places {
            let address = place.instruction.address;
            while rows.next_if(|row| row.range.end <= address).is_some() {}
            if let Some(row) = rows.peek().filter(|row| row.range.start <= address) {
                (place.line, place.discriminator) = (row.line, row.discriminator);
            }
            // Code from a function without a name counts for the line that calls it.
            while let Some(scope) = self.scopes.get(place.scope as usize)
                && let (true, Some(parent)) = (scope.name.is_empty(), scope.parent)
            {
                (place.scope, place.line) = (parent, scope.call_line);
                place.discriminator = scope.call_discriminator;
            }
        }
    }
}

/// The distinct parts that hold the sorted `addresses`, by address.
fn find<'a>(
    binary: &Binary<'a>,
    addresses: &[Address],
    use_symbols: bool,
) -> Result<Vec<Found<'a>>, Error> {
    let chunks = addresses.par_chunks(256).map(|chunk| {
        let mut found: Vec<Found> = Vec::new();
        for &address in chunk {
            if found.last().is_none_or(|last| last.range.end <= address) {
                found.extend(find_one(binary, address, use_symbols)?);
            }
        }
        Ok(found)
    });
    let mut found: Vec<_> = chunks
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .flatten()
        .collect();
    found.sort_by_key(|part| part.range.start);
    found.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    Ok(found)
}

fn find_one<'a>(
    binary: &Binary<'a>,
    address: Address,
    use_symbols: bool,
) -> Result<Option<Found<'a>>, Error> {
    if let Some(subprogram) = binary.debug_info.subprogram_at(address)? {
        let name = binary.debug_info.name(subprogram)?;
        if !name.is_empty() {
            return Ok(Some(Found {
                range: subprogram.range.clone(),
                name,
                subprogram: Some(subprogram.clone()),
            }));
        }
    }
    let symbol = use_symbols
        .then(|| binary.symbols().function_at(address))
        .flatten();
    Ok(symbol.map(|symbol| Found {
        range: symbol.address..Address(symbol.address.0 + symbol.size),
        name: symbol.function_name(),
        subprogram: None,
    }))
}
