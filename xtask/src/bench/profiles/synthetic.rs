//! Text profiles of an imaginary C++ program, shaped like Android's production profiles: about 22
//! instances, 42 lines and 5 distinct names of 125 bytes for each top-level function.

use std::io::{self, Write};

use fastrand::Rng;

/// The text that one function takes on average, if all of it is sampled.
pub const BYTES_PER_FUNCTION: u64 = 3000;

const NAMESPACES: [&str; 4] = ["St3__1", "7android", "4llvm3orc", "4core4iter8adapters"];
const WORDS: [&str; 12] = [
    "vector",
    "allocator",
    "Parcel",
    "basic_string",
    "unique_ptr",
    "Surface",
    "hash_table",
    "iterator",
    "Transaction",
    "char_traits",
    "optional",
    "Builder",
];
/// Helpers that any function may inline, such as those of the standard library.
const SHARED_HELPERS: u64 = 20_000;
const OWN_HELPERS: u64 = 6;
const MAX_DEPTH: usize = 16;

/// One run of the program: the code is the same in every run, the counts are not.
pub struct Recording<W> {
    pub out: W,
    pub run: Rng,
    /// The chance that the run reaches a line or an inlined call.
    pub coverage: f64,
}

impl<W: Write> Recording<W> {
    pub fn function(&mut self, index: u64) -> io::Result<()> {
        let mut code = Rng::with_seed(index);
        // A few functions are huge, and a few are very hot.
        let size = (5.0 / (code.f64() + 0.002).powf(0.9)) as usize;
        let heat = 10f64.powf(1.0 + 6.0 * code.f64().powi(2));
        let id = SHARED_HELPERS + index * (OWN_HELPERS + 1);
        let mut body = Vec::new();
        let total = self.body(&mut code, id, size, heat, 1, &mut body)?;
        writeln!(self.out, "{}:{total}:{}", name(id), heat as u64 / 4)?;
        self.out.write_all(&body)
    }

    /// Writes the lines and the `size` inlined instances of a function, and returns its total.
    fn body(
        &mut self,
        code: &mut Rng,
        id: u64,
        size: usize,
        heat: f64,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> io::Result<u64> {
        let mut total = 0;
        for line in 0..if depth == 1 {
            2 + size * 2 / 3
        } else {
            code.usize(0..3)
        } {
            let discriminator = [".2", "", "", ".513", "", "", "", ""][code.usize(..8)];
            let count = (heat * code.f64() * self.run.f64()) as u64 * u64::from(code.u8(..3) > 0);
            let target = (code.u8(..32) == 0).then(|| helper(code, id));
            if self.run.f64() < self.coverage {
                write!(out, "{:depth$}{line}{discriminator}: {count}", "")?;
                if let Some(target) = target {
                    write!(out, " {}:{count}", name(target))?;
                }
                writeln!(out)?;
                total += count;
            }
        }
        let (mut left, mut call_site) = (if depth < MAX_DEPTH { size } else { 0 }, 0);
        while left > 0 {
            let inner = code.usize(..left.min(3 + size / 3));
            left -= inner + 1;
            call_site += code.u32(1..4);
            let callee = helper(code, id);
            let mut body = Vec::new();
            let samples = self.body(code, id, inner, heat, depth + 1, &mut body)?;
            if self.run.f64() < self.coverage {
                writeln!(out, "{:depth$}{call_site}: {}:{samples}", "", name(callee))?;
                out.extend(body);
                total += samples;
            }
        }
        Ok(total)
    }
}

fn helper(code: &mut Rng, function: u64) -> u64 {
    if code.u8(..3) == 0 {
        function + code.u64(1..=OWN_HELPERS)
    } else {
        (SHARED_HELPERS as f64).powf(code.f64()) as u64 - 1
    }
}

/// A mangled name, which shares a long prefix with many others.
fn name(id: u64) -> String {
    let mut rng = Rng::with_seed(!id);
    let mut name = format!("_ZN{}", NAMESPACES[rng.usize(..NAMESPACES.len())]);
    let words = if id < SHARED_HELPERS { 3..11 } else { 4..19 };
    for _ in 0..rng.usize(words) {
        let word = WORDS[rng.usize(..WORDS.len())];
        name += &format!("{}{word}", word.len());
    }
    let last = format!("method{id}");
    format!("{name}{}{last}Ev", last.len())
}
