struct Guard(u64);

impl Drop for Guard {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("dropped {} while unwinding", self.0);
        }
    }
}

#[inline(never)]
#[unsafe(no_mangle)]
fn step(x: u64, bad: u64) -> u64 {
    let _guard = Guard(x);
    if x == bad {
        println!("step {x} went wrong");
        panic!("as planned");
    }
    (0..x % 7).fold(x, |sum, i| std::hint::black_box(sum * 3 + i))
}

fn main() {
    let bad = std::env::args().nth(1).map_or(u64::MAX, |it| it.parse().unwrap());
    let sum = std::panic::catch_unwind(|| (0..10_000_000).fold(0, |sum, x| sum ^ step(x, bad)));
    println!("{:?}", sum.ok());
}
