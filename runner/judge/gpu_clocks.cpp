#include "runner/judge/gpu_clocks.h"

#include <algorithm>

#include "runner/judge/clocks.h"
#include "runner/judge/gpu_growth.h"

namespace torchleak::runner {
namespace {

bool is_usable(const Clock& clock) { return has_enough_steps(clock) && clock.gpu_samples.size() >= 2; }

// Scaled up to the steps that have no sample.
double covered_work(const Clock& clock) {
  return slope(series_of(clock.gpu_samples, &GpuSample::work)) * clock.step_count;
}

// It gathered memory, and another loop came after it.
bool may_set_up(const Clock& clock, const Trace& trace) {
  return std::ranges::any_of(trace.clocks,
                             [&](const Clock& later) {
                               return is_usable(later) &&
                                      later.gpu_samples.front().moment > clock.gpu_samples.back().moment;
                             }) &&
         (slope(judged_series(clock, trace, &GpuUse::count)) > 0 ||
          slope(series_of(clock.samples, &Sample::live)) > 0);
}

// A loop with no launches and no frees still outweighs one that came before it.
double merit_of(const Clock& clock, const Trace& trace) {
  return is_usable(clock) ? (covered_work(clock) + 1) * (may_set_up(clock, trace) ? 0.1 : 1) : 0;
}

}  // namespace

const Clock* main_gpu_clock(const Trace& trace) {
  if (trace.clocks.empty()) return nullptr;
  std::map<const Clock*, double> merits;
  double best = 0;
  for (const Clock& clock : trace.clocks) best = std::max(best, merits[&clock] = merit_of(clock, trace));
  if (best == 0) return &*std::ranges::max_element(trace.clocks, {}, &Clock::step_count);
  // An outer loop's steps lie further apart than the work between them is spread, hence the margin.
  return &*std::ranges::min_element(trace.clocks, {}, [&](const Clock& clock) {
    return std::pair(merits[&clock] < 0.75 * best, clock.step_count);
  });
}

bool misses_the_work(const Clock& clock, const Trace& trace) {
  if (trace.has_named_step || !trace.gpu.end || !is_usable(clock)) return false;
  return trace.gpu.end->work - clock.gpu_samples.back().work > 2 * covered_work(clock) + clock.step_count / 2;
}

const Clock* busier_growing_clock(const Clock& judged, const Trace& trace) {
  const auto found = std::ranges::find_if(trace.clocks, [&](const Clock& clock) {
    return is_usable(clock) && covered_work(clock) > covered_work(judged) && may_set_up(clock, trace) &&
           !rising_sites(clock, trace).empty();
  });
  return found == trace.clocks.end() ? nullptr : &*found;
}

}  // namespace torchleak::runner
