// Compares the rates at which each kind of memory grows in two runs.
#pragma once

#include "runner/compare/change.h"
#include "runner/judge/process.h"

namespace torchleak::runner {

// Per step, for each kind that grows in either. Both must have a clock.
std::vector<Figure> compare_rates(const Process& before, const Process& after);
// By how many bytes its growing tensors stray from a straight line, as with batches of varying size.
double unevenness_of(const Process& process);

}  // namespace torchleak::runner
