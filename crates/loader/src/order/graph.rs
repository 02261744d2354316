//! A weighted call graph in dense ids.

/// Calls from one function to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// The calling function.
    pub caller: u32,
    /// The function called.
    pub callee: u32,
    /// How often.
    pub weight: u64,
}

/// Functions `0..n` and the calls between them, at most one for each pair.
#[derive(Clone, Debug)]
pub struct CallGraph {
    /// Grouped by caller.
    calls: Vec<Call>,
    /// Where each caller's group starts in `calls`, and where the last ends.
    starts: Vec<usize>,
}

impl CallGraph {
    /// Builds the graph, summing the weights of parallel calls.
    ///
    /// # Panics
    /// If a call names a function that is not below `functions`.
    pub fn new(functions: usize, mut calls: Vec<Call>) -> Self {
        let in_range = |call: &Call| (call.caller.max(call.callee) as usize) < functions;
        assert!(calls.iter().all(in_range), "call to an unknown function");
        calls.sort_unstable_by_key(|call| (call.caller, call.callee));
        calls.dedup_by(|call, kept| {
            let parallel = (call.caller, call.callee) == (kept.caller, kept.callee);
            if parallel {
                kept.weight = kept.weight.saturating_add(call.weight);
            }
            parallel
        });
        Self::from_grouped(functions, calls)
    }

    /// Builds the graph from calls that are grouped by rising caller, and keeps their order.
    pub(crate) fn from_grouped(functions: usize, calls: Vec<Call>) -> Self {
        let mut starts = vec![0; functions + 1];
        for call in &calls {
            starts[call.caller as usize + 1] += 1;
        }
        for function in 0..functions {
            starts[function + 1] += starts[function];
        }
        Self { calls, starts }
    }

    /// The number of functions.
    pub fn functions(&self) -> usize {
        self.starts.len() - 1
    }

    /// All calls, grouped by caller.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// The calls that `caller` makes.
    pub fn calls_from(&self, caller: u32) -> &[Call] {
        &self.calls[self.starts[caller as usize]..self.starts[caller as usize + 1]]
    }

    /// The total weight of the calls whose callee comes before their caller in `order`, which
    /// lists every function.
    pub fn backward_weight(&self, order: &[u32]) -> u128 {
        let mut place = vec![0; self.functions()];
        for (index, &function) in order.iter().enumerate() {
            place[function as usize] = index;
        }
        self.calls
            .iter()
            .filter(|call| place[call.callee as usize] < place[call.caller as usize])
            .map(|call| u128::from(call.weight))
            .sum()
    }

    /// The same graph with every call turned round.
    pub(super) fn reversed(&self) -> Self {
        let turn = |call: &Call| Call {
            caller: call.callee,
            callee: call.caller,
            weight: call.weight,
        };
        Self::new(self.functions(), self.calls.iter().map(turn).collect())
    }

    /// The calls among `members`, who are numbered by their place in that list. Each caller's
    /// calls keep their order. `local_ids` is scratch space: all `None`, before and after.
    pub(super) fn restricted_to(&self, members: &[u32], local_ids: &mut [Option<u32>]) -> Self {
        for (local, &member) in (0..).zip(members) {
            local_ids[member as usize] = Some(local);
        }
        let calls = members
            .iter()
            .flat_map(|&member| self.calls_from(member))
            .filter_map(|call| {
                Some(Call {
                    caller: local_ids[call.caller as usize]?,
                    callee: local_ids[call.callee as usize]?,
                    weight: call.weight,
                })
            })
            .collect();
        for &member in members {
            local_ids[member as usize] = None;
        }
        Self::from_grouped(members.len(), calls)
    }
}
