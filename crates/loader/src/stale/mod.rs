//! Matching a profile from an older build to today's code.
