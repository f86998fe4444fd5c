// Judges the processes of one job, and the job as a whole.
#pragma once

#include "runner/judge/process.h"

namespace torchleak::runner {

struct Job {
  // By rank. Never empty.
  std::vector<Process> processes;
  // Launchers, data workers and the like, which took no steps or did not grow.
  std::vector<std::shared_ptr<const Trace>> helpers;

  Status status() const;
};

// Which ranks must have left a trace: those of the whole job, or only those that ran on this machine.
enum class Expecting : uint8_t { AllNodes, ThisNode };

Job judge(std::vector<Trace> traces, Expecting expecting);

}  // namespace torchleak::runner
