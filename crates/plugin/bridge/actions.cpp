// Carries out the loader's decisions.
#include "host.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/IR/ProfileSummary.h"
#include "llvm/IR/PseudoProbe.h"
#include "llvm/ProfileData/InstrProf.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <mutex>

namespace reheat {

static void setWeights(llvm::Instruction &I, llvm::ArrayRef<uint32_t> Weights) {
  if (Weights.empty())
    I.setMetadata(llvm::LLVMContext::MD_prof, nullptr);
  else
    llvm::setBranchWeights(I, Weights, /*IsExpected=*/false);
}

extern "C" {

void bridge_set_summary(Host &H, const Summary &Given) {
  llvm::SummaryEntryVector Entries;
  for (const Cutoff &Entry : view(Given.Cutoffs))
    Entries.emplace_back(Entry.PerMillion, Entry.MinCount, Entry.NumCounts);
  llvm::ProfileSummary Whole(llvm::ProfileSummary::PSK_Sample, Entries, Given.Total,
                             Given.MaxCount, /*MaxInternalCount=*/0, Given.MaxFunctionCount,
                             Given.NumCounts, Given.NumFunctions, Given.IsPartial);
  H.Module.setProfileSummary(Whole.getMD(H.Module.getContext()), llvm::ProfileSummary::PSK_Sample);
}

// Sets one of LLVM's options, unless the user did.
void bridge_suggest_option(Text Name, Text Value) {
  // ThinLTO runs many modules at once, and the options belong to the process.
  static std::mutex Lock;
  std::lock_guard<std::mutex> Guard(Lock);
  llvm::cl::Option *Option = llvm::cl::getRegisteredOptions().lookup(view(Name));
  if (Option && Option->getNumOccurrences() == 0)
    Option->addOccurrence(0, view(Name), view(Value));
}

void bridge_mark(Host &H, uint32_t Function, Mark Given) {
  llvm::Function &F = *H.Functions[Function];
  switch (Given) {
  case Mark::WantsProfile:
    return F.addFnAttr("use-sample-profile");
  case Mark::Small:
    // The verifier refuses these together.
    if (F.hasOptNone() || F.hasFnAttribute(llvm::Attribute::OptimizeForDebugging))
      return;
    F.addFnAttr(llvm::Attribute::OptimizeForSize);
    return F.addFnAttr(llvm::Attribute::MinSize);
  }
}

void bridge_set_entry_count(Host &H, uint32_t Function, uint64_t Count, Slice<uint64_t> Imports) {
  llvm::DenseSet<llvm::GlobalValue::GUID> Guids(Imports.Data, Imports.Data + Imports.Size);
  H.Functions[Function]->setEntryCount(Count, llvm::Function::PCT_Real, &Guids);
}

void bridge_add_entries(Host &H, uint32_t Function, int64_t Count) {
  llvm::updateProfileCallee(H.Functions[Function], Count);
}

// Inlines the call and lists the calls that came with it, or returns why it could not.
Text bridge_inline(Host &H, uint32_t Id, Slice<uint32_t> &Exposed) {
  auto Assumptions = [&](llvm::Function &F) -> llvm::AssumptionCache & {
    return H.Analyses.getResult<llvm::AssumptionAnalysis>(F);
  };
  llvm::InlineFunctionInfo Info(Assumptions);
  Info.UpdateProfile = false;
  llvm::CallBase *Site = H.Calls[Id];
  H.InlinedAt = Site->getDebugLoc();
  llvm::InlineResult Result = llvm::InlineFunction(*Site, Info, /*MergeAttributes=*/true);
  if (!Result.isSuccess())
    return text(Result.getFailureReason());
  // The call is gone, and a new one may get its address.
  H.Calls.Numbers.erase(Site);
  H.Calls.Keys[Id] = nullptr;
  H.Ids.clear();
  for (llvm::CallBase *Inner : Info.InlinedCallSites)
    if (!llvm::isa<llvm::IntrinsicInst>(Inner))
      H.Ids.push_back(H.Calls.of(Inner));
  Exposed = slice(H.Ids);
  return text("");
}

uint32_t bridge_promote(Host &H, uint32_t Id, uint32_t Function, uint32_t Taken, uint32_t Missed) {
  llvm::MDNode *Weights = llvm::MDBuilder(H.Module.getContext()).createBranchWeights(Taken, Missed);
  return H.Calls.of(&llvm::promoteCallWithIfThenElse(*H.Calls[Id], H.Functions[Function], Weights));
}

void bridge_set_targets(Host &H, uint32_t Id, Slice<Target> Targets, uint64_t Total) {
  llvm::SmallVector<InstrProfValueData, 4> Values;
  for (const Target &Given : view(Targets))
    Values.push_back({Given.Guid, Given.Count});
  llvm::annotateValueSite(H.Module, *H.Calls[Id], Values, Total, llvm::IPVK_IndirectCallTarget,
                          Values.size());
}

void bridge_set_share(Host &H, uint32_t Id, float Share) {
  llvm::setProbeDistributionFactor(*H.Calls[Id], Share);
}

void bridge_set_call_weights(Host &H, uint32_t Id, Slice<uint32_t> Weights) {
  setWeights(*H.Calls[Id], view(Weights));
}

void bridge_set_branch_weights(Host &H, uint32_t Block, Slice<uint32_t> Weights) {
  setWeights(H.BasicBlocks[Block]->back(), view(Weights));
}

void bridge_remove_probes(Host &H) {
  using Packed = llvm::PseudoProbeDwarfDiscriminator;
  for (llvm::Function &F : H.Module)
    for (llvm::BasicBlock &Basic : F)
      for (llvm::Instruction &I : llvm::make_early_inc_range(Basic)) {
        if (llvm::isa<llvm::PseudoProbeInst>(I)) {
          I.eraseFromParent();
        } else if (llvm::isa<llvm::CallBase>(I) && llvm::extractProbe(I)) {
          auto Base = Packed::extractDwarfBaseDiscriminator(I.getDebugLoc()->getDiscriminator());
          I.setDebugLoc(I.getDebugLoc()->cloneWithDiscriminator(Base.value_or(0)));
        }
      }
  if (llvm::NamedMDNode *All = H.Module.getNamedMetadata(llvm::PseudoProbeDescMetadataName))
    H.Module.eraseNamedMetadata(All);
}

// A remark at a call, or at the open function if there is none.
void bridge_remark(Host &H, uint32_t Id, bool Missed, Text Message) {
  llvm::DiagnosticLocation Where(H.Open->getSubprogram());
  if (Id != None)
    Where = H.Calls[Id] ? H.Calls[Id]->getDebugLoc() : H.InlinedAt;
  const llvm::BasicBlock *Region = &H.Open->getEntryBlock();
  llvm::LLVMContext &Context = H.Module.getContext();
  if (Missed)
    Context.diagnose(llvm::OptimizationRemarkMissed("reheat", "Missed", Where, Region)
                     << view(Message));
  else
    Context.diagnose(llvm::OptimizationRemark("reheat", "Applied", Where, Region) << view(Message));
}

void bridge_warn(Host &H, Text Message) {
  H.Module.getContext().diagnose(llvm::DiagnosticInfoGeneric(view(Message), llvm::DS_Warning));
}

} // extern "C"
} // namespace reheat
