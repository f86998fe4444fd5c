// The life of one tensor's block. Times are the ledger's serial numbers, so they count allocations.
#pragma once

#include "runner/probe/python_frames.h"

namespace torchleak::probe {

// Traces store the first six, as runner/trace/README.md describes. The others are the probe's own.
inline constexpr uint64_t kOnDevice = 1U << 0U;
// It came from no weight, and an operator read it beside something that did.
inline constexpr uint64_t kInput = 1U << 1U;
// A forward pass made it, and a backward pass read or released it.
inline constexpr uint64_t kSaved = 1U << 2U;
inline constexpr uint64_t kGradient = 1U << 3U;
// NumPy, a CUDA graph, a child process or the like can read it unseen from now on.
inline constexpr uint64_t kShared = 1U << 4U;
// It came from something that requires a gradient.
inline constexpr uint64_t kComputed = 1U << 5U;
inline constexpr uint64_t kFromForward = 1U << 16U;
inline constexpr uint64_t kNovel = 1U << 17U;

// The agent's peak/journal.py mirrors it.
struct Lifetime {
  uint64_t birth = 0;
  // The last time at which it was live; 0 while it is.
  uint64_t death = 0;
  uint64_t size = 0;
  uint64_t site = 0;
  uint64_t flags = 0;
  // Hashes of the code that made it, and of that with the code that last used it. Each step repeats them.
  uint64_t origin = 0;
  uint64_t state = 0;
  uint64_t last_use = 0;
  uint64_t use_file = 0;
  uint64_t use_line = 0;
  // The longest time between two uses.
  uint64_t gap_start = 0;
  uint64_t gap_length = 0;
  uint64_t last_backward_use = 0;
  uint64_t address = 0;
  uint64_t last_sighting = 0;
  // The spans that use it and have not ended, or 0.
  uint64_t operation = 0;
  uint64_t call = 0;
  // The outermost call from the user's code that was open at its last use. If the block outlives it, that is
  // where it can be released.
  uint64_t outer_call = 0;
  PythonLine outer_line;
};

}  // namespace torchleak::probe
