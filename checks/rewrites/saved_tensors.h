// The edit that lets autograd keep what a Function stores on its context.
#pragma once

#include "analysis/python/queries/functions.h"

namespace torchleak {

// Turns the store into `save_for_backward`, and the read into `saved_tensors`. No edits where the store is
// not a plain assignment.
std::vector<Edit> save_for_backward(const std::optional<SavableAttribute>& attribute);

}  // namespace torchleak
