//! Every decision of the sample profile loader, free of any compiler.

pub mod order;
