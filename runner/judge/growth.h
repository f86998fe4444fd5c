// How fast each kind of memory grows along one clock.
#pragma once

#include <algorithm>

#include "core/finding.h"
#include "runner/judge/site_growth.h"
#include "runner/trace/trace.h"

namespace torchleak::runner {

// The least rises per step that count. Below the first lie lists of logged scalars.
inline constexpr double kLeastTensorRise = 1024;
inline constexpr double kLeastGarbageRise = 16 * 1024;
inline constexpr double kLeastHeapRise = 64 * 1024;
inline constexpr double kLeastCountRise = 0.5;
// The least bytes that count as kept, or as saved, without growth.
inline constexpr double kLeastKept = 64 * 1024;

// Whether so many bytes matter to a job that has `level` bytes anyway.
inline bool is_large(double bytes, double level) { return bytes >= std::max<double>(16 << 20, level / 4); }

enum class Memory : uint8_t {
  Tensors,
  Extensions,
  Garbage,
  Graph,
  Heap,
  GpuMemory,
  GpuHandles,
  PendingFrees,
  PythonObjects,
  Rest,
  Pinned
};
std::string_view name_of(Memory memory);

// Per step. Each is 0 unless the rise lasts.
struct Growth {
  double tensors = 0;
  // Blocks that native extensions allocated, where those were tracked.
  double extensions = 0;
  // Tensors that only a collection frees.
  double garbage = 0;
  double nodes = 0;
  double hooks = 0;
  // The rest of the heap. With growing nodes or hooks any rise counts, as their cost.
  double heap = 0;
  // Python's small objects, and the private memory that is in no other row.
  double objects = 0;
  double rest = 0;
  // Live CUDA memory outside torch's allocator, and events, streams and the like.
  double gpu_memory = 0;
  double gpu_handles = 0;
  // The part of `gpu_memory` that is pinned on the host.
  double pinned = 0;
  double pending_frees = 0;
  // The last step before it, and the sites that have a part in it.
  double onset = 0;
  std::map<size_t, SiteRise> sites;

  // What grows; of several, what matters most.
  std::optional<Memory> leader() const;
  std::optional<Impact> impact() const;
  double bytes() const;
};

Growth growth_of(const Clock& clock, const Trace& trace);
// The figure that shows this kind of growth.
Series history_of(const Clock& clock, Memory memory);
// The same, for the kinds of the GPU too.
Series history_of(const Clock& clock, const Trace& trace, Memory memory);
// After warm-up.
double peak_of(const Clock& clock);

}  // namespace torchleak::runner
