// Shows each machine function to the splitter, and moves the blocks that it calls cold.
#include "host.h"

#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/CodeGen/BasicBlockSectionUtils.h"
#include "llvm/CodeGen/MachineBlockFrequencyInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

namespace reheat {
namespace {

// LLVM writes each probe as its distance from the one before, which the assembler cannot work out
// across sections. A call gets its probe later, from its discriminator.
void dropProbes(llvm::MachineBasicBlock &Basic) {
  for (llvm::MachineInstr &I : llvm::make_early_inc_range(Basic)) {
    const llvm::DILocation *Location = I.getDebugLoc().get();
    if (I.isPseudoProbe())
      I.eraseFromParent();
    else if (I.isCall() && Location &&
             llvm::DILocation::isPseudoProbeDiscriminator(Location->getDiscriminator()))
      I.setDebugLoc(Location->cloneWithDiscriminator(0));
  }
}

struct SplitPass : llvm::MachineFunctionPass {
  static char ID;
  std::string Settings;
  std::vector<Cutoff> Cutoffs;
  bool Splits = false;

  SplitPass() : MachineFunctionPass(ID) {}
  llvm::StringRef getPassName() const override { return "Reheat function splitter"; }

  void getAnalysisUsage(llvm::AnalysisUsage &Usage) const override {
    Usage.addRequired<llvm::MachineBlockFrequencyInfoWrapperPass>();
    Usage.addRequired<llvm::ProfileSummaryInfoWrapperPass>();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool doInitialization(llvm::Module &Module) override {
    Settings = settingsOf(Module);
    Cutoffs = cutoffsOf(Module);
    Splits = reheat_plan(text(Settings)).Splits;
    return MachineFunctionPass::doInitialization(Module);
  }

  bool runOnMachineFunction(llvm::MachineFunction &MF) override {
    if (!Splits || MF.getFunction().hasOptNone() ||
        !MF.getSubtarget().getInstrInfo()->isFunctionSafeToSplit(MF))
      return false;
    llvm::SmallVector<bool> IsCold(MF.size());
    ask(MF, IsCold.data());
    if (!llvm::is_contained(IsCold, true))
      return false;

    // Sorting falls back on the numbers, which keeps the order that block placement chose.
    MF.RenumberBlocks();
    MF.setBBSectionsType(llvm::BasicBlockSection::Preset);
    for (llvm::MachineBasicBlock &Basic : MF)
      if (IsCold[Basic.getNumber()]) {
        Basic.setSectionID(llvm::MBBSectionID::ColdSectionID);
        dropProbes(Basic);
      }
    llvm::sortBasicBlocksAndUpdateBranches(
        MF, [](const llvm::MachineBasicBlock &A, const llvm::MachineBasicBlock &B) {
          return A.getSectionID().Type < B.getSectionID().Type;
        });
    // The unwinder takes a landing pad at offset zero for no landing pad.
    llvm::avoidZeroOffsetLandingPad(MF);
    return true;
  }

  void ask(llvm::MachineFunction &MF, bool *IsCold) {
    auto &Frequencies = getAnalysis<llvm::MachineBlockFrequencyInfoWrapperPass>().getMBFI();
    auto &Profile = getAnalysis<llvm::ProfileSummaryInfoWrapperPass>().getPSI();
    const llvm::TargetInstrInfo &Target = *MF.getSubtarget().getInstrInfo();

    std::vector<uint32_t> Places(MF.getNumBlockIDs());
    for (auto [Place, Basic] : llvm::enumerate(MF))
      Places[Basic.getNumber()] = Place;
    std::vector<llvm::SmallVector<uint32_t, 2>> Successors(MF.size());
    std::vector<MachineBlock> Blocks;
    for (auto [Place, Basic] : llvm::enumerate(MF)) {
      for (const llvm::MachineBasicBlock *Successor : Basic.successors())
        Successors[Place].push_back(Places[Successor->getNumber()]);
      std::optional<uint64_t> Count = Frequencies.getBlockProfileCount(&Basic);
      Blocks.push_back({slice(Successors[Place]), Count.value_or(0), Count.has_value(),
                        Basic.isEHPad(), Target.isMBBSafeToSplitToCold(Basic)});
    }

    const llvm::Function &F = MF.getFunction();
    auto Entries = F.getEntryCount();
    ProfileKind Kind = !Profile.hasProfileSummary() ? ProfileKind::Absent
                       : Profile.hasSampleProfile() ? ProfileKind::Sampled
                                                    : ProfileKind::Instrumented;
    MachineFunction Shown = {slice(Blocks),
                             slice(Cutoffs),
                             text(F.getName()),
                             Entries ? Entries->getCount() : 0,
                             Kind,
                             Entries.has_value()};
    if (Text Failure = reheat_split(text(Settings), &Shown, IsCold); Failure.Size)
      F.getContext().emitError(view(Failure));
  }
};
char SplitPass::ID = 0;

// Only ELF on these two has sections for parts of functions. The host's own ways of making such
// sections come first.
bool canSplit(const llvm::TargetMachine &Machine) {
  const llvm::Triple &Triple = Machine.getTargetTriple();
  return Triple.isOSBinFormatELF() && (Triple.isX86() || Triple.isAArch64()) &&
         Machine.getOptLevel() != llvm::CodeGenOptLevel::None &&
         Machine.getBBSectionsType() == llvm::BasicBlockSection::None &&
         !Machine.Options.EnableMachineFunctionSplitter;
}

} // namespace

void registerSplitter() {
  // This point is after block placement and before call frame information is fixed up.
  static llvm::RegisterTargetPassConfigCallback Registered(
      [](llvm::TargetMachine &Machine, llvm::PassManagerBase &, llvm::TargetPassConfig *Passes) {
        if (canSplit(Machine))
          Passes->insertPass(&llvm::MachineSanitizerBinaryMetadataID, new SplitPass());
      });
}

} // namespace reheat
