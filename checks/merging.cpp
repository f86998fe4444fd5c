#include "checks/merging.h"

#include <algorithm>
#include <tuple>

#include "checks/check.h"

namespace torchleak {

namespace {

bool is_same_leak(const Finding& left, const Finding& right) {
  return left.location == right.location && left.rule == right.rule;
}

// The user has one line to change.
bool have_one_cause(const Finding& left, const Finding& right) {
  const bool is_one_store = left.holder.kind == HolderKind::Slot && right.holder.kind == HolderKind::Slot &&
                            std::max(left.severity, right.severity) > Severity::Note;
  const bool is_one_hook = left.rule.starts_with("hook-") && right.rule.starts_with("hook-");
  return left.location == right.location && (is_one_store || is_one_hook);
}

}  // namespace

std::vector<Finding> merge_runs(std::vector<Finding> findings) {
  std::ranges::stable_sort(findings, [](const Finding& left, const Finding& right) {
    if (left.location != right.location) return comes_before(left.location, right.location);
    return std::tie(left.rule, right.severity, right.impact) <
           std::tie(right.rule, left.severity, left.impact);
  });
  std::vector<Finding> merged;
  for (Finding& finding : findings) {
    if (merged.empty() || !is_same_leak(merged.back(), finding)) {
      merged.push_back(std::move(finding));
    } else {
      FindingBuilder(merged.back()).contributors(finding.contributors);
      // A fix is safe only if it is for every caller.
      Applicability& grade = merged.back().fix.applicability;
      if (grade == Applicability::Safe && finding.fix.applicability != grade) grade = Applicability::Unsafe;
    }
  }
  return merged;
}

std::vector<Finding> merge_rules(std::vector<Finding> sorted) {
  const auto rank = [](const Finding& it) {
    return std::tuple(it.severity, !it.fix.edits.empty(), it.impact);
  };
  std::vector<Finding> merged;
  for (Finding& finding : sorted) {
    if (merged.empty() || !have_one_cause(merged.back(), finding)) {
      merged.push_back(std::move(finding));
      continue;
    }
    if (rank(finding) > rank(merged.back())) std::swap(merged.back(), finding);
    FindingBuilder(merged.back()).contributors(finding.contributors);
  }
  return merged;
}

}  // namespace torchleak
