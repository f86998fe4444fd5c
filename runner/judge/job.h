// Judges the processes of one job, and the job as a whole.
#pragma once

#include <memory>

#include "runner/judge/causes.h"
#include "runner/judge/gpu_growth.h"

namespace torchleak::runner {

// In rising order of precedence.
enum class Status : uint8_t { NoGrowth, Inconclusive, Growth };
std::string_view name_of(Status status);

// A loop beside the judged steps, such as an evaluation, during which memory grew.
struct GrowingLoop {
  SourceLine place;
  double bytes_per_pass = 0;
};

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
  std::vector<GrowingLoop> other_loops;
  // Only with a clock, in a process that uses a GPU.
  std::optional<GpuUsage> gpu;
  // Why the GPU's figures may hide growth; empty if they do not.
  std::string gpu_doubt;
};

struct Job {
  // By rank. Never empty.
  std::vector<Process> processes;
  // Launchers, data workers and the like, which took no steps of their own.
  std::vector<std::shared_ptr<const Trace>> helpers;

  Status status() const;
};

// Which ranks must have left a trace: those of the whole job, or only those that ran on this machine.
enum class Expecting : uint8_t { AllNodes, ThisNode };

Job judge(std::vector<Trace> traces, Expecting expecting);

}  // namespace torchleak::runner
