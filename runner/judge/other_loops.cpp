#include "runner/judge/other_loops.h"

#include <algorithm>

#include "runner/judge/clocks.h"
#include "runner/judge/growth.h"
#include "runner/judge/stretches.h"

namespace torchleak::runner {
namespace {

// The first judged step that ends later.
auto step_after(const Clock& judged, const Step& pass) {
  return std::ranges::upper_bound(judged.steps, pass.allocated, {}, &Step::allocated);
}

// A loop that runs now and then also sees what the judged steps add in between.
double own_rise_per_pass(const Clock& loop, const Clock& judged) {
  Series rises;
  for (size_t index = 1; index < loop.steps.size(); ++index) {
    const Step& before = loop.steps[index - 1];
    const Step& pass = loop.steps[index];
    if (step_after(judged, before) == step_after(judged, pass) && pass.step > before.step)
      rises.push_back({0, (pass.live - before.live) / (pass.step - before.step)});
  }
  return rises.empty() ? 0 : median(rises);
}

}  // namespace

std::vector<GrowingLoop> other_loops(const Trace& trace, const Clock& judged) {
  std::vector<GrowingLoop> loops;
  for (const Clock& clock : trace.clocks) {
    if (&clock == &judged || !is_loop(clock) || !has_enough_steps(clock) || trace.is_from_cupti ||
        is_setup(clock, trace))
      continue;
    const bool is_listed = std::ranges::count(loops, clock.place, &GrowingLoop::place) > 0;
    const Series live = series_of(clock.steps, &Step::live);
    const std::vector<Climb> climbs = climbs_of(live);
    const Growth growth = growth_of(
        climbs.empty() ? clock : part_of(clock, live[climbs[0].foot].step, live[climbs[0].top].step), trace);
    const bool is_its_own = 4 * own_rise_per_pass(clock, judged) >= growth.tensors;
    const double rise = (is_its_own ? growth.tensors : 0) + growth.gpu_memory;
    if (rise >= kLeastKept && !is_listed && clock.place != judged.place) loops.push_back({clock.place, rise});
  }
  return loops;
}

std::optional<Leftover> leftover_of_one_run(const Trace& trace, const Clock& judged) {
  for (const Clock& clock : trace.clocks) {
    if (&clock == &judged || !is_loop(clock) || clock.steps.empty()) continue;
    const auto after = step_after(judged, clock.steps.front());
    if (after == judged.steps.begin() || after == judged.steps.end() ||
        after != step_after(judged, clock.steps.back()))
      continue;
    const Step& before = *std::prev(after);
    const double left = std::min(after->live, judged.steps.back().live) - before.live;
    // The first step is warm-up.
    if (before.step > 1 && left >= std::max(kMebibyte, before.live / 4) &&
        own_rise_per_pass(clock, judged) > 0)
      return Leftover{clock.place, before.step, left};
  }
  return std::nullopt;
}

}  // namespace torchleak::runner
