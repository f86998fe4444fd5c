// Finds the steps that two runs of a process both took.
#pragma once

#include "runner/judge/process.h"

namespace torchleak::runner {

// The clocks of two traces that count the same thing.
struct CommonSteps {
  const Clock* before = nullptr;
  const Clock* after = nullptr;

  double count() const { return std::min(before->step_count, after->step_count); }
  bool are_equally_long() const;
};

// Whether a step of one can be taken for a step of the other, though lines and folders may differ.
bool count_alike(const Clock& one, const Clock& other);
// Empty if the runs count their steps in different ways.
std::optional<CommonSteps> common_steps(const Trace& before, const Trace& after);
// What the process would have been judged to be, had it been killed after that step of one of its clocks.
Process judge_until(const Trace& trace, const Clock& clock, double last_step);

}  // namespace torchleak::runner
