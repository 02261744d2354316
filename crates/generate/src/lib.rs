//! Turns a recording and its binary into a profile.
