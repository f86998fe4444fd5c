#include "runner/judge/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runner/judge/clocks.h"
#include "runner/judge/gpu_clocks.h"
#include "runner/judge/gpu_doubts.h"
#include "runner/judge/phrases.h"

namespace torchleak::runner {
namespace {

// Bounds what a damaged trace can ask for.
constexpr int64_t kMaxRanks = 1 << 16;
constexpr std::string_view kNameAStep = "name a step with --step-kernel or --step-range";

std::string why_unjudged(const Trace& trace, const Clock* clock) {
  if (!trace.problems.empty()) return trace.problems.front();
  if (trace.is_from_cupti) {
    if (const std::string problem = gpu_problem(trace); !problem.empty()) return problem;
    if (trace.has_named_step && clock == nullptr) return "the named step came fewer than twice";
    if (clock == nullptr || misses_the_work(*clock, trace))
      return fmt::format("no kernel or allocation repeats through the program's work; {}", kNameAStep);
  } else if (trace.torch.empty()) {
    return "torch was never imported";
  }
  if (clock == nullptr)
    return "no steps were seen; if the program repeats something, name it with --step FILE:LINE";
  if (clock->step_count >= kLeastSteps) return "the trace ends before its third sample";
  return fmt::format("only {} ran, and a judgement takes {}", counted(clock->step_count, "step"),
                     kLeastSteps);
}

std::vector<GrowingLoop> other_loops(const Trace& trace, const Clock& judged) {
  std::vector<GrowingLoop> loops;
  for (const Clock& clock : trace.clocks) {
    if (&clock == &judged || clock.kind != ClockKind::Loop || is_setup(clock, trace)) continue;
    const bool is_listed = std::ranges::count(loops, clock.place, &GrowingLoop::place) > 0;
    const Growth growth = growth_of(clock, trace);
    const double rise = growth.tensors + growth.gpu_memory;
    if (rise >= kLeastKept && !is_listed && clock.place != judged.place) loops.push_back({clock.place, rise});
  }
  return loops;
}

// Keeping results is what an evaluation is for. Keeping their graphs, with no training to come, is a leak.
const Clock* leaking_final_loop(const Trace& trace, const Clock& judged) {
  for (const Clock& clock : trace.clocks) {
    if (clock.kind != ClockKind::Loop || clock.steps.empty() || judged.steps.empty()) continue;
    const Growth growth = growth_of(clock, trace);
    if (clock.steps.front().allocated > judged.steps.back().allocated && growth.tensors > 0 &&
        growth.nodes > 0)
      return &clock;
  }
  return nullptr;
}

// Growth that was seen stands. It is its absence that needs the whole GPU in view.
void weigh_gpu(Process& process) {
  const Trace& trace = *process.trace;
  const GpuUsage& usage = process.gpu.emplace(gpu_usage(*process.clock, trace, process.growth.tensors));
  process.gpu_doubt = gpu_doubt(*process.clock, trace);
  if (process.status == Status::Growth) return;
  if (!process.gpu_doubt.empty()) {
    const bool sees_tensors = unseen_tensors(*process.clock, trace).empty();
    process.status = Status::Inconclusive;
    process.reason = trace.is_from_cupti
                         ? process.gpu_doubt
                         : fmt::format("{} not grow, but {} measured: {}",
                                       sees_tensors ? "tensors and host memory do" : "host memory does",
                                       sees_tensors ? "the rest of the GPU was not" : "the GPU was not",
                                       process.gpu_doubt);
  } else if (trace.is_from_cupti && busier_growing_clock(*process.clock, trace) != nullptr) {
    process.status = Status::Inconclusive;
    process.reason =
        fmt::format("memory grew in an earlier loop, which may have been set-up; {}", kNameAStep);
  } else if (usage.rising() == Rising::Reserve) {
    const bool is_pool = usage.pool_reserve.per_step >= usage.cache_reserve.per_step;
    process.reason = fmt::format("live memory is level and no frees pile up; only the {} grows, by {} a step",
                                 is_pool ? "pool's reserve" : "reserve of torch's cache",
                                 bytes_text((is_pool ? usage.pool_reserve : usage.cache_reserve).per_step));
  } else if (trace.is_from_cupti) {
    process.reason = "CUDA memory and handles do not grow";
  }
}

bool can_judge(const Trace& trace, const Clock* clock) {
  if (clock == nullptr || !has_enough_steps(*clock) || !trace.problems.empty()) return false;
  return !trace.is_from_cupti || (gpu_problem(trace).empty() && !misses_the_work(*clock, trace));
}

Process judge(Trace recorded) {
  Process process{.rank = recorded.rank.value_or(0), .trace = std::make_shared<Trace>(std::move(recorded))};
  const Trace& trace = *process.trace;
  const Clock* clock = main_clock(trace);
  process.steps = clock == nullptr ? 0 : clock->step_count;
  if (!can_judge(trace, clock)) {
    process.reason = why_unjudged(trace, clock);
    if (uses_gpu(trace)) process.gpu_doubt = gpu_problem(trace);
    return process;
  }
  process.growth = growth_of(*clock, trace);
  if (const Clock* loop = process.growth.leader() ? nullptr : leaking_final_loop(trace, *clock)) {
    clock = loop;
    process.steps = loop->step_count;
    process.growth = growth_of(*loop, trace);
  }
  process.clock = clock;
  process.causes = causes_of(process.growth, *clock, trace);
  process.other_loops = other_loops(trace, *clock);
  process.status = process.growth.leader() ? Status::Growth : Status::NoGrowth;
  process.reason = describe(process.growth);
  if (uses_gpu(trace)) weigh_gpu(process);
  return process;
}

// A process that took no steps is a helper if another one speaks for its rank.
bool is_helper(const Process& process, const std::vector<Process>& all) {
  const Trace& trace = *process.trace;
  if (process.clock != nullptr || trace.host.empty()) return false;
  if (!trace.problems.empty() && (process.steps > 0 || (trace.rank && !trace.is_forked))) return false;
  const auto standing = [](const Process& one) {
    const Trace& its = *one.trace;
    return std::tuple(one.clock != nullptr, its.rank.has_value(), one.steps, !its.problems.empty(),
                      its.has_named_step, !its.torch.empty(), -its.started, its.file);
  };
  return std::ranges::any_of(all, [&](const Process& other) {
    const bool speaks_for_it = other.trace->run == trace.run && (!trace.rank || other.rank == process.rank);
    return speaks_for_it && standing(other) > standing(process);
  });
}

void add_missing_ranks(Job& job, Expecting expecting) {
  std::set<int64_t> missing;
  for (const Process& process : job.processes) {
    const int64_t world = std::min(process.trace->world_size.value_or(0), kMaxRanks);
    const int64_t local = process.trace->local_size.value_or(0);
    if (!process.trace->rank || (expecting == Expecting::ThisNode && local != world)) continue;
    if (missing.size() >= static_cast<size_t>(world)) continue;
    for (int64_t rank = 0; rank < world; ++rank) missing.insert(rank);
  }
  for (const Process& process : job.processes) missing.erase(process.rank);
  for (const int64_t rank : missing)
    job.processes.push_back(
        {.rank = rank, .reason = "this rank left no trace", .trace = std::make_shared<Trace>()});
}

}  // namespace

std::string_view name_of(Status status) {
  static constexpr std::array<std::string_view, 3> kNames{"no-growth", "inconclusive", "growth"};
  return kNames.at(static_cast<size_t>(status));
}

Status Job::status() const { return std::ranges::max(processes, {}, &Process::status).status; }

Job judge(std::vector<Trace> traces, Expecting expecting) {
  std::vector<Process> all;
  all.reserve(traces.size());
  for (Trace& trace : traces) all.push_back(judge(std::move(trace)));
  Job job;
  for (const Process& process : all) {
    if (is_helper(process, all)) {
      job.helpers.push_back(process.trace);
    } else {
      job.processes.push_back(process);
    }
  }
  add_missing_ranks(job, expecting);
  if (job.processes.empty()) {
    job.processes.push_back({.reason =
                                 "no trace was written: no Python process imported torch, or the command "
                                 "dropped PYTHONPATH, as `python -I` and `-E` do",
                             .trace = std::make_shared<Trace>()});
  }
  std::ranges::stable_sort(job.processes, {},
                           [](const Process& one) { return std::pair(one.rank, one.trace->started); });
  return job;
}

}  // namespace torchleak::runner
