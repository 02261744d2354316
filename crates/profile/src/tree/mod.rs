//! The editable form of a profile.

mod convert;
mod node;

use std::ops::{Index, IndexMut};

use node::Edge;
pub use node::Node;

use crate::function::estimate_head;
use crate::{Frame, Location, Name};

/// A dense id within one [`Tree`]. It stays valid for the life of the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

impl NodeId {
    /// The position in its tree, for use as an array index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A forest of functions, where a child is a callee at a call site. It serves both as the inline
/// trees of a profile and as the trie of its calling contexts. Its names belong to a
/// [`Names`](crate::Names) table that the caller keeps.
///
/// ```
/// use reheat_profile::{Flavour, Format, Location, Names, Tree};
///
/// let mut names = Names::new();
/// let mut tree = Tree::new();
/// let main = tree.root_or_insert(names.intern("main"));
/// let square = tree.child_or_insert(main, Location::new(2, 0), names.intern("square"));
/// tree[square].add_count(Location::new(1, 0), 600);
/// tree.recompute_totals(main);
///
/// let profile = tree.freeze(names, Flavour::default());
/// assert_eq!(profile.to_bytes(&Format::Text.into())?, b"main:600:0\n 2: square:600\n  1: 600\n");
/// # Ok::<(), reheat_profile::WriteError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Tree {
    nodes: Vec<Node>,
    /// By the index of the name.
    roots: Vec<Option<NodeId>>,
}

impl Index<NodeId> for Tree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl IndexMut<NodeId> for Tree {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.index()]
    }
}

