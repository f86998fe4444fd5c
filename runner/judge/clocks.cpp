#include "runner/judge/clocks.h"

#include <algorithm>
#include <cstdlib>

#include "runner/judge/gpu_clocks.h"

namespace torchleak::runner {

bool is_loop(const Clock& clock) {
  return clock.kind == ClockKind::Loop || clock.kind == ClockKind::Allocation;
}

bool has_enough_steps(const Clock& clock) {
  return !clock.is_inside_step && clock.samples.size() + 1 >= static_cast<size_t>(kLeastSteps);
}

double work_of(const Clock& clock) {
  if (clock.steps.empty()) return 0;
  const Step& first = clock.steps.front();
  const Step& last = clock.steps.back();
  // Loading data keeps what it allocates, whereas computing frees most of it.
  const double work = last.allocated - first.allocated - 0.99 * std::max(0.0, last.live - first.live);
  // The first steps of a loop have no record, which matters if it has few.
  return is_loop(clock) && last.step > first.step ? work * clock.step_count / (last.step - first.step) : work;
}

bool is_setup(const Clock& clock, const Trace& trace) {
  const auto training = std::ranges::find_if(trace.clocks, [](const Clock& one) {
    return !is_loop(one) && one.kind != ClockKind::Test && !one.steps.empty();
  });
  if (!is_loop(clock) || training == trace.clocks.end()) return false;
  return clock.steps.empty() || clock.steps.back().allocated < training->steps.front().allocated;
}

namespace {

// It gathered plain tensors, and another loop came after it.
bool may_load_data(const Clock& clock, const Trace& trace) {
  if (!is_loop(clock) || clock.steps.empty() || !has_enough_steps(clock)) return false;
  const Sample& first = clock.samples.front();
  const Sample& last = clock.samples.back();
  return last.live > first.live && last.nodes == first.nodes &&
         std::ranges::any_of(trace.clocks, [&](const Clock& later) {
           return has_enough_steps(later) && !later.steps.empty() &&
                  later.steps.front().allocated > clock.steps.back().allocated;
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
  const auto named = std::ranges::find(trace.clocks, ClockKind::Named, &Clock::kind);
  if (named != trace.clocks.end()) return &*named;
  const auto merit = [&](const Clock& clock) {
    const double weight = weight_of(clock, trace);
    const bool is_enough = has_enough_steps(clock);
    return std::tuple(!is_setup(clock, trace), is_enough,
                      is_enough ? weight * work_of(clock) : (clock.is_inside_step ? 0 : clock.step_count),
                      weight);
  };
  if (trace.clocks.empty()) return nullptr;
  const Clock* best = &*std::ranges::max_element(trace.clocks, {}, merit);
  if (!is_loop(*best) || !has_enough_steps(*best)) return best;
  // Of the loops that cover about as much, the outermost.
  const double least = 0.75 * std::get<2>(merit(*best));
  for (const Clock& clock : trace.clocks) {
    const auto [is_job, is_enough, work, weight] = merit(clock);
    if (!is_loop(clock) || !is_job || !is_enough) continue;
    // Of two clocks of one loop, the one with fewer steps slept through some.
    const bool saw_more =
        clock.place == best->place && clock.depth == best->depth && clock.step_count > best->step_count;
    if (saw_more || (work >= least && clock.depth < best->depth)) best = &clock;
  }
  return best;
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
