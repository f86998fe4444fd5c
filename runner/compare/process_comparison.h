// Compares one process with its counterpart in an earlier run.
#pragma once

#include "runner/compare/change.h"
#include "runner/compare/common_steps.h"
#include "runner/compare/holder_changes.h"

namespace torchleak::runner {

struct ProcessComparison {
  // One may be null: a rank that only one run has, or a worker or a child that is listed in only one.
  const Process* before = nullptr;
  const Process* after = nullptr;
  Change change = Change::Inconclusive;
  std::string reason;
  std::optional<CommonSteps> steps;
  std::vector<Figure> rates;
  std::vector<Figure> peaks;
  std::vector<HolderChange> holders;
  // Only if both runs had --peak, and their peaks differ.
  std::vector<HolderChange> holders_at_peak;

  const Process& either() const { return after != nullptr ? *after : *before; }
};

ProcessComparison compare(const Process& before, const Process& after);

}  // namespace torchleak::runner
