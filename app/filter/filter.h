// Decides which of a project's findings are shown: by comments, settings and the baseline.
#pragma once

#include "app/config/settings.h"
#include "app/filter/baseline.h"

namespace torchleak {

class Filter {
 public:
  Filter(Report& report, const CheckOptions& options) : report_(report), options_(options) {}

  // Fails for a bad baseline before the work begins. Throws UsageError.
  void prepare(const Settings& settings);
  // `sources` are the project's reported files that may have suppressions.
  void admit(std::vector<Finding> findings, const std::vector<const Source*>& sources,
             const Settings& settings);
  void finish();

 private:
  bool is_ignored_at_home(const Finding& finding) const;

  Report& report_;
  const CheckOptions& options_;
  std::map<std::filesystem::path, Baseline> baselines_;
};

}  // namespace torchleak
