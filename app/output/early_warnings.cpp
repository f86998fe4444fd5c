#include "app/output/early_warnings.h"

#include <fmt/core.h>

#include "app/output/places.h"

namespace torchleak {
namespace {

std::string title_of_warning(const runner::EarlyWarning& warning) {
  return fmt::format("{}rank {}", warning.is_worker ? "a DataLoader worker of " : "", warning.rank);
}

}  // namespace

std::string warning_text(const runner::EarlyWarning& warning) {
  std::string text =
      fmt::format("{} grows, as of step {}: {}", title_of_warning(warning), warning.step, warning.reason);
  if (const auto& line = warning.line; line && !line->place.path.empty())
    text += "; allocated at " + shown_line(line->place, line->caller);
  if (warning.holder)
    text += fmt::format("; held by {} ({})", warning.holder->text, origin_of(*warning.holder));
  return text;
}

std::vector<std::string> corrections_in(const JobReport& report) {
  std::vector<std::string> sentences;
  for (const runner::EarlyWarning& warning : report.early_warnings) {
    const runner::Hindsight hindsight = hindsight_on(warning, report.job);
    if (hindsight == runner::Hindsight::Confirmed) continue;
    sentences.push_back(fmt::format("The warning at step {} about {}{} {}.", warning.step,
                                    warning.holder ? warning.holder->text + " in " : "",
                                    title_of_warning(warning),
                                    hindsight == runner::Hindsight::Withdrawn
                                        ? "is withdrawn: over the whole run, that memory did not keep growing"
                                        : "is not confirmed by the whole run"));
  }
  return sentences;
}

}  // namespace torchleak
