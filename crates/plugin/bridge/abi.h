// What crosses between Rust and C++. `src/abi.rs` mirrors it field by field.
#pragma once

#include <cstddef>
#include <cstdint>

namespace reheat {

struct Host;

// Borrowed from its sender until the next call that fills the same buffer.
template <typename T> struct Slice {
  const T *Data;
  size_t Size;
};
using Text = Slice<char>;

constexpr uint32_t None = UINT32_MAX;

enum class Phase : uint8_t { Whole, ThinPreLink, ThinPostLink, FullPreLink, FullPostLink };
enum class Operation : uint8_t { Plain, Branch, Phi, Intrinsic, Call };
enum class Terminator : uint8_t { Branch, Invoke, Unreachable, Other };
enum class Verdict : uint8_t { Costs, Always, Never };
enum class Mark : uint8_t { WantsProfile, Small };
enum class ProfileKind : uint8_t { Absent, Sampled, Instrumented };

struct Plan {
  bool Loads, InsertsProbes, Splits;
};

struct Thresholds {
  uint64_t Alignment, Binding, SmallCopies, SmallComparisons;
};

struct FunctionFacts {
  Text Name, SuffixPolicy;
  bool IsDefined, IsImported, WantsProfile, HasDebugInfo, ClaimsAccuracy, HasEntryCount;
};

// A frame of None stands for an instruction without a position.
struct Position {
  uint32_t Frame, Line, Discriminator;
  float Share;
};

struct Frame {
  Position CallSite;
  uint32_t Subprogram;
};

struct Call {
  Position At;
  uint32_t Id, Callee;
  bool IsIndirect;
};

// The instruction is a call, and its other fields are set, only under Operation::Call.
struct Instruction {
  Call Site;
  Operation Does;
};

// Each end is the index just past this block's part of the list.
struct Block {
  uint32_t InstructionsEnd, SuccessorsEnd;
  Terminator EndsIn;
  bool HasWeights;
};

struct Body {
  Slice<Block> Blocks;
  Slice<Instruction> Instructions;
  Slice<uint32_t> Successors;
};

struct Cost {
  Text Reason;
  int32_t Value;
  Verdict Is;
};

struct Target {
  uint64_t Guid, Count;
};

struct Checksum {
  uint64_t Guid, Value;
};

struct Cutoff {
  uint32_t PerMillion;
  uint64_t MinCount, NumCounts;
};

struct Summary {
  Slice<Cutoff> Cutoffs;
  uint64_t Total, MaxCount, MaxFunctionCount, NumCounts, NumFunctions;
  bool IsPartial;
};

struct MachineBlock {
  Slice<uint32_t> Successors;
  uint64_t Count;
  bool HasCount, IsLandingPad, CanMove;
};

struct MachineFunction {
  Slice<MachineBlock> Blocks;
  Slice<Cutoff> Cutoffs;
  Text Name;
  uint64_t EntryCount;
  ProfileKind Profile;
  bool HasEntryCount;
};

// Rust's side. Both jobs report failure as a message, which is empty on success.
extern "C" {
Plan reheat_plan(Text Settings);
Thresholds reheat_thresholds(Text Settings, Slice<Cutoff>);
Text reheat_load(Host *, Text Settings, Text Module, Phase);
Text reheat_split(Text Settings, const MachineFunction *, bool *IsCold);
}

} // namespace reheat
