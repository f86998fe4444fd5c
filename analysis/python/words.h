// Names that Python's own protocols fix, and the heap's hidden slots.
#pragma once

#include "core/symbol.h"

namespace torchleak::words {

inline const Symbol kInit("__init__");
inline const Symbol kPostInit("__post_init__");
inline const Symbol kFinalizer("__del__");
inline const Symbol kCall("__call__");
inline const Symbol kEnter("__enter__");
inline const Symbol kExit("__exit__");
inline const Symbol kIterate("__iter__");
inline const Symbol kGetItem("__getitem__");
inline const Symbol kSetItem("__setitem__");
inline const Symbol kModuleName("__name__");
inline const Symbol kClassOf("__class__");
inline const Symbol kUnbound("__func__");
inline const Symbol kMain("__main__");
inline const Symbol kBuiltins("builtins");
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
// The beginning of the name of a field that `setattr` was given a variable for.
inline constexpr std::string_view kComputedField = "<field ";
inline const Symbol kSetterSlot("<setter>");

}  // namespace torchleak::words
