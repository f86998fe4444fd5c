// A comparison of two runs, for a terminal.
#include <fmt/core.h>

#include "app/output/comparison_formats.h"
#include "app/output/job_formats.h"

namespace torchleak {
namespace {

using runner::Change;

Style style_of(Change change) {
  if (change == Change::Worse) return Style::Error;
  return change == Change::Inconclusive ? Style::Warning : Style::Note;
}

}  // namespace

std::string format_text(const ComparisonReport& report, const Palette& palette, bool has_details) {
  const std::vector<runner::ProcessComparison>& pairs = report.comparison.processes;
  const std::string_view gap = has_details ? "\n" : "";
  std::string text = format_text(JobReport{report.after}, palette, has_details);
  text += gap;
  for (const runner::ProcessComparison& pair : pairs) {
    text += fmt::format("{}: {}: {}\n", palette.paint(Style::Bold, printable(title_of(pair, report))),
                        palette.paint(style_of(pair.change), name_of(pair.change)), printable(pair.reason));
  }
  // Ranks mostly do the same, so the one that decides stands for all.
  const runner::ProcessComparison& decisive = *std::ranges::max_element(
      pairs, {}, [](const auto& one) { return std::pair(one.change, one.either().growth.bytes()); });
  if (const std::string body = has_details ? format_body(explanation_of(decisive), palette) : "";
      !body.empty()) {
    if (pairs.size() > 1)
      text += fmt::format("\n{}:\n", palette.paint(Style::Bold, printable(title_of(decisive, report))));
    text += body;
  }
  return fmt::format("{}{}{}\n", text, gap,
                     palette.paint(style_of(decisive.change), printable(summary_of(report))));
}

}  // namespace torchleak
