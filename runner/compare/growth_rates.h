// Compares the rates at which each kind of memory grows in two runs.
#pragma once

#include "runner/compare/change.h"
#include "runner/judge/process.h"

namespace torchleak::runner {

// Per step, for each kind that grows in either. Both must have a clock.
std::vector<Figure> compare_rates(const Process& before, const Process& after);
// A line that leaks in `one` beside those that leak in both. It can be too small to show in their totals.
std::optional<GrowingLine> extra_leak(const Process& one, const Process& other);
// Garbage passes for a pile of tensors in a run whose collections happen to be far apart. This undoes that.
Process with_garbage_apart(Process process);
// By how many bytes its growing tensors stray from a straight line, as with batches of varying size.
double unevenness_of(const Process& process);

}  // namespace torchleak::runner
