//! The loader, driven by a compiler that lives in memory.
