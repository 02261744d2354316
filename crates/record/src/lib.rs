//! Branch records without branch hardware, by looking ahead in stopped threads.
