// SARIF 2.1.0, as GitHub's code scanning wants it.
#include <fmt/core.h>

#include <algorithm>

#include "app/output/formats.h"
#include "app/output/growth_output.h"
#include "app/output/line_hash.h"
#include "app/output/repository_view.h"
#include "app/output/uri.h"
#include "app/rule_pages.h"
#include "app/version.h"
#include "core/unicode.h"

namespace torchleak {
namespace {

constexpr const char* kSchema =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
constexpr const char* kBase = "%SRCROOT%";

// Braces would be placeholders, and `[text](target)` a link.
Json message_of(std::string_view text) {
  std::string escaped;
  const bool may_link = text.find("](") != std::string_view::npos;
  for (const char letter : printable(text)) {
    if (letter == '{' || letter == '}') escaped += letter;
    if (may_link && (letter == '[' || letter == ']' || letter == '\\')) escaped += '\\';
    escaped += letter;
  }
  return {{"text", escaped}};
}

Json rule_of(std::string_view rule) {
  std::string page;
  for (const char letter : rule_page(rule)) page.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return {{"id", rule},
          {"name", rule},
          {"shortDescription", message_of(rule_summary(rule))},
          {"fullDescription", message_of(rule_cause(rule))},
          {"help", {{"text", page}, {"markdown", page}}},
          {"defaultConfiguration", {{"level", "warning"}}},
          {"properties",
           {{"tags", Json::array({"memory-leak", "performance", rule.substr(0, rule.find('-'))})},
            {"precision", "high"},
            {"problem.severity", "warning"}}}};
}

Json rule_for_growth() {
  const Json text =
      message_of("Memory grew when `torchleak verify` ran the job, and no finding explains it.");
  return {
      {"id", kGrowthLabel},
      {"name", kGrowthLabel},
      {"shortDescription", text},
      {"fullDescription", text},
      {"help", text},
      {"defaultConfiguration", {{"level", "error"}}},
      {"properties", {{"tags", Json::array({"memory-leak", "performance"})}, {"precision", "very-high"}}}};
}

Json region_of(const Location& location) {
  const Source& source = *location.source;
  const auto column = [&](uint32_t line, uint32_t offset) {
    return count_utf16_units(source.slice({source.line(line).begin, offset})) + 1;
  };
  const uint32_t first = source.position(location.range.begin).line;
  const uint32_t last = source.position(location.range.end).line;
  return {{"startLine", first},
          {"startColumn", column(first, location.range.begin)},
          {"endLine", last},
          {"endColumn", column(last, location.range.end)}};
}

Json artifact_of(const std::string& path) {
  if (path.starts_with('/')) return {{"uri", "file://" + percent_encoded(path)}};
  return {{"uri", percent_encoded(path)}, {"uriBaseId", kBase}};
}

class SarifWriter {
 public:
  explicit SarifWriter(const Report& report) : report_(report), view_(report) {
    RuleSet rules;
    for (const ProjectInfo& project : report.projects)
      rules.insert(project.rules.begin(), project.rules.end());
    rules_.assign(rules.begin(), rules.end());
  }

  Json run() {
    Json rules = Json::array();
    for (const std::string_view rule : rules_) rules.push_back(rule_of(rule));
    Json results = Json::array();
    for (const Finding& finding : report_.findings) results.push_back(result_of(finding));
    for (size_t index = 0; index < report_.verdicts.size(); ++index)
      results[index]["properties"]["verdict"] = to_json(report_.verdicts[index]);
    if (!report_.growths.empty()) rules.push_back(rule_for_growth());
    for (const UnexplainedGrowth& growth : report_.growths) results.push_back(result_of(growth));
    const Json invocation{{"executionSuccessful", true}, {"toolExecutionNotifications", notifications()}};
    return {{"tool", {{"driver", {{"name", "torchleak"}, {"semanticVersion", version()}, {"rules", rules}}}}},
            {"invocations", Json::array({invocation})},
            {"originalUriBaseIds",
             {{kBase, {{"uri", "file://" + percent_encoded((view_.top() / "").native())}}}}},
            {"columnKind", "utf16CodeUnits"},
            {"newlineSequences", Json::array({"\r\n", "\n", "\r"})},
            {"results", results}};
  }

 private:
  Json location_of(const Location& location) {
    Json json{{"physicalLocation",
               {{"artifactLocation", artifact_of(view_.path_of(location))},
                {"region", region_of(view_.stored(location))}}}};
    if (const Place place = location.source->place(location.range.begin); place.cell > 0)
      json["properties"] = {{"cell", place.cell}, {"line", place.line}};
    return json;
  }

