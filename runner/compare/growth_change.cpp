#include "runner/compare/growth_change.h"

#include <fmt/core.h>

#include <filesystem>

#include "runner/compare/growth_rates.h"
#include "runner/judge/clocks.h"
#include "runner/judge/phrases.h"

namespace torchleak::runner {
namespace {

bool grows(const Process& process) { return process.status == Status::Growth; }

// In an epoch, an evaluation or a test, rather than through the job's own steps.
bool only_piles_up(const Process& process) {
  return process.stretch || process.clock != main_clock(*process.trace);
}

std::string rates_text(const Figure& rate) {
  const auto text = [&](double value) {
    return rate.is_in_bytes ? bytes_text(value) : fmt::format("{:.3g}", value);
  };
  return fmt::format("growth of {} went from {} to {} a step", rate.title, text(rate.before),
                     text(rate.after));
}

std::string line_text(const GrowingLine& line) {
  const SourceLine& place = line.own_line();
  const std::string file = std::filesystem::path(place.path).filename();
  return fmt::format("{} a step{}", bytes_text(line.bytes_per_step),
                     file.empty() ? "" : fmt::format(" from {}:{}", file, place.line));
}

// One kind has taken the place of another, as when a list of outputs has become a list of graphs.
Change change_in_all(const Growth& before, const Growth& after) {
  if (before.impact() != after.impact())
    return after.impact() > before.impact() ? Change::Worse : Change::Better;
  return change_beyond(std::max(kLeastTensorRise, std::min(before.bytes(), after.bytes()) / 4),
                       before.bytes(), after.bytes());
}

ExplainedChange change_in_rates(const Process& before, const Process& after) {
  const std::vector<Figure> rates = compare_rates(before, after);
  const auto first = [&](Change change) { return std::ranges::find(rates, change, &Figure::change); };
  const auto has = [&](Change change) { return first(change) != rates.end(); };
  Change change = std::ranges::max(rates, {}, &Figure::change).change;
  if (has(Change::Worse) && has(Change::Better)) change = change_in_all(before.growth, after.growth);
  if (change == Change::Same) return {change, "it still grows, but no faster"};
  const std::string text = rates_text(*first(change));
  if (change == Change::Inconclusive)
    return {change, text + ", but the measurements are too uncertain to tell"};
  if (!grows(before)) return {change, "growth is new: " + after.reason};
  if (!grows(after)) return {change, "it no longer grows; before, " + before.reason};
  if (const auto line = extra_leak(after, before); line && change == Change::Worse)
    return {change, "beside the old growth, it now keeps " + line_text(*line)};
  if (const auto line = extra_leak(before, after); line && change == Change::Better)
    return {change, "it still grows, but no longer keeps " + line_text(*line)};
  return {change, change == Change::Better ? "it still grows, but " + text : text};
}

ExplainedChange change_between(const Process& before, const Process& after) {
  if (!grows(before) && !grows(after)) return {Change::Same, "memory grows in neither run"};
  if (grows(before) && grows(after)) {
    // The judge names a pile only where the job's steps show nothing as grave.
    if (only_piles_up(before) != only_piles_up(after) && before.growth.impact() == after.growth.impact()) {
      if (only_piles_up(before))
        return {Change::Worse, "growth that used to be temporary is now permanent: " + after.reason};
      return {Change::Better, "growth is now only temporary, but " + after.reason};
    }
    if (!count_alike(*before.clock, *after.clock)) {
      if (before.growth.impact() == after.growth.impact())
        return {Change::Inconclusive,
                "both runs grow, but their steps were counted in different loops; give both the same --step"};
      return {change_in_all(before.growth, after.growth),
              fmt::format("before, {}; now, {}", before.reason, after.reason)};
    }
  }
  return change_in_rates(before, after);
}

double allocated_in(const Trace& trace) {
  double bytes = trace.allocated_at_exit;
  for (const Clock& clock : trace.clocks)
    bytes = std::max(bytes, clock.steps.empty() ? 0 : clock.steps.back().allocated);
  return bytes;
}

// With no steps to go by, the run that does not grow must have done about as much work.
bool is_fair_without_steps(const Process& before, const Process& after) {
  if (grows(before) == grows(after)) return true;
  // It may have been killed in a stage, such as loading, that the other run got through.
  if (!(grows(before) ? before : after).trace->has_end) return false;
  const double level = allocated_in(*(grows(before) ? after : before).trace);
  return level > 0 && level >= 0.9 * allocated_in(*(grows(before) ? before : after).trace);
}

}  // namespace

ExplainedChange growth_change(const Process& before, const Process& after,
                              const std::optional<CommonSteps>& steps) {
  ExplainedChange whole = change_between(before, after);
  if (whole.change == Change::Same || whole.change == Change::Inconclusive) return whole;
  if (!steps) {
    if (is_fair_without_steps(before, after)) return whole;
    return {Change::Inconclusive,
            "only one run grows, but the two did not get equally far; run both equally long"};
  }
  if (steps->are_equally_long()) return whole;
  // The shorter run may have ended before a leak began, or while a buffer was still filling.
  const bool is_after_longer = steps->after->step_count > steps->before->step_count;
  const Process part =
      with_garbage_apart(is_after_longer ? judge_until(*after.trace, *steps->after, steps->count())
                                         : judge_until(*before.trace, *steps->before, steps->count()));
  if (part.clock != nullptr) {
    const Change change =
        (is_after_longer ? change_between(before, part) : change_between(part, after)).change;
    if (change == whole.change) return whole;
    if (whole.change == Change::Better && change == Change::Same && is_after_longer)
      return {Change::Same,
              "it grows as before at first, and less after the step where the earlier run ended"};
  }
  return {Change::Inconclusive,
          fmt::format("the runs differ, but not within the {} that both took; run both equally long",
                      counted(steps->count(), "step"))};
}

}  // namespace torchleak::runner
