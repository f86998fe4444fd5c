#include "runner/clocks.h"

#include <algorithm>
#include <cstdlib>

namespace torchleak::runner {

bool has_enough_steps(const Clock& clock) {
  return clock.samples.size() + 1 >= static_cast<size_t>(kLeastSteps);
}

double work_of(const Clock& clock) {
  if (clock.steps.empty()) return 0;
  const Step& first = clock.steps.front();
  const Step& last = clock.steps.back();
  // Loading data keeps what it allocates, whereas computing frees most of it.
  return last.allocated - first.allocated - 0.99 * std::max(0.0, last.live - first.live);
}

bool is_setup(const Clock& clock, const Trace& trace) {
  const auto training = std::ranges::find_if(
      trace.clocks, [](const Clock& one) { return one.kind != ClockKind::Loop && !one.steps.empty(); });
  if (clock.kind != ClockKind::Loop || training == trace.clocks.end()) return false;
  return clock.steps.empty() || clock.steps.back().allocated < training->steps.front().allocated;
}

const Clock* main_clock(const Trace& trace) {
  const auto merit = [&](const Clock& clock) {
    // Training is what the user means by a step, unless most of the job is something else.
    const double weight = clock.kind == ClockKind::Optimizer ? 4 : clock.kind == ClockKind::Backward ? 2 : 1;
    const bool is_enough = has_enough_steps(clock);
    return std::tuple(!is_setup(clock, trace), is_enough,
                      is_enough ? weight * work_of(clock) : clock.step_count, weight);
  };
  return trace.clocks.empty() ? nullptr : &*std::ranges::max_element(trace.clocks, {}, merit);
}

const Clock* counterpart(const Clock& clock, const Trace& other) {
  const auto distance = [&](const Clock* one) {
    return std::abs(int64_t{one->place.line} - clock.place.line);
  };
  const Clock* nearest = nullptr;
  for (const Clock& one : other.clocks) {
    if (one.kind != clock.kind || one.place.path != clock.place.path || !has_enough_steps(one)) continue;
    if (nearest == nullptr || distance(&one) < distance(nearest)) nearest = &one;
  }
  return nearest;
}

}  // namespace torchleak::runner
