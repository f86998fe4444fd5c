// Says whether two runs of a process computed the same.
#pragma once

#include "runner/trace/trace.h"

namespace torchleak::runner {

struct Comparison {
  // The values that both runs recorded.
  size_t count = 0;
  // The backward pass or the update, from 1, at which they were first seen to differ.
  std::optional<size_t> first_difference;

  // Empty if there was nothing to compare.
  std::optional<bool> matches() const { return count == 0 ? std::nullopt : std::optional(!first_difference); }
};

Comparison compare_losses(const Trace& before, const Trace& after);
Comparison compare_parameters(const Trace& before, const Trace& after);
// "all 8 losses match; the parameters match"
std::string describe_results(const Comparison& losses, const Comparison& parameters);

}  // namespace torchleak::runner
