//! Dominator trees, by the algorithm of Lengauer and Tarjan without recursion.

use crate::groups::Groups;

const NONE: u32 = u32::MAX;

pub(super) struct Dominators {
    /// The nodes that the root reaches, in depth-first order: a node after its dominators.
    preorder: Vec<u32>,
    places: Vec<Place>,
}

/// A node's place in the tree. Its descendants are numbered `first..first + size`.
#[derive(Clone, Copy)]
struct Place {
    parent: u32,
    first: u32,
    size: u32,
}

/// Working state for one node. Nodes are named by their depth-first number.
#[derive(Clone, Copy)]
struct Vertex {
    /// The parent in the search tree, then a shortcut to an ancestor further up.
    ancestor: u32,
    semidominator: u32,
    /// The vertex with the least semidominator on the path to `ancestor`.
    least: u32,
    dominator: u32,
    /// The vertices whose semidominator this is, as a linked list.
    first_waiting: u32,
    next_waiting: u32,
}

impl Dominators {
    pub(super) fn new(root: usize, successors: &Groups, predecessors: &Groups) -> Self {
        let nodes = successors.keys();
        let mut number = vec![NONE; nodes];
        let mut preorder = Vec::with_capacity(nodes);
        let mut vertices = Vec::with_capacity(nodes);
        let mut pending = vec![(root as u32, 0)];
        while let Some((node, parent)) = pending.pop() {
            if number[node as usize] == NONE {
                let own = preorder.len() as u32;
                number[node as usize] = own;
                preorder.push(node);
                vertices.push(Vertex {
                    ancestor: parent,
                    semidominator: own,
                    least: own,
                    dominator: 0,
                    first_waiting: NONE,
                    next_waiting: NONE,
                });
                pending.extend(successors.of(node as usize).iter().map(|&next| (next, own)));
            }
        }
        find_dominators(&mut vertices, |vertex| {
            let nodes = predecessors.of(preorder[vertex] as usize).iter();
            let numbers = nodes.map(|&node| number[node as usize]);
            numbers.filter(|&number| number != NONE)
        });
        let parents = vertices.iter().map(|v| preorder[v.dominator as usize]);
        let places = lay_out(nodes, &preorder, parents);
        Self { preorder, places }
    }

    pub(super) fn preorder(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.preorder.iter().map(|&node| node as usize)
    }

    pub(super) fn is_reached(&self, node: usize) -> bool {
        self.places[node].size > 0
    }

    /// The closest dominator of `node` other than itself.
    pub(super) fn parent(&self, node: usize) -> Option<usize> {
        let parent = self.places[node].parent;
        (parent != NONE).then_some(parent as usize)
    }

    pub(super) fn dominates(&self, upper: usize, lower: usize) -> bool {
        let Place { first, size, .. } = self.places[upper];
        self.is_reached(lower) && (first..first + size).contains(&self.places[lower].first)
    }
}

fn find_dominators<P>(vertices: &mut [Vertex], predecessors: impl Fn(usize) -> P)
where
    P: Iterator<Item = u32>,
{
    let mut path = Vec::new();
    for current in (0..vertices.len()).rev() {
        let mut waiting = vertices[current].first_waiting;
        while waiting != NONE {
            let least = least_above(vertices, waiting, current, &mut path);
            let settled = vertices[least as usize].semidominator == current as u32;
            let vertex = &mut vertices[waiting as usize];
            vertex.dominator = if settled { current as u32 } else { least };
            waiting = vertex.next_waiting;
        }
        let mut semidominator = vertices[current].ancestor;
        for predecessor in predecessors(current) {
            let least = least_above(vertices, predecessor, current, &mut path);
            semidominator = semidominator.min(vertices[least as usize].semidominator);
        }
        vertices[current].semidominator = semidominator;
        let list = &mut vertices[semidominator as usize].first_waiting;
        vertices[current].next_waiting = std::mem::replace(list, current as u32);
    }
    for current in 1..vertices.len() {
        let vertex = vertices[current];
        if vertex.dominator != vertex.semidominator {
            vertices[current].dominator = vertices[vertex.dominator as usize].dominator;
        }
    }
}

/// The vertex with the least semidominator among `start` and its ancestors numbered above `floor`.
fn least_above(vertices: &mut [Vertex], start: u32, floor: usize, path: &mut Vec<u32>) -> u32 {
    let mut top = start;
    while vertices[top as usize].ancestor as usize > floor {
        path.push(top);
        top = vertices[top as usize].ancestor;
    }
    while let Some(below) = path.pop() {
        let (upper, lower) = (vertices[top as usize], vertices[below as usize]);
        let semidominator = |&vertex: &u32| vertices[vertex as usize].semidominator;
        let least = std::cmp::min_by_key(lower.least, upper.least, semidominator);
        vertices[below as usize].least = least;
        vertices[below as usize].ancestor = upper.ancestor;
        top = below;
    }
    vertices[start as usize].least
}

/// Numbers the tree so that each subtree is a range. `parents` goes with `preorder`.
fn lay_out(nodes: usize, preorder: &[u32], parents: impl Iterator<Item = u32>) -> Vec<Place> {
    let unreached = Place {
        parent: NONE,
        first: 0,
        size: 0,
    };
    let mut places = vec![unreached; nodes];
    for (&node, parent) in preorder.iter().zip(parents) {
        places[node as usize].parent = if parent == node { NONE } else { parent };
        places[node as usize].size = 1;
    }
    // First relative to the parent, then absolute.
    for &node in preorder[1..].iter().rev() {
        let Place { parent, size, .. } = places[node as usize];
        places[node as usize].first = places[parent as usize].size;
        places[parent as usize].size += size;
    }
    for &node in &preorder[1..] {
        places[node as usize].first += places[places[node as usize].parent as usize].first;
    }
    places
}
