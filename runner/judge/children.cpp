#include "runner/judge/children.h"

#include <fmt/core.h>

#include <algorithm>

#include "runner/judge/causes.h"
#include "runner/judge/clocks.h"
#include "runner/judge/phrases.h"
#include "runner/judge/rise.h"

namespace torchleak::runner {
namespace {

// Libraries are imported and caches filled in a few stairs.
constexpr Demands kDemands{.per_step = 1, .stairs = 4};
constexpr size_t kLeastReadings = 5;

bool is_process(const Trace& trace, int64_t pid, const Trace& from_launcher) {
  return trace.pid == pid && trace.run == from_launcher.run && trace.host == from_launcher.host;
}

bool is_judged_already(const ChildMemory& child, const Trace& from_launcher, const Job& job) {
  const auto is_child = [&](const Trace& trace) { return is_process(trace, child.pid, from_launcher); };
  return std::ranges::any_of(job.processes, [&](const Process& one) { return is_child(*one.trace); }) ||
         std::ranges::any_of(job.helpers, [&](const auto& one) { return one->worker_of && is_child(*one); });
}

// The process by whose steps the child is judged. Null if there is none.
const Process* stepping_process(const ChildMemory& child, const Trace& from_launcher, const Job& job) {
  for (const StepCounts& counts : child.readings[child.readings.size() / 2].progress) {
    for (const Process& process : job.processes) {
      if (process.clock != nullptr && is_process(*process.trace, counts.pid, from_launcher)) return &process;
    }
  }
  return nullptr;
}

Series series_over(const ChildMemory& child, int64_t pid, size_t clock) {
  Series series;
  for (const ChildReading& reading : child.readings) {
    const auto counts = std::ranges::find(reading.progress, pid, &StepCounts::pid);
    if (counts == reading.progress.end() || clock >= counts->steps.size()) continue;
    // The first step is warm-up.
    if (const double step = counts->steps[clock]; step > (series.empty() ? 1 : series.back().step))
      series.push_back({step, reading.private_bytes});
  }
  // The last reading may have caught it cleaning up.
  if (!series.empty()) series.pop_back();
  return series;
}

// Loading stops, and a cache gains less and less.
bool keeps_pace(const Series& series, const Rise& rise) {
  const double length = series.back().step - rise.onset;
  const auto after = std::ranges::upper_bound(series, series.back().step - length / 4, {}, &Point::step);
  const auto last_quarter = std::max(after, series.begin() + 1) - 1;
  const double gain = series.back().value - lowest({last_quarter, series.end()});
  return gain >= rise.height / 12;
}

// No line or holder backs it up, so it must be large and go on through most of the steps, up to their end.
Rise growth_in(const Series& series, double steps) {
  if (series.size() < kLeastReadings || series.back().step < 0.7 * steps) return {};
  const Rise rise = lasting_rise_of(series, kDemands);
  const bool lasts = rise && series.back().step - rise.onset >= steps / 2;
  return lasts && rise.height >= kLeastChildRise && keeps_pace(series, rise) ? rise : Rise{};
}

// As if the child had written one, so that it is shown like any process.
std::shared_ptr<const Trace> trace_for(const ChildMemory& child, const Series& series, const Clock& counted,
                                       const Trace& stepping, const Trace& from_launcher) {
  Clock clock{
      .kind = counted.kind, .place = counted.place, .name = counted.name, .step_count = counted.step_count};
  if (counted.kind == ClockKind::Allocation) {
    clock.kind = ClockKind::Loop;
    clock.place = place_of(counted, stepping);
  }
  for (const auto& [step, bytes] : series)
    clock.samples.push_back({.step = step, .private_bytes = bytes, .rest = bytes});
  auto trace = std::make_shared<Trace>();
  trace->file = from_launcher.file;
  trace->run = from_launcher.run;
  trace->host = from_launcher.host;
  trace->has_end = from_launcher.has_end;
  trace->pid = child.pid;
  trace->child_name = child.name;
  // So it is listed after that process.
  trace->started = stepping.started;
  trace->clocks.push_back(std::move(clock));
  return trace;
}

std::optional<Process> growing_process(const ChildMemory& child, const Trace& from_launcher, const Job& job) {
  if (child.readings.empty() || child.readings.back().age < kChildStartSeconds) return std::nullopt;
  if (is_judged_already(child, from_launcher, job)) return std::nullopt;
  const Process* stepping = stepping_process(child, from_launcher, job);
  // The clock that a process is judged by may cover only a stretch of the job.
  const Clock* clock = stepping == nullptr ? nullptr : main_clock(*stepping->trace);
  if (clock == nullptr) return std::nullopt;
  const Trace& trace = *stepping->trace;
  const Series series = series_over(child, trace.pid, static_cast<size_t>(clock - trace.clocks.data()));
  const Rise rise = growth_in(series, clock->step_count);
  if (!rise) return std::nullopt;
  Process process{.rank = stepping->rank,
                  .status = Status::Growth,
                  .reason = fmt::format("its private memory grows by {} a step, to {}",
                                        bytes_text(rise.per_step), bytes_text(series.back().value)),
                  .trace = trace_for(child, series, *clock, trace, from_launcher),
                  .steps = clock->step_count};
  process.clock = &process.trace->clocks.front();
  process.growth.rest = rise.per_step;
  process.growth.onset = rise.onset;
  return process;
}

}  // namespace

void add_growing_children(const Trace& from_launcher, Job& job) {
  // The processes of a pool do the same, so the worst stands for all.
  std::map<std::pair<int64_t, std::string>, std::vector<Process>> pools;
  for (const ChildMemory& child : from_launcher.children) {
    if (std::optional<Process> process = growing_process(child, from_launcher, job))
      pools[{process->rank, child.name}].push_back(std::move(*process));
  }
  for (const auto& [key, pool] : pools) {
    Process worst = *std::ranges::max_element(pool, {}, [](const Process& one) { return one.growth.rest; });
    if (pool.size() > 1) worst.reason += fmt::format("; {} processes of this name grow", pool.size());
    job.processes.push_back(std::move(worst));
  }
  if (!from_launcher.problems.empty())
    job.processes.push_back({.reason = from_launcher.problems.front(),
                             .trace = std::make_shared<Trace>(Trace{.file = from_launcher.file})});
}

}  // namespace torchleak::runner
