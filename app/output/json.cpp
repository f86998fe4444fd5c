// The report for programs. Its keys are a contract: add to them, never change them.
#include "app/output/formats.h"
#include "app/output/growth_output.h"

namespace torchleak {
namespace {

Json start_of(const Report& report, const Location& location) {
  const Place start = location.source->place(location.range.begin);
  Json json{{"path", report.path_of(location)}};
  if (start.cell > 0) json["cell"] = start.cell;
  json["line"] = start.line;
  json["column"] = start.column;
  return json;
}

Json span_of(const Report& report, const Location& location) {
  const Place end = location.source->place(location.range.end);
  Json span = start_of(report, location);
  span["end_line"] = end.line;
  span["end_column"] = end.column;
  return span;
}

Json finding_json(const Report& report, const Finding& finding) {
  Json json{{"rule", finding.rule},
            {"severity", name_of(finding.severity)},
            {"impact", name_of(finding.impact)},
            {"message", finding.message}};
  json.update(span_of(report, finding.location));
  Json trace = Json::array();
  for (const TraceStep& step : finding.trace)
    trace.emplace_back(start_of(report, step.location))["message"] = step.message;
  Json edits = Json::array();
  for (const Edit& edit : finding.fix.edits)
    edits.emplace_back(span_of(report, edit.location))["text"] = edit.text;
  json["trace"] = trace;
  json["fix"] = {{"description", finding.fix.description},
                 {"applicability", name_of(finding.fix.applicability)},
                 {"edits", edits}};
  json["fingerprint"] = finding.fingerprint;
  return json;
}

}  // namespace

std::string format_json(const Report& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(finding_json(report, finding));
  for (size_t index = 0; index < report.verdicts.size(); ++index)
    findings[index]["verdict"] = to_json(report.verdicts[index]);
  Json skipped = Json::array();
  for (const SkippedFile& file : report.skipped)
    skipped.push_back({{"path", file.path}, {"reason", file.reason}});
  Json diagnostics = Json::array();
  for (const FileDiagnostic& gap : report.diagnostics)
    diagnostics.emplace_back(start_of(report, gap.location))
        .update({{"kind", name_of(gap.kind)}, {"message", gap.message}});
  Json limits = Json::array();
  for (const auto& [location, limit] : report.limits)
    limits.emplace_back(start_of(report, location))["limit"] = limit;
  Json summary{{"files_checked", report.files_checked},
               {"files_skipped", skipped},
               {"diagnostics", diagnostics},
               {"limits", limits},
               {"torch_version", report.torch_version.text()},
               {"suppressed", report.suppressed_findings},
               {"in_baseline", report.accepted_findings},
               {"stale_in_baseline", report.stale_entries}};
  if (report.baseline) summary["runs"] = report.runs;
  Json json{{"findings", findings}, {"summary", summary}};
  if (report.baseline) {
    json["unexplained_growth"] = Json::array();
    for (const UnexplainedGrowth& growth : report.growths)
      json["unexplained_growth"].push_back(to_json(growth, report));
    json.update(to_json(*report.baseline));
  }
  return versioned_text(json);
}

}  // namespace torchleak
