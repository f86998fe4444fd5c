// Names that Python's and autograd's own protocols fix, and the heap's hidden slots.
#pragma once

#include "core/symbol.h"

namespace torchleak::words {

inline const Symbol kInit("__init__");
inline const Symbol kPostInit("__post_init__");
inline const Symbol kFinalizer("__del__");
inline const Symbol kCall("__call__");
inline const Symbol kEnter("__enter__");
inline const Symbol kExit("__exit__");
inline const Symbol kGetItem("__getitem__");
inline const Symbol kSetItem("__setitem__");
inline const Symbol kModuleName("__name__");
inline const Symbol kClassOf("__class__");
inline const Symbol kMain("__main__");
inline const Symbol kBuiltins("builtins");
inline const Symbol kForward("forward");
inline const Symbol kBackward("backward");
inline const Symbol kSetupContext("setup_context");
inline const Symbol kApply("apply");
inline const Symbol kSetter("setter");
inline const Symbol kIndices("indices");
inline const Symbol kHook("hook");
inline const Symbol kLoss("loss");
inline const Symbol kModuleBase("torch.nn.Module");
inline const Symbol kNoGrad("torch.no_grad");
inline const Symbol kEnableGrad("torch.enable_grad");
inline const Symbol kContiguous("contiguous");
inline const Symbol kFromData("torch.tensor");
inline const Symbol kTrainingStep("training_step");
inline const Symbol kInsert("insert");
inline const Symbol kDtype("dtype");
inline const Symbol kDetach("detach");
inline const Symbol kTorch("torch");
inline const Symbol kEmpty("empty");
inline const Symbol kDataPointer("data_ptr");
inline const Symbol kSavedData("saved_data");
inline const Symbol kSavedDataElements("saved_data[]");
inline const Symbol kAssign("assign");
inline const Symbol kSum("builtins.sum");
inline const Symbol kText("builtins.str");
inline const Symbol kOut("out");
inline const Symbol kDevice("device");
inline const Symbol kCopy("copy");
inline const Symbol kCpu("cpu");
inline const Symbol kMapLocation("map_location");
inline const Symbol kRequiresGrad("requires_grad");
inline const Symbol kCreateGraph("create_graph");
inline const Symbol kRetainGraph("retain_graph");
inline const Symbol kKeepVars("keep_vars");
inline const Symbol kReduction("reduction");
inline const Symbol kWithKwargs("with_kwargs");
inline const Symbol kMaxSize("maxsize");
inline const Symbol kMaxLength("maxlen");
inline const Symbol kZero("0");

// No identifier can spell these.
inline const Symbol kFunction("<function>");
inline const Symbol kSelf("<self>");
inline const Symbol kSaved("<saved>");
inline const Symbol kParameter("<parameter>");
inline const Symbol kBuffer("<buffer>");
inline const Symbol kSubmodule("<submodule>");
inline const Symbol kName("<name>");
inline const Symbol kFirstTurn("<first>");
inline const Symbol kSecondTurn("<second>");
inline const Symbol kSetterSlot("<setter>");

}  // namespace torchleak::words
