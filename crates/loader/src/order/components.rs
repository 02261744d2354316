//! Strongly connected components, by Tarjan's algorithm without recursion.
//!
//! Written out because the order of the components and of their members is part of the result:
//! it has to be the one that LLVM's `scc_iterator` gives.

use super::CallGraph;

const UNSEEN: u32 = 0;
const ASSIGNED: u32 = u32::MAX;

pub(super) struct Components {
    /// Components in the order they were completed (callees first), each with its members in the
    /// reverse of the order they were found.
    members: Vec<u32>,
    /// Where each component starts in `members`, and where the last ends.
    starts: Vec<usize>,
}

struct Frame {
    function: u32,
    next_call: usize,
    /// The lowest visit number known to be reachable from `function`.
    lowest: u32,
}

impl Components {
    pub(super) fn of(graph: &CallGraph) -> Self {
        let mut components = Self {
            members: Vec::with_capacity(graph.functions()),
            starts: vec![0],
        };
        let mut visit_number = vec![UNSEEN; graph.functions()];
        let mut visits = 0;
        let mut unassigned = Vec::new();
        let mut path: Vec<Frame> = Vec::new();
        let mut roots = 0..graph.functions() as u32;
        loop {
            let next = match path.last_mut() {
                Some(frame) => {
                    frame.next_call += 1;
                    let call = graph.calls_from(frame.function).get(frame.next_call - 1);
                    call.map(|call| call.callee)
                }
                None => roots.next(),
            };
            let reached = match next {
                Some(function) if visit_number[function as usize] == UNSEEN => {
                    visits += 1;
                    visit_number[function as usize] = visits;
                    unassigned.push(function);
                    path.push(Frame {
                        function,
                        next_call: 0,
                        lowest: visits,
                    });
                    continue;
                }
                Some(function) => visit_number[function as usize],
                None => {
                    let Some(done) = path.pop() else {
                        return components;
                    };
                    if done.lowest == visit_number[done.function as usize] {
                        components.close(done.function, &mut unassigned, &mut visit_number);
                    }
                    done.lowest
                }
            };
            if let Some(frame) = path.last_mut() {
                frame.lowest = frame.lowest.min(reached);
            }
        }
    }

    /// Makes a component of `first` and everything unassigned that was found after it.
    fn close(&mut self, first: u32, unassigned: &mut Vec<u32>, visit_number: &mut [u32]) {
        while let Some(member) = unassigned.pop() {
            visit_number[member as usize] = ASSIGNED;
            self.members.push(member);
            if member == first {
                break;
            }
        }
        self.starts.push(self.members.len());
    }

    /// The components, callers first; in each, the member found last comes first.
    pub(super) fn callers_first(&self) -> impl Iterator<Item = &[u32]> {
        let bounds = self.starts.windows(2).rev();
        bounds.map(|bounds| &self.members[bounds[0]..bounds[1]])
    }
}
