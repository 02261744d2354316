//! Function names as people read them.
