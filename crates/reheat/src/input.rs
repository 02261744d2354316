//! Reading profiles from the files that users name.
