//! `cargo reheat`.
