//! The order in which functions are processed: callers first.
