// How the memory outside tensors grows: malloc's heap, Python's small objects, and the rest.
#pragma once

#include "runner/judge/rise.h"
#include "runner/trace/trace.h"

namespace torchleak::runner {

// Python counts its small objects, but not their bytes. This is a float's size.
inline constexpr double kBytesPerObject = 32;

// The two together.
Series heap_and_objects(const Clock& clock);
// Whether a rise of either, or of the buffers that sites account for, is more than drift.
bool is_past_drift(const Rise& rise, const Clock& clock);
Rise heap_rise(const Clock& clock);
// That of the private memory that is neither in use on malloc's heap nor its reserve.
Rise rest_rise(const Clock& clock);

}  // namespace torchleak::runner
