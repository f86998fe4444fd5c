#include "checks/stored_finding.h"

namespace torchleak {

StoredFinding store(const Finding& finding) {
  const auto remark = [](const Location& location, const std::string& text) {
    return StoredFinding::Remark{Symbol(location.source->path()), location.range, text};
  };
  StoredFinding stored{.rule = Symbol(finding.rule),
                       .severity = finding.severity,
                       .impact = finding.impact,
                       .main = remark(finding.location, finding.message),
                       .holder = finding.holder.kind,
                       .holder_site = remark(finding.holder.site, ""),
                       .fix = finding.fix.description,
                       .applicability = finding.fix.applicability,
                       .fingerprint = finding.fingerprint};
  for (const auto& [location, message] : finding.trace) stored.trace.push_back(remark(location, message));
  for (const auto& [location, text] : finding.fix.edits) stored.edits.push_back(remark(location, text));
  for (const Source* source : finding.contributors) stored.contributors.emplace_back(source->path());
  return stored;
}

Finding restore(const StoredFinding& stored, const SourceFinder& find) {
  Finding finding{.rule = stored.rule.text(),
                  .severity = stored.severity,
                  .impact = stored.impact,
                  .location = {find(stored.main.path), stored.main.range},
                  .holder = {stored.holder, {find(stored.holder_site.path), stored.holder_site.range}},
                  .message = stored.main.text,
                  .fix = {stored.fix, stored.applicability},
                  .fingerprint = stored.fingerprint};
  for (const auto& [path, range, text] : stored.trace) finding.trace.push_back({{find(path), range}, text});
  for (const auto& [path, range, text] : stored.edits)
    finding.fix.edits.push_back({{find(path), range}, text});
  for (const Symbol path : stored.contributors) finding.contributors.push_back(find(path));
  return finding;
}

}  // namespace torchleak
