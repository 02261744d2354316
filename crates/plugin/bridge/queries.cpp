// Answers the loader's questions. Nothing here changes the module.
#include "host.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/IR/ProfileSummary.h"
#include "llvm/IR/PseudoProbe.h"
#include "llvm/ProfileData/InstrProf.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"

namespace reheat {
using llvm::dyn_cast;
using llvm::isa;

static constexpr Position Nowhere = {None, 0, 0, 1};

static Position positionOf(Host &H, const llvm::DILocation *Location) {
  if (!Location)
    return Nowhere;
  const llvm::DISubprogram *Subprogram = Location->getScope()->getSubprogram();
  uint32_t Frame = H.Frames.of({Location->getInlinedAt(), Subprogram});
  if (H.UsesProbes) {
    uint32_t Packed = Location->getDiscriminator();
    return {Frame, llvm::PseudoProbeDwarfDiscriminator::extractProbeIndex(Packed), 0, 1};
  }
  // Profiles keep 16 bits of the distance from the function's first line.
  uint32_t Offset = (Location->getLine() - Subprogram->getLine()) & 0xffff;
  return {Frame, Offset, Location->getBaseDiscriminator(), 1};
}

static Position positionOf(Host &H, const llvm::Instruction &I) {
  if (!H.UsesProbes)
    return positionOf(H, I.getDebugLoc().get());
  std::optional<llvm::PseudoProbe> Probe = llvm::extractProbe(I);
  if (!Probe)
    return Nowhere;
  const llvm::DILocation *Location = I.getDebugLoc().get();
  uint32_t Frame = Location ? positionOf(H, Location).Frame
                            : H.Frames.of({nullptr, H.Open->getSubprogram()});
  return {Frame, Probe->Id, Probe->Discriminator, Probe->Factor};
}

static Call describe(Host &H, llvm::CallBase &Site) {
  llvm::Function *Callee = Site.getCalledFunction();
  return {positionOf(H, Site), H.Calls.of(&Site), Callee ? H.Functions.of(Callee) : None,
          Site.isIndirectCall()};
}

static Operation operationOf(const llvm::Instruction &I) {
  if (isa<llvm::CallBase>(I))
    return isa<llvm::IntrinsicInst>(I) ? Operation::Intrinsic : Operation::Call;
  if (isa<llvm::BranchInst>(I))
    return Operation::Branch;
  return isa<llvm::PHINode>(I) ? Operation::Phi : Operation::Plain;
}

static Terminator terminatorOf(const llvm::Instruction &I) {
  if (isa<llvm::BranchInst, llvm::SwitchInst, llvm::IndirectBrInst>(I))
    return Terminator::Branch;
  if (isa<llvm::InvokeInst>(I))
    return Terminator::Invoke;
  return isa<llvm::UnreachableInst>(I) ? Terminator::Unreachable : Terminator::Other;
}

static void endBlock(Host &H, Terminator EndsIn, bool HasWeights) {
  H.Blocks.push_back(
      {uint32_t(H.Instructions.size()), uint32_t(H.Successors.size()), EndsIn, HasWeights});
}

static void listCalls(Host &H, llvm::BasicBlock &Basic) {
  size_t Before = H.Instructions.size();
  for (llvm::Instruction &I : Basic)
    if (operationOf(I) == Operation::Call)
      H.Instructions.push_back({describe(H, llvm::cast<llvm::CallBase>(I)), Operation::Call});
  if (H.Instructions.size() > Before)
    endBlock(H, Terminator::Other, false);
}

static void listEverything(Host &H, llvm::BasicBlock &Basic) {
  for (llvm::Instruction &I : Basic) {
    Operation Does = operationOf(I);
    if (Does == Operation::Call)
      H.Instructions.push_back({describe(H, llvm::cast<llvm::CallBase>(I)), Does});
    else if (Position At = positionOf(H, I); At.Frame != None)
      H.Instructions.push_back({{At, None, None, false}, Does});
  }
  for (llvm::BasicBlock *Successor : llvm::successors(&Basic))
    H.Successors.push_back(Successor->getNumber());
  H.BasicBlocks.push_back(&Basic);
  endBlock(H, terminatorOf(Basic.back()), llvm::hasProfMD(Basic.back()));
}

std::vector<Cutoff> cutoffsOf(const llvm::Module &Module) {
  // A context-sensitive instrumented build has two summaries, and this one counts.
  llvm::Metadata *Node = Module.getProfileSummary(/*IsCS=*/true);
  std::unique_ptr<llvm::ProfileSummary> Whole(
      llvm::ProfileSummary::getFromMD(Node ? Node : Module.getProfileSummary(/*IsCS=*/false)));
  std::vector<Cutoff> Cutoffs;
  if (Whole)
    for (const llvm::ProfileSummaryEntry &Entry : Whole->getDetailedSummary())
      Cutoffs.push_back({Entry.Cutoff, Entry.MinCount, Entry.NumCounts});
  return Cutoffs;
}

extern "C" {

Slice<FunctionFacts> bridge_functions(Host &H) {
  H.Facts.clear();
  for (llvm::Function &F : H.Module) {
    H.Functions.of(&F);
    llvm::DISubprogram *Subprogram = F.getSubprogram();
    llvm::Attribute Suffixes = F.getFnAttribute("sample-profile-suffix-elision-policy");
    H.Facts.push_back({text(F.getName()), text(Suffixes.getValueAsString()), !F.isDeclaration(),
                       F.hasAvailableExternallyLinkage(), F.hasFnAttribute("use-sample-profile"),
                       Subprogram != nullptr, F.hasFnAttribute("profile-sample-accurate"),
                       F.getEntryCount().has_value()});
  }
  return slice(H.Facts);
}

Slice<Checksum> bridge_probe_checksums(Host &H) {
  H.Checksums.clear();
  if (llvm::NamedMDNode *All = H.Module.getNamedMetadata(llvm::PseudoProbeDescMetadataName))
    for (const llvm::MDNode *Descriptor : All->operands()) {
      auto Field = [&](unsigned Index) {
        return llvm::mdconst::extract<llvm::ConstantInt>(Descriptor->getOperand(Index))
            ->getZExtValue();
      };
      H.Checksums.push_back({Field(0), Field(1)});
    }
  return slice(H.Checksums);
}

Slice<Cutoff> bridge_cutoffs(Host &H) {
  H.Cutoffs = cutoffsOf(H.Module);
  return slice(H.Cutoffs);
}

Slice<uint32_t> bridge_references(Host &H, uint32_t Function) {
  H.Ids.clear();
  for (llvm::BasicBlock &Basic : *H.Functions[Function])
    for (llvm::Instruction &I : Basic)
      for (llvm::Value *Operand : I.operand_values())
        if (auto *Referenced = dyn_cast<llvm::Function>(Operand))
          H.Ids.push_back(H.Functions.of(Referenced));
  return slice(H.Ids);
}

void bridge_open(Host &H, uint32_t Function, bool UsesProbes) {
  H.Open = H.Functions[Function];
  H.UsesProbes = UsesProbes;
  H.Calls.clear();
  H.Frames.clear();
}

uint32_t bridge_size(Host &H, uint32_t Function) {
  return H.Functions[Function]->getInstructionCount();
}

Body bridge_body(Host &H, bool CallsOnly) {
  H.BasicBlocks.clear();
  H.Blocks.clear();
  H.Instructions.clear();
  H.Successors.clear();
  if (!CallsOnly)
    H.Open->renumberBlocks();
  for (llvm::BasicBlock &Basic : *H.Open)
    (CallsOnly ? listCalls : listEverything)(H, Basic);
  return {slice(H.Blocks), slice(H.Instructions), slice(H.Successors)};
}

Call bridge_call(Host &H, uint32_t Id) { return describe(H, *H.Calls[Id]); }

Frame bridge_frame(Host &H, uint32_t Id) {
  auto [InlinedAt, Subprogram] = H.Frames[Id];
  return {positionOf(H, InlinedAt), H.Subprograms.of(Subprogram)};
}

Text bridge_subprogram_name(Host &H, uint32_t Id) {
  const llvm::DISubprogram *Subprogram = H.Subprograms[Id];
  if (!Subprogram)
    return text("");
  llvm::StringRef Name = Subprogram->getLinkageName();
  return text(Name.empty() ? Subprogram->getName() : Name);
}

Cost bridge_inline_cost(Host &H, uint32_t Id, bool AllowsRecursion) {
  llvm::CallBase &Site = *H.Calls[Id];
  llvm::InlineParams Params = llvm::getInlineParams();
  // The whole callee must be looked at, since any part of it can forbid inlining.
  Params.ComputeFullInlineCost = true;
  Params.AllowRecursiveCall = AllowsRecursion;
  llvm::InlineCost Found = llvm::getInlineCost(
      Site, Params, H.Analyses.getResult<llvm::TargetIRAnalysis>(*Site.getCalledFunction()),
      [&](llvm::Function &F) -> llvm::AssumptionCache & {
        return H.Analyses.getResult<llvm::AssumptionAnalysis>(F);
      },
      [&](llvm::Function &F) -> const llvm::TargetLibraryInfo & {
        return H.Analyses.getResult<llvm::TargetLibraryAnalysis>(F);
      });
  if (Found.isVariable())
    return {text(""), Found.getCost(), Verdict::Costs};
  return {text(Found.getReason()), 0, Found.isAlways() ? Verdict::Always : Verdict::Never};
}

// Why the call cannot go to the target; empty if it can.
Text bridge_promotion_obstacle(Host &H, uint32_t Id, uint32_t Function) {
  const char *Reason = "";
  return text(llvm::isLegalToPromote(*H.Calls[Id], H.Functions[Function], &Reason) ? "" : Reason);
}

// LLVM inlines an `always_inline` function without asking whether its caller has the same CPU
// features, and then fails to select its instructions.
bool bridge_would_be_forced_in(Host &H, uint32_t Function) {
  llvm::Function *Target = H.Functions[Function];
  return Target->hasFnAttribute(llvm::Attribute::AlwaysInline) && !Target->isDeclaration() &&
         !H.Analyses.getResult<llvm::TargetIRAnalysis>(*Target).areInlineCompatible(H.Open, Target);
}

Slice<Target> bridge_targets(Host &H, uint32_t Id, uint64_t &Total) {
  H.Targets.clear();
  for (const InstrProfValueData &Found :
       llvm::getValueProfDataFromInst(*H.Calls[Id], llvm::IPVK_IndirectCallTarget, UINT32_MAX,
                                      Total, /*GetNoICPValue=*/true))
    H.Targets.push_back({Found.Value, Found.Count});
  return slice(H.Targets);
}

bool bridge_wants_remarks(Host &H) {
  llvm::LLVMContext &Context = H.Module.getContext();
  return Context.getLLVMRemarkStreamer() ||
         Context.getDiagHandlerPtr()->isAnyRemarkEnabled("reheat");
}

} // extern "C"
} // namespace reheat
