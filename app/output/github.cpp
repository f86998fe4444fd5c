// Workflow commands, which GitHub Actions shows as annotations.
#include <fmt/core.h>

#include "app/output/formats.h"
#include "app/output/growth_output.h"
#include "app/output/places.h"
#include "app/output/repository_view.h"

namespace torchleak {
namespace {

std::string escaped(std::string_view text, std::string_view special) {
  std::string safe;
  for (const char letter : text) {
    const bool is_special = special.find(letter) != std::string_view::npos;
    safe += is_special ? fmt::format("%{:02X}", static_cast<int>(letter)) : std::string(1, letter);
  }
  // Line ends are escaped by now; other control characters would act on the log.
  return printable(safe);
}

std::string property(std::string_view text) { return escaped(text, "%\r\n:,"); }

std::string command(std::string_view level, std::string_view title, const std::string& place,
                    const std::string& text) {
  return fmt::format("::{} title={}{}{}::{}\n", level, property(title), place.empty() ? "" : ",", place,
                     escaped(text, "%\r\n"));
}

std::string place_of(RepositoryView& view, const Location& location) {
  const auto [source, range] = view.stored(location);
  const Position begin = source->position(range.begin);
  const Position end = source->position(range.end);
  // GitHub takes columns only within one line.
  const std::string columns =
      begin.line == end.line ? fmt::format(",col={},endColumn={}", begin.column, end.column) : "";
  return fmt::format("file={},line={},endLine={}{}", property(view.path_of(location)), begin.line, end.line,
                     columns);
}

std::string annotation_of(const UnexplainedGrowth& growth, const Report& report, const RepositoryView& view) {
  const runner::SourceLine place = place_of(growth);
  const bool has_place = !place.path.empty();
  std::string text = fmt::format("{}{}\nhelp: {}", has_place ? shown_line(place) + ": " : "",
                                 headline_of(growth, report), remedy_of(growth));
  for (const std::string& remark : remarks_on(growth)) text += "\n" + remark;
  return command(
      "error", fmt::format("torchleak ({})", kGrowthLabel),
      has_place ? fmt::format("file={},line={}", property(view.path_of(place.path)), place.line) : "", text);
}

}  // namespace

std::string format_github(const Report& report) {
  RepositoryView view(report);
  std::string commands;
  for (size_t index = 0; index < report.findings.size(); ++index) {
    const Finding& finding = report.findings[index];
    // The log shows only this text, so it repeats the place.
    std::string text = fmt::format("{}: {}", report.place_of(finding.location), finding.message);
    for (const auto& [location, message] : finding.trace)
      text += fmt::format("\n  {}: {}", report.place_of(location), message);
    text += "\nhelp: " + finding.fix.description;
    if (!report.verdicts.empty()) {
      const runner::Evidence& evidence = report.verdicts[index].decisive().evidence;
      text += fmt::format("\n{}: {}", name_of(evidence.ruling), evidence.reason);
    }
    commands += command(finding.severity == Severity::Note ? "notice" : name_of(finding.severity),
                        fmt::format("torchleak ({})", finding.rule), place_of(view, finding.location), text);
  }
  for (const UnexplainedGrowth& growth : report.growths) commands += annotation_of(growth, report, view);
  for (const auto& [path, reason] : report.skipped) {
    const std::string file = view.path_of(std::filesystem::absolute(path).lexically_normal());
    commands += command("warning", "torchleak", "file=" + property(file),
                        fmt::format("skipped {}: {}", path, reason));
  }
  for (const FileDiagnostic& gap : report.diagnostics) {
    commands += command("warning", "torchleak", place_of(view, gap.location),
                        fmt::format("{}: {}", report.line_of(gap.location), gap.message));
  }
  return commands;
}

}  // namespace torchleak
