// The state behind the dense ids that the loader sees.
#pragma once

#include "abi.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassManager.h"

#include <string>
#include <vector>

namespace reheat {

inline Text text(llvm::StringRef String) { return {String.data(), String.size()}; }
inline llvm::StringRef view(Text String) { return {String.Data, String.Size}; }
template <typename T> llvm::ArrayRef<T> view(Slice<T> Items) { return {Items.Data, Items.Size}; }
template <typename List> auto slice(const List &Items) {
  return Slice<typename List::value_type>{Items.data(), Items.size()};
}

// Gives each distinct key the next free number.
template <typename Key> struct Numbering {
  std::vector<Key> Keys;
  llvm::DenseMap<Key, uint32_t> Numbers;

  uint32_t of(Key Item) {
    auto [Entry, IsNew] = Numbers.try_emplace(Item, Keys.size());
    if (IsNew)
      Keys.push_back(Item);
    return Entry->second;
  }
  Key operator[](uint32_t Number) const { return Keys[Number]; }
  void clear() {
    Keys.clear();
    Numbers.clear();
  }
};

struct Host {
  llvm::Module &Module;
  llvm::FunctionAnalysisManager &Analyses;
  Host(llvm::Module &Module, llvm::FunctionAnalysisManager &Analyses)
      : Module(Module), Analyses(Analyses) {}

  // Whether positions are pseudo probes rather than source lines.
  bool UsesProbes = false;
  Numbering<llvm::Function *> Functions;
  Numbering<const llvm::DISubprogram *> Subprograms;

  // These last while one function is open. A frame is a body and the call it was inlined at.
  llvm::Function *Open = nullptr;
  Numbering<llvm::CallBase *> Calls;
  Numbering<std::pair<const llvm::DILocation *, const llvm::DISubprogram *>> Frames;
  std::vector<llvm::BasicBlock *> BasicBlocks;
  // Where the call that was inlined last stood, for the remark on it.
  llvm::DebugLoc InlinedAt;

  // Buffers for answers.
  std::vector<FunctionFacts> Facts;
  std::vector<Block> Blocks;
  std::vector<Instruction> Instructions;
  std::vector<uint32_t> Successors, Ids;
  std::vector<Target> Targets;
  std::vector<Checksum> Checksums;
  std::vector<Cutoff> Cutoffs;
};

// The settings that a module was first compiled with, or else those of this process.
std::string settingsOf(const llvm::Module &Module);

// The percentiles of the module's profile summary; none without one.
std::vector<Cutoff> cutoffsOf(const llvm::Module &Module);

struct HotCodePass : llvm::PassInfoMixin<HotCodePass> {
  llvm::PreservedAnalyses run(llvm::Module &, llvm::ModuleAnalysisManager &);
};

void registerSplitter();

} // namespace reheat
