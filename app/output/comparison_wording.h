// The wording of a comparison of two runs, which the text and the page share. Nothing here is escaped.
#pragma once

#include "app/output/peak_measurements.h"
#include "runner/compare/job_comparison.h"

namespace torchleak {

struct ComparisonReport {
  const runner::Job& before;
  const runner::Job& after;
  std::string before_folder;
  runner::JobComparison comparison;
};

std::string title_of(const runner::ProcessComparison& pair, const ComparisonReport& report);
Explanation explanation_of(const runner::ProcessComparison& pair);
// "worse than runs/old"
std::string summary_of(const ComparisonReport& report);

}  // namespace torchleak
