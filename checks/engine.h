// Runs the checks over a whole program.
#pragma once

#include <set>

#include "checks/check.h"
#include "checks/stored_run.h"

namespace torchleak {

struct EngineOptions {
  std::vector<Check> checks;
  ScheduleOptions schedule;
  // What earlier checks with the same rules and models found out. New results are put there.
  std::function<StoredFunction&(const Code&)> record_of;
  // Set for a preview, which repeats only the runs that an edit lies in. It tells which files have records.
  std::function<bool(uint32_t file)> previews;
};

// A limit made the analysis leave something out here.
struct LimitPlace {
  uint32_t file = 0;
  uint32_t offset = 0;
  Limit limit = Limit::Steps;

  auto operator<=>(const LimitPlace&) const = default;
};

struct Leaks {
  // One for each rule and place, by path, position and rule. Only those that a named file contributes to are
  // sure to be there.
  std::vector<Finding> findings;
  // The entries for which no stored run held.
  size_t fresh_runs = 0;
  // Any record was written.
  bool has_news = false;
  // In the named files, in order.
  std::set<LimitPlace> limits;
  // Entries with too many paths or steps to follow.
  std::vector<const Code*> abandoned;
};

Leaks find_leaks(const Program& program, const Models& models, const EngineOptions& options);
Leaks find_native_leaks(const NativeProject& project, const EngineOptions& options);

}  // namespace torchleak
