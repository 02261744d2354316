//! `reheat generate` on programs that the tests compile and record.

mod architectures;
mod contexts;
mod damage;
mod debug_info;
mod errors;
mod fixture;
mod lines;
mod recordings;
