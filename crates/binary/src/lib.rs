//! ELF, DWARF inline trees, pseudo probes and instruction boundaries.
