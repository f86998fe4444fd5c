#include "runner/compare/process_comparison.h"

#include <fmt/core.h>

#include "runner/compare/growth_change.h"
#include "runner/compare/growth_rates.h"
#include "runner/compare/peak_change.h"
#include "runner/judge/clocks.h"
#include "runner/judge/gpu_doubts.h"
#include "runner/judge/phrases.h"

namespace torchleak::runner {
namespace {

// Where only CUPTI is missing, the rest of the figures hold.
bool is_measured(const Process& process) {
  if (process.clock == nullptr) return false;
  return process.status != Status::Inconclusive ||
         (!process.gpu_doubt.empty() && !process.trace->is_from_cupti &&
          unseen_tensors(*process.clock, *process.trace).empty());
}

double steps_of(const Process& process) {
  const Clock* clock = main_clock(*process.trace);
  return clock == nullptr ? 0 : clock->step_count;
}

// It got past the point where the other ran out of memory, or did all that it had to.
bool outlasts(const Process& survivor, const Process& failed, const OutOfMemory& failure) {
  const Trace& trace = *survivor.trace;
  if (!trace.problems.empty() || trace.file.empty()) return false;
  const std::optional<CommonSteps> steps = common_steps(*failed.trace, trace);
  const double own = steps ? steps->after->step_count : steps_of(survivor);
  const double others = steps ? steps->before->step_count : steps_of(failed);
  if (!steps && others > 0) return false;
  // A failure that was caught can lie long before the last step.
  if (own > (failure.step > 0 ? std::min(others, failure.step) : others)) return true;
  return own == others && own > 0 && trace.has_end && !trace.was_stopped;
}

std::string failure_text(const OutOfMemory& failure) {
  return fmt::format("out of memory{}", failure.step > 0 ? fmt::format(" in step {}", failure.step) : "");
}

ExplainedChange failure_change(const Process& before, const Process& after) {
  if (before.out_of_memory && after.out_of_memory)
    return {Change::Same, fmt::format("it ran {}, and now runs {}", failure_text(*before.out_of_memory),
                                      failure_text(*after.out_of_memory))};
  if (after.out_of_memory) {
    const std::string text = "it now runs " + failure_text(*after.out_of_memory);
    if (outlasts(before, after, *after.out_of_memory)) return {Change::Worse, text};
    return {Change::Inconclusive, text + ", but the earlier run was not seen to get that far"};
  }
  if (!before.out_of_memory) return {};
  const std::string text = failure_text(*before.out_of_memory);
  if (outlasts(after, before, *before.out_of_memory)) return {Change::Better, "it no longer runs " + text};
  return {Change::Inconclusive,
          fmt::format("it ran {}, and the later run was not seen to get that far", text)};
}

ExplainedChange peak_change(const std::vector<Figure>& peaks) {
  if (peaks.empty()) return {};
  const Figure peak = std::ranges::max(peaks, {}, &Figure::change);
  if (peak.change == Change::Same && !differs_markedly(peak)) return {};
  return {peak.change,
          fmt::format("the peak of {} went from {} to {}{}", peak.title, bytes_text(peak.before),
                      bytes_text(peak.after), peak.change == Change::Same ? ", which could be chance" : "")};
}

std::string doubt_about(const Process& process, std::string_view which) {
  if (process.status == Status::Inconclusive)
    return fmt::format("the {} run is inconclusive: {}", which, process.reason);
  if (process.gpu_doubt.empty()) return "";
  return fmt::format("part of the GPU's memory was not measured in the {} run: {}", which, process.gpu_doubt);
}

// Why nothing can be called better, or even the same.
std::string doubt_about(const ProcessComparison& pair) {
  const Process& before = *pair.before;
  const Process& after = *pair.after;
  if (std::string doubt = doubt_about(after, "later"); !doubt.empty()) return doubt;
  if (std::string doubt = doubt_about(before, "earlier"); !doubt.empty()) return doubt;
  // A forked process, such as a worker, has no orderly end.
  const bool was_killed = !after.trace->has_end && !after.trace->is_forked;
  const bool is_shorter = !pair.steps || (!pair.steps->are_equally_long() &&
                                          pair.steps->after->step_count < pair.steps->before->step_count);
  if (was_killed && is_shorter && !after.out_of_memory)
    return "the later run was killed or is still running, and did not get as far as the earlier one";
  if (!pair.steps) return "the two runs count steps differently; give both the same --step";
  return "";
}

}  // namespace

ProcessComparison compare(const Process& before, const Process& after) {
  ProcessComparison pair{.before = &before, .after = &after};
  std::vector<ExplainedChange> changes{failure_change(before, after)};
  if (is_measured(before) && is_measured(after)) {
    pair.steps = common_steps(*before.trace, *after.trace);
    const Process earlier = with_garbage_apart(before);
    const Process later = with_garbage_apart(after);
    pair.rates = compare_rates(earlier, later);
    pair.holders = compare_growing_holders(&before, &after);
    if (pair.steps) pair.peaks = compare_peaks(earlier, later, *pair.steps);
    changes.push_back(growth_change(earlier, later, pair.steps));
    changes.push_back(peak_change(pair.peaks));
    if (before.peak && after.peak && changes.back().change != Change::Same)
      pair.holders_at_peak = compare_holders(*before.peak, *after.peak);
  }
  if (std::string doubt = doubt_about(pair); !doubt.empty())
    changes.insert(changes.begin(), {Change::Inconclusive, std::move(doubt)});
  pair.change = std::ranges::max(changes, {}, &ExplainedChange::change).change;
  for (const auto& [change, reason] : changes) {
    if (change == pair.change && !reason.empty()) pair.reason += (pair.reason.empty() ? "" : "; ") + reason;
  }
  return pair;
}

}  // namespace torchleak::runner
