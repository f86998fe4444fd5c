// Chooses the entry points of a project, and what to assume about their callers.
//
// Top levels run first. A function becomes an entry of its own only if no other run has followed
// it to the end, and then it inherits what those runs saw: whether it repeats, and with gradients.
#pragma once

#include <functional>

#include "analysis/summary.h"

namespace torchleak {

struct Exploration {
  unsigned jobs = 1;
  // Tests are not callers, so they are run only for their own findings.
  std::function<bool(const Unit&)> wants_tests_of;
  // Called from several threads, never twice at once for one entry. A later call replaces an earlier.
  std::function<void(const Run&)> inspect;
};

// Returns the entries whose results count, in source order. The others were superseded.
std::vector<const Code*> explore(const Knowledge& knowledge, const Exploration& exploration);

}  // namespace torchleak
