// Puts the loader into the host's pipeline, in place of LLVM's.
#include "host.h"

#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/IPO/SampleProfileProbe.h"
#include "llvm/Transforms/Instrumentation/PGOInstrumentation.h"

#include <cstdlib>

namespace reheat {
using llvm::ModuleAnalysisManager;
using llvm::ModulePassManager;
using llvm::PreservedAnalyses;
using llvm::ThinOrFullLTOPhase;

static llvm::cl::opt<std::string> SettingsOption("reheat-settings", llvm::cl::Hidden,
                                                 llvm::cl::desc("What reheat should do"));
static constexpr const char *SettingsNode = "reheat.settings";

// lld takes no options for plugins, so the settings travel in the module. That also makes them
// part of the key of ThinLTO's cache.
std::string settingsOf(const llvm::Module &Module) {
  if (!SettingsOption.empty())
    return SettingsOption;
  if (const llvm::NamedMDNode *Node = Module.getNamedMetadata(SettingsNode))
    return llvm::cast<llvm::MDString>(Node->getOperand(0)->getOperand(0))->getString().str();
  const char *Inherited = std::getenv("REHEAT_SETTINGS");
  return Inherited ? Inherited : "";
}

static Plan planOf(const llvm::Module &Module) { return reheat_plan(text(settingsOf(Module))); }

// rustc inlines small functions before LLVM runs. Their frames have no probes of their own, so
// probes and calls must stand in the function that holds them.
static void hoistProbeLocations(llvm::Function &F) {
  for (llvm::Instruction &I : llvm::instructions(F)) {
    const llvm::DILocation *Location = I.getDebugLoc().get();
    if (!Location || !Location->getInlinedAt() || !llvm::extractProbe(I))
      continue;
    unsigned Discriminator = Location->getDiscriminator();
    while (Location->getInlinedAt())
      Location = Location->getInlinedAt();
    I.setDebugLoc(Location->cloneWithDiscriminator(Discriminator));
  }
}

struct PreparePass : llvm::PassInfoMixin<PreparePass> {
  PreservedAnalyses run(llvm::Module &Module, ModuleAnalysisManager &Analyses) {
    std::string Settings = settingsOf(Module);
    if (!Settings.empty() && !Module.getNamedMetadata(SettingsNode)) {
      llvm::LLVMContext &Context = Module.getContext();
      Module.getOrInsertNamedMetadata(SettingsNode)
          ->addOperand(llvm::MDNode::get(Context, llvm::MDString::get(Context, Settings)));
    }
    if (!planOf(Module).InsertsProbes || Module.getNamedMetadata(llvm::PseudoProbeDescMetadataName))
      return PreservedAnalyses::all();
    llvm::SampleProfileProbePass(nullptr).run(Module, Analyses);
    for (llvm::Function &F : Module)
      hoistProbeLocations(F);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

// Set from the moment LLVM's loader is skipped until ours has run.
using Pending = std::shared_ptr<bool>;

struct LoadPass : llvm::PassInfoMixin<LoadPass> {
  Phase At;
  Pending IsPending;
  // Whether LLVM would promote the remaining hot indirect calls right after its loader.
  bool Promotes;
  LoadPass(Phase At, Pending IsPending, bool Promotes)
      : At(At), IsPending(std::move(IsPending)), Promotes(Promotes) {}

  PreservedAnalyses run(llvm::Module &Module, ModuleAnalysisManager &Analyses) {
    *IsPending = false;
    if (!planOf(Module).Loads)
      return PreservedAnalyses::all();
    Host H(Module,
           Analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(Module).getManager());
    Text Failure = reheat_load(&H, text(settingsOf(Module)), text(Module.getName()), At);
    if (Failure.Size)
      Module.getContext().emitError(view(Failure));
    Analyses.invalidate(Module, PreservedAnalyses::none());
    Analyses.getResult<llvm::ProfileSummaryAnalysis>(Module).refresh();
    if (Promotes)
      return llvm::PGOIndirectCallPromotion(/*IsInLTO=*/true, /*SamplePGO=*/true)
          .run(Module, Analyses);
    return PreservedAnalyses::none();
  }
  static llvm::StringRef name() { return "ReheatLoaderPass"; }
};

static Phase phaseOf(ThinOrFullLTOPhase Given) {
  switch (Given) {
  case ThinOrFullLTOPhase::ThinLTOPreLink:
    return Phase::ThinPreLink;
  case ThinOrFullLTOPhase::ThinLTOPostLink:
    return Phase::ThinPostLink;
  case ThinOrFullLTOPhase::FullLTOPreLink:
    return Phase::FullPreLink;
  case ThinOrFullLTOPhase::FullLTOPostLink:
    return Phase::FullPostLink;
  case ThinOrFullLTOPhase::None:
    break;
  }
  return Phase::Whole;
}

// The host stays in sample-use mode, which tunes its whole pipeline, and loses only its loader.
// The promotion that follows that loader has to wait for ours.
static void skipHostLoader(llvm::PassInstrumentationCallbacks &Callbacks, Pending IsPending) {
  Callbacks.registerShouldRunOptionalPassCallback([=](llvm::StringRef Name, llvm::Any Unit) {
    if (Name == "PGOIndirectCallPromotion")
      return !*IsPending;
    if (Name != "SampleProfileLoaderPass")
      return true;
    *IsPending = planOf(*llvm::any_cast<const llvm::Module *>(Unit)).Loads;
    return !*IsPending;
  });
}

static void registerPasses(llvm::PassBuilder &Builder) {
  Pending IsPending = std::make_shared<bool>(false);
  if (llvm::PassInstrumentationCallbacks *Callbacks = Builder.getPassInstrumentationCallbacks())
    skipHostLoader(*Callbacks, IsPending);
  Builder.registerPipelineStartEPCallback(
      [](ModulePassManager &Passes, llvm::OptimizationLevel) { Passes.addPass(PreparePass()); });
  Builder.registerPipelineEarlySimplificationEPCallback(
      [=](ModulePassManager &Passes, llvm::OptimizationLevel Level, ThinOrFullLTOPhase Given) {
        Phase At = phaseOf(Given);
        if (Level != llvm::OptimizationLevel::O0)
          Passes.addPass(LoadPass(At, IsPending, At == Phase::Whole || At == Phase::ThinPostLink));
      });
  Builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [=](ModulePassManager &Passes, llvm::OptimizationLevel Level) {
        if (Level != llvm::OptimizationLevel::O0)
          Passes.addPass(LoadPass(Phase::FullPostLink, IsPending, false));
      });
  // Only then are the counts final, and the sizes known that are constant.
  Builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &Passes, llvm::OptimizationLevel, ThinOrFullLTOPhase Given) {
        if (Phase At = phaseOf(Given); At == Phase::Whole || At == Phase::ThinPostLink)
          Passes.addPass(HotCodePass());
      });
  Builder.registerFullLinkTimeOptimizationLastEPCallback(
      [](ModulePassManager &Passes, llvm::OptimizationLevel) { Passes.addPass(HotCodePass()); });
  Builder.registerPipelineParsingCallback([=](llvm::StringRef Name, ModulePassManager &Passes,
                                              llvm::ArrayRef<llvm::PassBuilder::PipelineElement>) {
    if (Name == "reheat")
      Passes.addPass(LoadPass(Phase::Whole, IsPending, false));
    return Name == "reheat";
  });
}

extern "C" llvm::PassPluginLibraryInfo bridge_plugin_info() {
  registerSplitter();
  return {LLVM_PLUGIN_API_VERSION, "reheat", LLVM_VERSION_STRING, registerPasses};
}

} // namespace reheat