impl Tree {
    /// An empty tree.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of nodes, detached ones included. Every [`NodeId::index`] is below it.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether it has no nodes.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Every node, detached ones included, in order of creation.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = NodeId> + DoubleEndedIterator + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// The roots, by the id of their name.
    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        self.roots.iter().flatten().copied()
    }

    /// The root for a function.
    pub fn root(&self, name: Name) -> Option<NodeId> {
        *self.roots.get(name.index())?
    }

    /// Finds or adds the root for a function.
    pub fn root_or_insert(&mut self, name: Name) -> NodeId {
        self.root(name).unwrap_or_else(|| {
            let node = self.insert_detached(name);
            self.attach_root(node)
        })
    }

    /// The child of `parent` for one callee at one call site.
    pub fn child(&self, parent: NodeId, call_site: Location, name: Name) -> Option<NodeId> {
        let index = self[parent].edge_position(call_site, name).ok()?;
        Some(self[parent].children[index].node)
    }

    /// Finds or adds a child.
    pub fn child_or_insert(&mut self, parent: NodeId, call_site: Location, name: Name) -> NodeId {
        self.child(parent, call_site, name).unwrap_or_else(|| {
            let node = self.insert_detached(name);
            self.attach(node, parent, call_site)
        })
    }

    /// Finds or adds the node at the end of a context, outermost frame first.
    ///
    /// # Panics
    /// If the context is empty.
    pub fn context_or_insert(&mut self, context: &[Frame]) -> NodeId {
        let root = self.root_or_insert(context[0].name);
        context.windows(2).fold(root, |parent, pair| {
            self.child_or_insert(parent, pair[0].location, pair[1].name)
        })
    }

    /// Adds a node that is neither a root nor a child.
    pub fn insert_detached(&mut self, name: Name) -> NodeId {
        let id = NodeId(u32::try_from(self.nodes.len()).expect("fewer than 2^32 nodes"));
        self.nodes.push(Node::new(name));
        id
    }

    /// The path from the root to `node`.
    pub fn context(&self, node: NodeId) -> Vec<Frame> {
        let mut frames = vec![Frame::leaf(self[node].name)];
        let mut callee = &self[node];
        while let Some(parent) = callee.parent {
            frames.push(Frame {
                name: self[parent].name,
                location: callee.call_site,
            });
            callee = &self[parent];
        }
        frames.reverse();
        frames
    }

    /// `node` and everything beneath it, in preorder.
    pub fn descendants(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let mut stack = vec![node];
        std::iter::from_fn(move || {
            let next = stack.pop()?;
            stack.extend(self[next].children().rev().map(|(_, child)| child));
            Some(next)
        })
    }

    /// [`Function::head_estimate`](crate::Function::head_estimate). With `contexts`, head samples
    /// are trusted, and children are other contexts rather than inlined code.
    pub fn head_estimate(&self, node: NodeId, contexts: bool) -> u64 {
        let node = &self[node];
        if contexts && node.head > 0 {
            return node.head;
        }
        let inlined = node.children().take_while(|_| !contexts);
        let inlined = inlined.map(|(site, child)| (site, move || self.head_estimate(child, false)));
        estimate_head(&node.counts, inlined, node.total)
    }

    /// Sets the total of `node`, and of each node beneath it, to the sum of its lines and children.
    pub fn recompute_totals(&mut self, node: NodeId) {
        let order: Vec<NodeId> = self.descendants(node).collect();
        for id in order.into_iter().rev() {
            let lines = self[id].counts.iter().map(|line| line.count);
            let children = self[id].children().map(|(_, child)| self[child].total);
            self[id].total = crate::line::sum(lines.chain(children));
        }
    }

    /// Takes `node`, with everything beneath it, from its parent or from the roots.
    pub fn detach(&mut self, node: NodeId) {
        let name = self[node].name;
        let call_site = std::mem::take(&mut self[node].call_site);
        if let Some(parent) = self[node].parent.take() {
            let index = self[parent].edge_position(call_site, name);
            self[parent]
                .children
                .remove(index.expect("a parent lists its child"));
        } else if self.root(name) == Some(node) {
            self.roots[name.index()] = None;
        }
    }

    /// Moves `node` and everything beneath it to a call site of `parent`, which must not be among
    /// them. If that place is taken, it is [absorbed](Self::absorb). Returns the node now there.
    pub fn attach(&mut self, node: NodeId, parent: NodeId, call_site: Location) -> NodeId {
        self.detach(node);
        self.link(node, parent, call_site)
            .inspect(|&present| self.absorb(node, present))
            .unwrap_or(node)
    }

    /// Like [`attach`](Self::attach), but makes `node` the root for its function.
    pub fn attach_root(&mut self, node: NodeId) -> NodeId {
        self.detach(node);
        let index = self[node].name.index();
        if self.roots.len() <= index {
            self.roots.resize(index + 1, None);
        }
        let root = *self.roots[index].get_or_insert(node);
        self.absorb(node, root);
        root
    }

    /// Moves the subtree at `from` into the one at `into`, which must not lie beneath it. Nodes
    /// with no counterpart move and keep their ids; the others end up cleared and detached.
    pub fn absorb(&mut self, from: NodeId, into: NodeId) {
        if from == into {
            return;
        }
        self.detach(from);
        let mut pairs = vec![(from, into)];
        while let Some((from, into)) = pairs.pop() {
            self.merge_samples(from, into);
            let name = self[from].name;
            for edge in std::mem::replace(&mut self[from], Node::new(name)).children {
                if let Some(present) = self.link(edge.node, into, edge.call_site) {
                    pairs.push((edge.node, present));
                }
            }
        }
    }

    /// Adds a copy of the subtree at `from` to the one at `into`. The two may overlap, as they do
    /// when a function is inlined into itself.
    pub fn merge(&mut self, from: NodeId, into: NodeId) {
        let copy = self.duplicate(from);
        self.absorb(copy, into);
    }

    /// Makes a detached copy of `node` and everything beneath it.
    pub fn duplicate(&mut self, node: NodeId) -> NodeId {
        let copy = self.insert_detached(self[node].name);
        let mut pairs = vec![(node, copy)];
        while let Some((from, into)) = pairs.pop() {
            self.merge_samples(from, into);
            for edge in self[from].children.clone() {
                pairs.push((
                    edge.node,
                    self.child_or_insert(into, edge.call_site, edge.name),
                ));
            }
        }
        copy
    }

    /// Adds the samples and attributes of one node, without its children, to another. Adds nothing
    /// and returns false if they are the same node or have different checksums.
    pub fn merge_samples(&mut self, from: NodeId, into: NodeId) -> bool {
        let Ok([from, into]) = self.nodes.get_disjoint_mut([from.index(), into.index()]) else {
            return false;
        };
        if !into.accept_checksum(from.checksum) {
            return false;
        }
        into.add_total(from.total);
        into.add_head(from.head);
        into.add_lines(from.lines());
        into.attributes |= from.attributes;
        into.listed |= from.listed;
        true
    }

    /// Makes `node` a child, or else returns the child that is in its way.
    fn link(&mut self, node: NodeId, parent: NodeId, call_site: Location) -> Option<NodeId> {
        let name = self[node].name;
        match self[parent].edge_position(call_site, name) {
            Ok(index) => Some(self[parent].children[index].node),
            Err(index) => {
                let edge = Edge {
                    call_site,
                    name,
                    node,
                };
                self[parent].children.insert(index, edge);
                self[node].parent = Some(parent);
                self[node].call_site = call_site;
                None
            }
        }
    }
}
