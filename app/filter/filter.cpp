#include "app/filter/filter.h"

#include "app/filter/suppressions.h"
#include "app/project/roots.h"

namespace torchleak {

void Filter::prepare(const Settings& settings) {
  if (!settings.baseline.empty()) baselines_.try_emplace(settings.baseline, settings.baseline);
}

// A project can come upon a leak in one that is nested in it, whose own choice of rules holds too.
bool Filter::is_ignored_at_home(const Finding& finding) const {
  const ProjectInfo& project = report_.projects.back();
  if (project.origin != Origin::Marked) return false;
  const std::filesystem::path& file = report_.files.at(finding.location.source).absolute;
  const std::filesystem::path home = root_above(file).value_or(project.root);
  if (home == project.root) return false;
  const Settings settings = settings_for(home, options_);
  return !settings.rules.contains(finding.rule) || settings.ignores(finding.rule, file);
}

void Filter::admit(std::vector<Finding> findings, const std::vector<const Source*>& sources,
                   const Settings& settings) {
  std::unordered_map<const Source*, Suppressions> comments;
  const auto comments_of = [&](const Source* source) -> Suppressions& {
    return comments.try_emplace(source, *source).first->second;
  };
  for (Finding& finding : findings) {
    const Source* source = finding.location.source;
    const auto silence = [&](Silence why) { report_.silenced.push_back({std::move(finding), why}); };
    if (comments_of(source).suppress(finding)) {
      ++report_.suppressed_findings;
      silence(Silence::Suppressed);
      continue;
    }
    if (settings.ignores(finding.rule, report_.files.at(source).absolute) || is_ignored_at_home(finding)) {
      silence(Silence::Ignored);
      continue;
    }
    if (const auto chosen = settings.severities.find(finding.rule); chosen != settings.severities.end())
      finding.severity = chosen->second;
    const bool is_accepted =
        !settings.baseline.empty() && baselines_.at(settings.baseline).accepts(finding, report_);
    if (is_accepted) {
      ++report_.accepted_findings;
      silence(Silence::InBaseline);
    } else if (finding.severity < settings.least_severity) {
      ++report_.hidden_findings;
      silence(Silence::Hidden);
    } else {
      report_.findings.push_back(std::move(finding));
    }
  }
  for (const Source* source : sources) {
    for (const auto& [range, message] : comments_of(source).malformed())
      report_.diagnostics.push_back({{source, range}, Gap::MalformedSuppression, message});
    if (!report_.projects.back().understood.contains(report_.files.at(source).absolute)) continue;
    for (const auto& [range, message] : comments_of(source).unused(settings.rules))
      report_.diagnostics.push_back({{source, range}, Gap::UnusedSuppression, message});
  }
}

void Filter::finish() {
  for (const auto& [path, baseline] : baselines_) report_.stale_entries += baseline.count_stale(report_);
}

}  // namespace torchleak
