// Judges one process.
#pragma once

#include <memory>

#include "runner/judge/gpu_growth.h"
#include "runner/judge/observation.h"
#include "runner/judge/other_loops.h"
#include "runner/peak/out_of_memory.h"
#include "runner/peak/peak.h"

namespace torchleak::runner {

// In rising order of precedence.
enum class Status : uint8_t { NoGrowth, Inconclusive, Growth };
std::string_view name_of(Status status);

struct Process {
  int64_t rank = 0;
  Status status = Status::Inconclusive;
  // One sentence, whatever the status.
  std::string reason;
  // Never null. It is empty for a rank that left no trace.
  std::shared_ptr<const Trace> trace;
  // Null unless it has enough steps to judge.
  const Clock* clock = nullptr;
  double steps = 0;
  Growth growth;
  Causes causes;
  // Set if the growth lies in a part of the clock.
  std::optional<Stretch> stretch;
  // Why memory that did rise is no growth.
  std::vector<std::string> excuses;
  std::vector<GrowingLoop> other_loops;
  // Only with a clock, in a process that uses a GPU.
  std::optional<GpuUsage> gpu;
  // Why the GPU's figures may hide growth; empty if they do not.
  std::string gpu_doubt;
  // Neither needs steps, and neither bears on the status.
  std::optional<OutOfMemory> out_of_memory;
  std::shared_ptr<const Peak> peak;
};

Process judge(Trace recorded);

}  // namespace torchleak::runner
