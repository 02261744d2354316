// Spends bytes on the code whose count reaches one of Rust's thresholds.
#include "host.h"

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace reheat {
namespace {
using llvm::Value;

constexpr unsigned CacheLine = 64;

// What runs in place of a call such as `memcpy(A, B, Size)` if `Size` is in a range.
struct Shortcut : llvm::IRBuilder<> {
  llvm::CallInst &Call;
  Value *Size;
  llvm::BasicBlock *Join;

  Shortcut(llvm::CallInst &Call, uint64_t Least, uint64_t Most)
      : IRBuilder(&Call), Call(Call), Size(Call.getArgOperand(2)) {
    llvm::Instruction *Then, *Else;
    llvm::SplitBlockAndInsertIfThenElse(CreateICmpULE(less(Least), getInt64(Most - Least)), &Call,
                                        &Then, &Else,
                                        llvm::MDBuilder(Context).createBranchWeights(2, 1));
    Join = Call.getParent();
    Call.moveBefore(Else->getIterator());
    SetInsertPoint(Then);
  }

  Value *less(uint64_t Bytes) { return CreateSub(Size, getInt64(Bytes)); }
  Value *at(unsigned Argument, Value *Offset) {
    return CreatePtrAdd(Call.getArgOperand(Argument), Offset);
  }
  Value *load(unsigned Argument, unsigned Bytes, Value *Offset) {
    return CreateAlignedLoad(getIntNTy(8 * Bytes), at(Argument, Offset), llvm::Align(1));
  }

  // All is read before anything is written, since the buffers of `memmove` may overlap.
  void copy(unsigned Bytes, llvm::ArrayRef<Value *> Offsets) {
    llvm::SmallVector<Value *> Words;
    for (Value *Offset : Offsets)
      Words.push_back(load(1, Bytes, Offset));
    for (auto [Word, Offset] : llvm::zip(Words, Offsets))
      CreateAlignedStore(Word, at(0, Offset), llvm::Align(1));
  }

  // Compares the first and the last word. As C libraries mostly do, gives the difference of the
  // first two bytes that differ, though only its sign is promised.
  void compare(unsigned Bytes, bool NeedsOrder) {
    Value *First[2], *Last[2], *Byte[2];
    for (unsigned Side : {0, 1}) {
      First[Side] = load(Side, Bytes, getInt64(0));
      Last[Side] = load(Side, Bytes, less(Bytes));
    }
    Value *DiffersEarly = CreateICmpNE(First[0], First[1]), *Result;
    if (NeedsOrder) {
      for (unsigned Side : {0, 1})
        Last[Side] = CreateSelect(DiffersEarly, First[Side], Last[Side]);
      Value *Bit = CreateBinaryIntrinsic(llvm::Intrinsic::cttz, CreateXor(Last[0], Last[1]),
                                         /*is zero poison=*/getFalse());
      for (unsigned Side : {0, 1}) {
        Value *Shifted = CreateLShr(Last[Side], CreateAnd(Bit, 8 * Bytes - 8));
        Byte[Side] = CreateZExt(CreateTrunc(Shifted, getInt8Ty()), Call.getType());
      }
      Result = CreateSub(Byte[0], Byte[1]);
    } else {
      Result = CreateZExt(CreateOr(DiffersEarly, CreateICmpNE(Last[0], Last[1])), Call.getType());
    }
    llvm::PHINode *Either = llvm::PHINode::Create(Call.getType(), 2, "", Join->begin());
    Call.replaceAllUsesWith(Either);
    Either->addIncoming(Result, GetInsertBlock());
    Either->addIncoming(&Call, Call.getParent());
  }
};

// Pieces that overlap cover a range of sizes with no branch to mispredict.
void copySmallInline(llvm::CallInst &Call) {
  Shortcut Words(Call, 4, 16);
  Value *Second = Words.CreateShl(Words.CreateLShr(Words.Size, 3), 2), *Last = Words.less(4);
  Words.copy(4, {Words.getInt64(0), Second, Words.CreateSub(Last, Second), Last});
  Shortcut Bytes(Call, 1, 3);
  Bytes.copy(1, {Bytes.getInt64(0), Bytes.CreateLShr(Bytes.Size, 1), Bytes.less(1)});
}

// Sanitizers must see the call, and the shortcuts are for unaligned little-endian words.
bool admitsShortcut(const llvm::CallInst &Call) {
  const llvm::Function &F = *Call.getFunction();
  const llvm::Triple &Triple = F.getParent()->getTargetTriple();
  auto IsSanitizer = [](llvm::Attribute Each) {
    return Each.isEnumAttribute() &&
           llvm::Attribute::getNameFromAttrKind(Each.getKindAsEnum()).starts_with("sanitize_");
  };
  return Triple.getArch() == llvm::Triple::x86_64 && Triple.isOSLinux() &&
         llvm::none_of(F.getAttributes().getFnAttrs(), IsSanitizer) && !Call.isMustTailCall() &&
         Call.getArgOperand(2)->getType()->isIntegerTy(64) &&
         !llvm::isa<llvm::Constant>(Call.getArgOperand(2));
}

// Returns whether it changed the function's blocks.
bool speedUp(llvm::CallBase &Site, uint64_t Count, const Thresholds &From,
             const llvm::TargetLibraryInfo &Library) {
  // A shared library may rely on lazy binding, to call into another that is loaded later.
  llvm::Module &Module = *Site.getModule();
  llvm::Function *Callee = Site.getCalledFunction();
  if (Count >= From.Binding && Module.getPIELevel() != llvm::PIELevel::Default) {
    if (llvm::isa<llvm::MemIntrinsic>(Site) && !Module.getRtLibUseGOT())
      Module.setRtLibUseGOT();
    else if (Callee->isDeclaration() && !Callee->isIntrinsic() && !Callee->isDSOLocal())
      Callee->addFnAttr(llvm::Attribute::NonLazyBind);
  }

  auto *Copy = llvm::dyn_cast<llvm::MemTransferInst>(&Site);
  if (Copy && Count >= From.SmallCopies && !Copy->isVolatile() &&
      Library.has(llvm::LibFunc_memcpy) && admitsShortcut(*Copy)) {
    copySmallInline(*Copy);
    return true;
  }
  auto *Call = llvm::dyn_cast<llvm::CallInst>(&Site);
  llvm::LibFunc Known;
  if (Call && Count >= From.SmallComparisons && Library.getLibFunc(Site, Known) &&
      (Known == llvm::LibFunc_memcmp || Known == llvm::LibFunc_bcmp) && Library.has(Known) &&
      Callee->isDeclaration() && admitsShortcut(*Call)) {
    Shortcut(*Call, 8, 16).compare(8, Known == llvm::LibFunc_memcmp);
    Shortcut(*Call, 4, 7).compare(4, Known == llvm::LibFunc_memcmp);
    return true;
  }
  return false;
}

} // namespace

llvm::PreservedAnalyses HotCodePass::run(llvm::Module &Module,
                                         llvm::ModuleAnalysisManager &ModuleAnalyses) {
  auto &Analyses =
      ModuleAnalyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(Module).getManager();
  Thresholds From = reheat_thresholds(text(settingsOf(Module)), slice(cutoffsOf(Module)));
  for (llvm::Function &F : Module) {
    if (F.isDeclaration() || !F.hasProfileData() || F.hasOptSize() || F.hasOptNone())
      continue;
    if (F.getEntryCount()->getCount() >= From.Alignment && !F.hasSection() &&
        F.getAlign().valueOrOne() < CacheLine)
      F.setAlignment(llvm::Align(CacheLine));
    auto &Frequencies = Analyses.getResult<llvm::BlockFrequencyAnalysis>(F);
    std::vector<std::pair<llvm::CallBase *, uint64_t>> Sites;
    for (llvm::BasicBlock &Basic : F)
      if (uint64_t Count = Frequencies.getBlockProfileCount(&Basic).value_or(0))
        for (llvm::Instruction &I : Basic)
          if (auto *Site = llvm::dyn_cast<llvm::CallBase>(&I); Site && Site->getCalledFunction())
            Sites.emplace_back(Site, Count);
    bool IsChanged = false;
    for (auto [Site, Count] : Sites)
      IsChanged |= speedUp(*Site, Count, From, Analyses.getResult<llvm::TargetLibraryAnalysis>(F));
    if (IsChanged)
      Analyses.invalidate(F, llvm::PreservedAnalyses::none());
  }
  auto Kept = llvm::PreservedAnalyses::allInSet<llvm::AllAnalysesOn<llvm::Function>>();
  Kept.preserve<llvm::FunctionAnalysisManagerModuleProxy>();
  return Kept;
}

} // namespace reheat
