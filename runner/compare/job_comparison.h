// Pairs the processes of two runs of a job, and says whether the job got worse.
#pragma once

#include "runner/compare/process_comparison.h"
#include "runner/judge/job.h"

namespace torchleak::runner {

// It points into both jobs.
struct JobComparison {
  // By rank. Never empty.
  std::vector<ProcessComparison> processes;

  Change change() const;
};

// Each node of a job has a run of its own, so it takes a rank that two runs both have.
bool holds_several_runs(const Job& job);
JobComparison compare(const Job& before, const Job& after);

}  // namespace torchleak::runner
