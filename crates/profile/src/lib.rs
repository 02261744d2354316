//! Sample profiles: the model, LLVM's and GCC's formats, merging and comparing.
