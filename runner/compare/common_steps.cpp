#include "runner/compare/common_steps.h"

#include <cmath>
#include <filesystem>

#include "runner/judge/clocks.h"

namespace torchleak::runner {
namespace {

// A loop's count can be off by a few passes.
constexpr double kLoopSlack = 3;

double allocated_per_step(const Clock& clock) { return slope(series_of(clock.steps, &Step::allocated)); }

// In a run that may have been made in another folder.
const Clock* same_clock_in(const Trace& other, const Clock& clock) {
  const auto file_of = [](const Clock& one) { return std::filesystem::path(one.place.path).filename(); };
  const auto in_same_file =
      std::ranges::find_if(other.clocks, [&](const Clock& one) { return file_of(one) == file_of(clock); });
  if (in_same_file == other.clocks.end()) return nullptr;
  const Clock* nearest =
      counterpart({.kind = clock.kind, .place = {in_same_file->place.path, clock.place.line}}, other);
  return nearest != nullptr && count_alike(clock, *nearest) ? nearest : nullptr;
}

// The last step that `clock` had taken when `leader` ended, with the records that it has.
double step_at_end_of(const Clock& leader, const Clock& clock, const Trace& trace) {
  double last = 0;
  if (trace.is_from_cupti) {
    const double end = leader.gpu_samples.empty() ? 0 : leader.gpu_samples.back().moment;
    for (const GpuSample& sample : clock.gpu_samples) last = sample.moment <= end ? sample.step : last;
  } else {
    const double end = leader.steps.empty() ? 0 : leader.steps.back().allocated;
    for (const Step& step : clock.steps) last = step.allocated <= end ? step.step : last;
  }
  return last;
}

}  // namespace

bool CommonSteps::are_equally_long() const {
  const double slack = is_loop(*before) || is_loop(*after) ? kLoopSlack : 0;
  // The count of a trace that was cut short is that of its last record.
  return std::abs(before->step_count - after->step_count) <= std::max(slack, 0.01 * count());
}

bool count_alike(const Clock& one, const Clock& other) {
  if (one.step_count == other.step_count) return true;
  // Such as an optimizer's steps in one run, and backward passes in the other.
  if (one.kind != other.kind)
    return std::abs(allocated_per_step(one) - allocated_per_step(other)) < 0.1 * allocated_per_step(one);
  return one.name == other.name && one.depth == other.depth;
}

std::optional<CommonSteps> common_steps(const Trace& before, const Trace& after) {
  const Clock* earlier = main_clock(before);
  const Clock* later = main_clock(after);
  if (earlier == nullptr || later == nullptr) return std::nullopt;
  if (count_alike(*earlier, *later)) return CommonSteps{earlier, later};
  if (const Clock* same = same_clock_in(after, *earlier)) return CommonSteps{earlier, same};
  if (const Clock* same = same_clock_in(before, *later)) return CommonSteps{same, later};
  return std::nullopt;
}

Process judge_until(const Trace& trace, const Clock& clock, double last_step) {
  Trace part = trace;
  const Clock leader = part_of(clock, 1, last_step);
  for (size_t index = 0; index < trace.clocks.size(); ++index) {
    const Clock& whole = trace.clocks[index];
    part.clocks[index] = &whole == &clock ? leader : part_of(whole, 1, step_at_end_of(leader, whole, trace));
    part.clocks[index].peak_after_last_record = 0;
  }
  part.has_end = false;
  part.sites_at_exit.clear();
  part.allocated_at_exit = 0;
  part.gpu.end.reset();
  part.failure.reset();
  part.journal.reset();
  return judge(std::move(part));
}

}  // namespace torchleak::runner
