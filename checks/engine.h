// Runs the checks over a whole program.
#pragma once

#include "analysis/schedule.h"
#include "checks/check.h"

namespace torchleak {

struct EngineOptions {
  std::vector<Check> checks;
  unsigned jobs = 1;
  // The files to report on. A finding is kept when one of them contributes to it.
  std::function<bool(const Source&)> is_reported;
};

// One finding for each rule and place, by path, position and rule.
std::vector<Finding> find_leaks(const Program& program, const Models& models, const EngineOptions& options);

struct NativeLeaks {
  std::vector<Finding> findings;
  // Functions with too many paths to follow.
  std::vector<const Code*> abandoned;
};

NativeLeaks find_native_leaks(const native::Program& program, const Models& models,
                              const EngineOptions& options);

}  // namespace torchleak
