// Runs the checks over a whole program.
#pragma once

#include "checks/check.h"
#include "checks/stored_run.h"

namespace torchleak {

struct EngineOptions {
  std::vector<Check> checks;
  ScheduleOptions schedule;
  // The earlier runs of an entry, with the same checks and models. New ones are put there.
  std::function<std::vector<StoredRun>&(const Code&)> runs_of;
};

struct Leaks {
  // One for each rule and place, by path, position and rule.
  std::vector<Finding> findings;
  // The entries for which no stored run held.
  size_t fresh_runs = 0;
  // Entries with too many paths or steps to follow.
  std::vector<const Code*> abandoned;
};

Leaks find_leaks(const Program& program, const Models& models, const EngineOptions& options);
Leaks find_native_leaks(const native::Program& program, const Models& models, const EngineOptions& options);

}  // namespace torchleak
