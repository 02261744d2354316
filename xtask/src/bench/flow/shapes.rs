//! Synthetic functions of any size, with weights like those of a real profile.

use fastrand::Rng;
use reheat_flow::{Graph, Successor};

/// Each block's successors, with their odds.
type Blocks = Vec<Vec<(usize, u32)>>;

pub struct Shape {
    pub name: &'static str,
    build: fn(&mut Builder, usize),
}

pub const SHAPES: [Shape; 5] = [
    Shape {
        name: "chain of ifs",
        build: Builder::chain,
    },
    Shape {
        name: "checks with early exits",
        build: Builder::checks,
    },
    Shape {
        name: "nested loops and gotos",
        build: Builder::nested,
    },
    Shape {
        name: "switch in a loop",
        build: Builder::interpreter,
    },
    Shape {
        name: "state machine",
        build: Builder::state_machine,
    },
];

impl Shape {
    /// A function of about `blocks` blocks. Its weights come from random walks: a quarter are
    /// missing and the others are off by up to a fifth.
    pub fn graph(&self, blocks: usize, seed: u64) -> Graph {
        let mut builder = Builder {
            blocks: vec![Vec::new()],
            last: 0,
            rng: Rng::with_seed(seed),
        };
        (self.build)(&mut builder, blocks);
        let Builder {
            blocks, mut rng, ..
        } = builder;
        let visits = walk(&blocks, &mut rng);
        let mut graph = Graph::default();
        for (successors, visits) in blocks.iter().zip(visits) {
            let weight = (rng.u8(..4) > 0).then(|| rng.u64(80 * visits..=120 * visits));
            graph.push_block(
                weight,
                successors.iter().map(|&(to, _)| Successor::to(to as u32)),
            );
        }
        graph
    }
}

fn walk(blocks: &Blocks, rng: &mut Rng) -> Vec<u64> {
    let mut visits = vec![0; blocks.len()];
    let mut block = 0;
    for _ in 0..100 * blocks.len() {
        visits[block] += 1;
        block = loop {
            match rng.choice(&blocks[block]) {
                Some(&(to, odds)) if rng.u32(..CERTAIN) < odds => break to,
                Some(_) => {}
                None => break 0,
            }
        };
    }
    visits
}

const CERTAIN: u32 = 1 << 20;

struct Builder {
    blocks: Blocks,
    /// The block that the next statement follows.
    last: usize,
    rng: Rng,
}

impl Builder {
    fn block(&mut self) -> usize {
        self.blocks.push(Vec::new());
        self.blocks.len() - 1
    }

    fn edge(&mut self, from: usize, to: usize) {
        self.blocks[from].push((to, self.rng.u32(CERTAIN / 8..CERTAIN)));
    }

    /// Starts a new block after `from`.
    fn after(&mut self, from: usize) -> usize {
        self.last = self.block();
        self.edge(from, self.last);
        self.last
    }

    /// `if (..) goto to;`, taken about once in `times`.
    fn rarely(&mut self, to: usize, times: usize) {
        self.blocks[self.last].push((to, (CERTAIN / 2).div_ceil(times as u32)));
        self.after(self.last);
    }

    /// Statements that take about `size` blocks, and may jump to `labels`.
    fn statements(&mut self, size: usize, labels: &[usize]) {
        let end = self.blocks.len() + size;
        while let Some(left @ 1..) = end.checked_sub(self.blocks.len()) {
            let inner = self.rng.usize(..left.min(2000)) / self.rng.usize(2..20);
            let head = self.after(self.last);
            match (self.rng.u8(..8), self.rng.choice(labels)) {
                (0, Some(&label)) => self.rarely(label, 20 * size),
                (1, _) => {
                    self.statements(inner, labels);
                    self.edge(self.last, head);
                    self.after(self.last);
                }
                _ => self.choice(head, |arm| arm.statements(inner, labels)),
            }
        }
    }

    /// An `if`, half the time with an `else`.
    fn choice(&mut self, head: usize, arm: impl Fn(&mut Self)) {
        self.after(head);
        arm(self);
        let then = self.last;
        let otherwise = if self.rng.bool() {
            self.after(head)
        } else {
            head
        };
        let join = self.after(then);
        self.edge(otherwise, join);
    }

    fn chain(&mut self, size: usize) {
        while self.blocks.len() < size {
            self.choice(self.last, |_| {});
        }
    }

    fn checks(&mut self, size: usize) {
        let labels = [(); 3].map(|()| self.block());
        while self.blocks.len() < size {
            let (failed, label) = (self.block(), labels[self.rng.usize(..3)]);
            self.edge(failed, label);
            self.rarely(failed, size / 4);
        }
    }

    fn nested(&mut self, size: usize) {
        let labels = [(); 3].map(|()| self.block());
        self.statements(size, &labels);
    }

    fn interpreter(&mut self, size: usize) {
        let (failed, dispatch) = (self.block(), self.after(0));
        let (next, done) = (self.block(), self.block());
        while self.blocks.len() < size {
            self.after(dispatch);
            let length = self.rng.usize(..6);
            self.statements(length, &[failed, next]);
            self.edge(self.last, next);
        }
        self.last = next;
        self.rarely(done, size);
        self.edge(self.last, dispatch);
    }

    /// Irreducible: each state goes to the next, to others nearby, and sometimes to the first.
    fn state_machine(&mut self, size: usize) {
        for state in 1..size {
            self.after(state - 1);
        }
        for state in 1..size - 1 {
            for _ in 0..self.rng.u8(..3) {
                let nearby = self
                    .rng
                    .usize(state.saturating_sub(5).max(1)..size.min(state + 10));
                self.edge(state, nearby);
            }
            if self.rng.u8(..20) == 0 {
                self.blocks[state].push((1, 40 * CERTAIN / size.max(100) as u32));
            }
        }
    }
}
