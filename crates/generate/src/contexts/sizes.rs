//! How large a function came out at each place where the binary has it.

use reheat_binary::{Functions, Part, Probes, Scope, is_rust};
use reheat_profile::{Location, Name, Names, NodeId, Tree};
use rustc_hash::FxHashMap;

use super::sibling_rank;

/// A function, and where it calls the one before it in a chain that runs from callee to callers.
type Link = (Location, Name);

/// A trie that starts at functions and branches out to what they were inlined into.
pub struct Sizes {
    edges: FxHashMap<(u32, Link), u32>,
    /// The root is first.
    nodes: Vec<Entry>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    bytes: Option<u64>,
    /// The rank and index of the first child.
    first: Option<(u64, u32)>,
}

impl Sizes {
    pub fn measure(functions: &Functions, probes: Option<&Probes>, names: &mut Names) -> Self {
        let mut sizes = Self {
            edges: FxHashMap::default(),
            nodes: vec![Entry::default()],
        };
        for part in functions.parts() {
            if part.scopes.is_empty() {
                let name = names.intern(functions.all()[part.function.0 as usize].name);
                let bytes = part.range.end.0 - part.range.start.0;
                sizes.add([(Location::default(), name)], bytes.into());
            } else {
                sizes.add_part(part, probes.is_some(), names);
            }
        }
        // Probes outlive their code, and so show which inlined calls cost nothing.
        let inlinees = probes.map_or(&[][..], Probes::inlinees);
        let inlinee_names: Vec<Name> = inlinees
            .iter()
            .map(|inlinee| names.intern(inlinee.name))
            .collect();
        for (index, inlinee) in inlinees
            .iter()
            .enumerate()
            .filter(|(_, inlinee)| !inlinee.probes.is_empty())
        {
            let callers = std::iter::successors(inlinee.caller, |(caller, _)| {
                inlinees[caller.0 as usize].caller
            });
            let callers = callers
                .map(|(caller, site)| (Location::new(site, 0), inlinee_names[caller.0 as usize]));
            sizes.add(
                [(Location::default(), inlinee_names[index])]
                    .into_iter()
                    .chain(callers),
                0,
            );
        }
        for (&(parent, (location, name)), &child) in &sizes.edges {
            let (first, ranked) = (
                &mut sizes.nodes[parent as usize].first,
                (sibling_rank(names, location, name), child),
            );
            *first = Some(first.map_or(ranked, |first| first.min(ranked)));
        }
        sizes
    }

    fn add_part(&mut self, part: &Part, by_probes: bool, names: &mut Names) {
        // What rustc inlined before probes were placed is, to them, part of the function around it.
        let from_rustc = by_probes && is_rust(part.scopes[0].name);
        let mut owners: Vec<usize> = Vec::with_capacity(part.scopes.len());
        for (index, scope) in part.scopes.iter().enumerate() {
            let merged = scope
                .parent
                .filter(|_| from_rustc && scope.call_discriminator.probe_index() == 0);
            owners.push(merged.map_or(index, |parent| owners[parent as usize]));
        }
        let mut bytes = vec![0; part.scopes.len()];
        for place in &part.places {
            bytes[owners[place.scope as usize]] += u64::from(place.instruction.length);
        }
        let scope_names: Vec<Name> = part
            .scopes
            .iter()
            .map(|scope| names.intern(scope.name))
            .collect();
        let caller = |scope: &Scope| {
            let parent = scope.parent? as usize;
            let location = match by_probes {
                true => Location::new(scope.call_discriminator.probe_index(), 0),
                false => Location::new(
                    part.scopes[parent].line_offset(scope.call_line),
                    scope.call_discriminator.0,
                ),
            };
            Some((location, owners[parent]))
        };
        for (scope, &bytes) in bytes.iter().enumerate().filter(|&(_, &bytes)| bytes > 0) {
            let chain = std::iter::successors(Some((Location::default(), scope)), |&(_, scope)| {
                caller(&part.scopes[scope])
            });
            self.add(
                chain.map(|(location, scope)| (location, scope_names[scope])),
                bytes,
            );
        }
    }

    fn add(&mut self, chain: impl IntoIterator<Item = Link>, bytes: u64) {
        let end = chain.into_iter().fold(0, |parent, link| {
            *self.edges.entry((parent, link)).or_insert_with(|| {
                self.nodes.push(Entry::default());
                self.nodes.len() as u32 - 1
            })
        });
        *self.nodes[end as usize].bytes.get_or_insert(0) += bytes;
    }

    /// The size of the copy whose callers are most like those of `node`, if the binary has any.
    pub fn of(&self, tree: &Tree, node: NodeId) -> Option<u64> {
        let (mut reached, mut bytes) = (0, None);
        let mut next = Some((Location::default(), node));
        while let Some((location, node)) = next
            && let Some(&entry) = self.edges.get(&(reached, (location, tree[node].name())))
        {
            reached = entry;
            bytes = self.nodes[entry as usize].bytes.or(bytes);
            next = tree[node]
                .parent()
                .map(|parent| (tree[node].call_site(), parent));
        }
        while bytes.is_none() && reached != 0 {
            reached = self.nodes[reached as usize].first?.1;
            bytes = self.nodes[reached as usize].bytes;
        }
        bytes
    }
}
