// A judged job, with what is known of the command that ran it.
#pragma once

#include "runner/judge/early_growth.h"
#include "runner/launch/child.h"

namespace torchleak {

struct JobReport {
  runner::Job job;
  // Both are empty for traces that were recorded earlier.
  std::vector<std::string> command;
  std::optional<runner::Outcome> outcome;
  // Stopping at --steps is no failure, whatever the outcome.
  bool has_failed = false;
  // Those that were shown while the command ran.
  std::vector<runner::EarlyWarning> early_warnings;
};

}  // namespace torchleak
