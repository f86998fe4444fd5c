#include "runner/judge/clocks.h"

#include <algorithm>
#include <cstdlib>

#include "runner/judge/gpu_clocks.h"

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

namespace {

// It gathered plain tensors, and another loop came after it.
bool may_load_data(const Clock& clock, const Trace& trace) {
  if (clock.kind != ClockKind::Loop || clock.steps.empty() || !has_enough_steps(clock)) return false;
  const Sample& first = clock.samples.front();
  const Sample& last = clock.samples.back();
  return last.live > first.live && last.nodes == first.nodes &&
         std::ranges::any_of(trace.clocks, [&](const Clock& later) {
           return !later.steps.empty() && later.steps.front().allocated > clock.steps.back().allocated;
         });
}

// Training is what the user means by a step, unless most of the job is something else.
double weight_of(const Clock& clock, const Trace& trace) {
  if (clock.kind == ClockKind::Optimizer) return 4;
  if (clock.kind == ClockKind::Backward) return 2;
  return may_load_data(clock, trace) ? 0.1 : 1;
}

}  // namespace

const Clock* main_clock(const Trace& trace) {
  if (trace.is_from_cupti) return main_gpu_clock(trace);
  const auto merit = [&](const Clock& clock) {
    const double weight = weight_of(clock, trace);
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
