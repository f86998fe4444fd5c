#include "app/filter/filter.h"

#include "app/filter/suppressions.h"

namespace torchleak {

void Filter::prepare(const Settings& settings) {
  if (!settings.baseline.empty()) baselines_.try_emplace(settings.baseline, settings.baseline);
}

void Filter::admit(std::vector<Finding> findings, const std::vector<const Source*>& sources,
                   const Settings& settings) {
  std::unordered_map<const Source*, Suppressions> comments;
  const auto comments_of = [&](const Source* source) -> Suppressions& {
    return comments.try_emplace(source, *source).first->second;
  };
  for (Finding& finding : findings) {
    const Source* source = finding.location.source;
    if (comments_of(source).suppress(finding)) {
      ++report_.suppressed_findings;
      continue;
    }
    if (settings.ignores(finding.rule, report_.files.at(source).absolute)) continue;
    if (const auto chosen = settings.severities.find(finding.rule); chosen != settings.severities.end())
      finding.severity = chosen->second;
    const bool is_accepted = !settings.baseline.empty() && baselines_.at(settings.baseline).accepts(finding);
    if (is_accepted) {
      ++report_.accepted_findings;
    } else if (finding.severity < settings.least_severity) {
      ++report_.hidden_findings;
    } else {
      report_.findings.push_back(std::move(finding));
    }
  }
  for (const Source* source : sources) {
    for (const auto& [range, message] : comments_of(source).malformed())
      report_.diagnostics.push_back({{source, range}, Gap::MalformedSuppression, message});
    const ProjectInfo& project = report_.projects.back();
    if (!project.understood.contains(below(report_.files.at(source).absolute, project.top))) continue;
    for (const auto& [range, message] : comments_of(source).unused(settings.rules))
      report_.diagnostics.push_back({{source, range}, Gap::UnusedSuppression, message});
  }
}

void Filter::finish() {
  for (const auto& [path, baseline] : baselines_) report_.stale_entries += baseline.count_stale(report_);
}

}  // namespace torchleak