  std::string line_hash(const Location& location) {
    const auto [source, range] = view_.stored(location);
    std::vector<std::string>& hashes = hashes_[source];
    if (hashes.empty())
      hashes = line_hashes(*source, report_.files.at(location.source).encoding.has_byte_order_mark);
    return hashes[source->position(range.begin).line - 1];
  }

  Json code_flow_of(const Finding& finding) {
    Json steps = Json::array();
    for (const auto& [location, message] : finding.trace) {
      Json step = location_of(location);
      step["message"] = message_of(with_cell(message, location));
      steps.push_back({{"location", step}});
    }
    return {{"threadFlows", Json::array({Json{{"locations", steps}}})}};
  }

  Json fix_of(const Fix& fix) {
    const Location& first = fix.edits.front().location;
    return fix_of(fix, view_.path_of(first), view_.file_of(first.source).edits_for(fix.edits));
  }

  static Json fix_of(const Fix& fix, const std::string& path, const std::vector<Edit>& stored_edits) {
    Json replacements = Json::array();
    for (const auto& [location, text] : stored_edits)
      replacements.push_back({{"deletedRegion", region_of(location)}, {"insertedContent", {{"text", text}}}});
    const Json change{{"artifactLocation", artifact_of(path)}, {"replacements", replacements}};
    return {{"description", message_of(fix.description)},
            {"artifactChanges", Json::array({change})},
            {"properties", {{"applicability", name_of(fix.applicability)}}}};
  }

  Json result_of(const Finding& finding) {
    const std::string text =
        fmt::format("{}. Fix: {}.", with_cell(finding.message, finding.location), finding.fix.description);
    Json result{
        {"ruleId", finding.rule},
        {"ruleIndex", std::ranges::find(rules_, finding.rule) - rules_.begin()},
        {"level", name_of(finding.severity)},
        {"message", message_of(text)},
        {"locations", Json::array({location_of(finding.location)})},
        {"partialFingerprints",
         {{"primaryLocationLineHash", line_hash(finding.location)}, {"torchleak/v1", finding.fingerprint}}}};
    if (!finding.trace.empty()) result["codeFlows"] = Json::array({code_flow_of(finding)});
    if (!finding.fix.edits.empty()) result["fixes"] = Json::array({fix_of(finding.fix)});
    result["properties"] = {{"impact", name_of(finding.impact)}};
    return result;
  }

  Json result_of(const UnexplainedGrowth& growth) {
    const std::string remedy = remedy_of(growth);
    Json result{{"ruleId", kGrowthLabel},
                {"ruleIndex", rules_.size()},
                {"level", "error"},
                {"message", message_of(fmt::format("{}. {}", headline_of(growth, report_), remedy))}};
    if (const runner::SourceLine place = place_of(growth); !place.path.empty()) {
      const Json physical{{"artifactLocation", artifact_of(view_.path_of(place.path))},
                          {"region", {{"startLine", place.line}}}};
      result["locations"] = Json::array({Json{{"physicalLocation", physical}}});
    }
    if (const runner::Advice* advice = advice_of(growth); advice != nullptr && !advice->edits.empty()) {
      const std::string path = view_.path_of(advice->edits.front().location.source->path());
      result["fixes"] = Json::array({fix_of({remedy, Applicability::Unsafe}, path, advice->edits)});
    }
    result["properties"] = {{"growth", to_json(growth, report_)}};
    return result;
  }

  Json notifications() {
    Json all = Json::array();
    const auto add = [&](const std::string& text, const Json& location) {
      all.push_back(
          {{"level", "warning"}, {"message", message_of(text)}, {"locations", Json::array({location})}});
    };
    for (const auto& [path, reason] : report_.skipped) {
      const Json artifact = artifact_of(view_.path_of(std::filesystem::absolute(path).lexically_normal()));
      add("skipped: " + reason, {{"physicalLocation", {{"artifactLocation", artifact}}}});
    }
    for (const FileDiagnostic& gap : report_.diagnostics) add(gap.message, location_of(gap.location));
    return all;
  }

  const Report& report_;
  RepositoryView view_;
  std::vector<std::string_view> rules_;
  std::unordered_map<const Source*, std::vector<std::string>> hashes_;
};

}  // namespace

std::string format_sarif(const Report& report) {
  const Json log{
      {"$schema", kSchema}, {"version", "2.1.0"}, {"runs", Json::array({SarifWriter(report).run()})}};
  return log.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace torchleak
