// Chooses, among the kernels and allocation sites that repeat in a CUDA program, the one that marks a step.
#pragma once

#include "runner/trace/trace.h"

namespace torchleak::runner {

// Of those that run through most of the program's work, the one that repeats least: the outermost loop's.
// Null if there is none. It may have too few steps.
const Clock* main_gpu_clock(const Trace& trace);
// It covers too little of the program to say anything of it, as when it only builds a model.
bool misses_the_work(const Clock& clock, const Trace& trace);
// One with growth that was passed over as set-up, though it did more work than `judged`. Null if there is
// none.
const Clock* busier_growing_clock(const Clock& judged, const Trace& trace);

}  // namespace torchleak::runner
