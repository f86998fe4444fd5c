#include "app/output/comparison_wording.h"

#include <fmt/core.h>

#include "runner/judge/phrases.h"

namespace torchleak {
namespace {

using runner::bytes_text;
using runner::Change;

std::string from_to(double before, double after, bool is_in_bytes) {
  return is_in_bytes ? fmt::format("{} → {}", bytes_text(before), bytes_text(after))
                     : fmt::format("{:.4g} → {:.4g}", before, after);
}

std::vector<Row> rows_of(const std::vector<runner::Figure>& figures) {
  std::vector<Row> rows;
  rows.reserve(figures.size());
  for (const runner::Figure& figure : figures) {
    rows.push_back({from_to(figure.before, figure.after, figure.is_in_bytes), std::string(figure.title),
                    figure.change == Change::Same ? "" : std::string(name_of(figure.change))});
  }
  return rows;
}

std::vector<Row> rows_of(const std::vector<runner::HolderChange>& holders) {
  std::vector<Row> rows;
  for (const auto& [chain, fate, before, after] : holders) {
    const bool is_in_bytes =
        std::max(before.bytes, after.bytes) >= runner::kLeastTensorRise || before.count + after.count == 0;
    const std::string origin = origin_of(chain);
    rows.push_back({is_in_bytes ? from_to(before.bytes, after.bytes, true)
                                : from_to(before.count, after.count, false) + " objects",
                    chain.text, fmt::format("{}{}{}", name_of(fate), origin.empty() ? "" : "; ", origin)});
  }
  return rows;
}

}  // namespace

std::string title_of(const runner::ProcessComparison& pair, const ComparisonReport& report) {
  return title_of(pair.either(), pair.after != nullptr ? report.after : report.before);
}

Explanation explanation_of(const runner::ProcessComparison& pair) {
  Explanation explanation{.label = std::string(name_of(pair.change)),
                          .headline = pair.reason,
                          .tables = {{"Growth per step", rows_of(pair.rates)},
                                     {"Growth per step, by what keeps it", rows_of(pair.holders)},
                                     {"Peaks", rows_of(pair.peaks)},
                                     {"Live at the peak, by what keeps it", rows_of(pair.holders_at_peak)}}};
  if (pair.steps && !pair.steps->are_equally_long()) {
    explanation.sentences.push_back(
        fmt::format("The earlier run took {} and the later one {}. Peaks are those of the first {}.",
                    runner::counted(pair.steps->before->step_count, "step"), pair.steps->after->step_count,
                    pair.steps->count()));
  }
  return explanation;
}

std::string summary_of(const ComparisonReport& report) {
  const std::string_view still =
      report.after.status() == runner::Status::Growth ? ", but memory still grows" : "";
  switch (report.comparison.change()) {
    case Change::Worse: return fmt::format("worse than {}", report.before_folder);
    case Change::Better: return fmt::format("better than {}{}", report.before_folder, still);
    case Change::Same: return fmt::format("no worse than {}{}", report.before_folder, still);
    default: return fmt::format("cannot tell whether it is worse than {}", report.before_folder);
  }
}

}  // namespace torchleak
