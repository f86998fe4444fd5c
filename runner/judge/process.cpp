#include "runner/judge/process.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "runner/judge/clocks.h"
#include "runner/judge/gpu_clocks.h"
#include "runner/judge/gpu_doubts.h"
#include "runner/judge/phrases.h"
#include "runner/judge/stretches.h"

namespace torchleak::runner {
namespace {

constexpr std::string_view kNameAStep = "name a step with --step-kernel or --step-range";

std::string why_unjudged(const Trace& trace, const Clock* clock) {
  if (!trace.problems.empty()) return trace.problems.front();
  if (trace.is_from_cupti) {
    if (const std::string problem = gpu_problem(trace); !problem.empty()) return problem;
    if (trace.has_named_step && clock == nullptr)
      return "the kernel or NVTX range that marks a step ran fewer than twice; name one that runs in every "
             "step";
    if (clock == nullptr || misses_the_work(*clock, trace))
      return fmt::format("no kernel or allocation repeats through the program's work; {}", kNameAStep);
  } else if (trace.torch.empty()) {
    return "torch was never imported";
  }
  if (clock == nullptr)
    return fmt::format("no steps were seen; if the program has a loop, mark a line in it with {}",
                       step_marker(trace));
  if (clock->step_count >= kLeastSteps)
    return "the trace ends before memory was measured three times; run more steps";
  return fmt::format("only {} ran, and at least {} are needed to measure growth",
                     counted(clock->step_count, "step"), kLeastSteps);
}

// Growth that was seen stands. It is its absence that needs the whole GPU in view.
void weigh_gpu(Process& process) {
  const Trace& trace = *process.trace;
  const GpuUsage& usage = process.gpu.emplace(gpu_usage(*process.clock, trace, process.growth.tensors));
  process.gpu_doubt = gpu_doubt(*process.clock, trace);
  if (process.status == Status::Growth) return;
  if (!process.gpu_doubt.empty()) {
    const bool sees_tensors = unseen_tensors(*process.clock, trace).empty();
    // A process that measures itself never has CUPTI, and is asked only about torch's part of the GPU.
    if (!sees_tensors || !trace.is_attached) process.status = Status::Inconclusive;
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
    process.reason =
        fmt::format("memory in use does not grow; only the {} does, by {} a step",
                    is_pool ? "unused part of CUDA's memory pool" : "unused part of torch's cache",
                    bytes_text((is_pool ? usage.pool_reserve : usage.cache_reserve).per_step));
  } else if (trace.is_from_cupti) {
    process.reason = "CUDA memory and handles do not grow";
  }
}

std::string reason_for(const Observation& seen) {
  if (!seen.growth.leader())
    return seen.excuses.empty() ? "memory does not grow" : "memory rises only up to a limit";
  if (!seen.stretch) return describe(seen.growth);
  const auto& [first, last, height, test] = *seen.stretch;
  if (!test.empty()) return fmt::format("in {}, {}", test, describe(seen.growth));
  const std::string steps = fmt::format("from step {} to {}", first, last);
  if (seen.growth.leader() != Memory::Tensors) return fmt::format("{}, {}", steps, describe(seen.growth));
  // A few graph nodes can come and go beside tensors that have none.
  const std::vector<GrowingHolder>& holders = seen.causes.holders;
  const bool has_graphs = seen.growth.nodes > 0 && (holders.empty() || holders.front().per_step.nodes > 0);
  return fmt::format("{} pile up by {} a step, to {} {}", has_graphs ? "graphs" : "tensors",
                     bytes_text(seen.growth.tensors), bytes_text(height), steps);
}

// Such as a warm-up, before a job that runs inside one call of a module.
bool ends_before_the_job(const Clock& judged, const Trace& trace) {
  constexpr double kTimesTheWork = 10;
  double seen = 0;
  for (const Clock& clock : trace.clocks) {
    if (has_enough_steps(clock) && !clock.steps.empty()) seen = std::max(seen, clock.steps.back().allocated);
  }
  return trace.allocated_at_exit > kTimesTheWork * seen &&
         is_large(judged.peak_after_last_record - peak_of(judged), peak_of(judged));
}

bool can_judge(const Trace& trace, const Clock* clock) {
  if (clock == nullptr || !has_enough_steps(*clock) || !trace.problems.empty()) return false;
  return !trace.is_from_cupti || (gpu_problem(trace).empty() && !misses_the_work(*clock, trace));
}

// A run that ended by itself has shown all that the job does.
void doubt_if_stopped_too_soon(Process& process) {
  if (process.status != Status::NoGrowth || !process.trace->was_stopped) return;
  const std::optional<Leftover> left = leftover_of_one_run(*process.trace, *process.clock);
  if (!left) return;
  process.status = Status::Inconclusive;
  process.reason = fmt::format(
      "the loop at {}:{} ran once, after step {}, and left {} of tensors; raise --steps until it has run "
      "twice, "
      "to see whether that adds up",
      std::filesystem::path(left->place.path).filename().string(), left->place.line, left->after_step,
      bytes_text(left->bytes));
}

void judge_growth(Process& process, const Clock* clock) {
  const Trace& trace = *process.trace;
  process.steps = clock == nullptr ? 0 : clock->step_count;
  if (!can_judge(trace, clock)) {
    process.reason = why_unjudged(trace, clock);
    if (uses_gpu(trace)) process.gpu_doubt = gpu_problem(trace);
    return;
  }
  Observation seen = observe(*clock, trace);
  process.excuses = seen.excuses;
  // What piles up elsewhere may matter more than a few graph nodes or a cycle here.
  if (seen.growth.impact() != Impact::Unbounded) {
    std::optional<Observation> other = growth_in_stretches(*clock, trace);
    if (other && other->growth.impact() > seen.growth.impact()) seen = std::move(*other);
  }
  process.clock = seen.clock;
  process.steps = seen.clock->step_count;
  process.growth = seen.growth;
  process.causes = seen.causes;
  process.stretch = seen.stretch;
  process.other_loops = other_loops(trace, *seen.clock);
  process.status = process.growth.leader() ? Status::Growth : Status::NoGrowth;
  process.reason = reason_for(seen);
  if (uses_gpu(trace)) weigh_gpu(process);
  doubt_if_stopped_too_soon(process);
  if (process.status == Status::NoGrowth && ends_before_the_job(*seen.clock, trace)) {
    process.status = Status::Inconclusive;
    process.reason = fmt::format(
        "most of the work, and the peak, came after the last step that was counted; mark a line of the main "
        "loop with {}",
        step_marker(trace));
  }
}

}  // namespace

std::string_view name_of(Status status) {
  static constexpr std::array<std::string_view, 3> kNames{"no-growth", "inconclusive", "growth"};
  return kNames.at(static_cast<size_t>(status));
}

Process judge(Trace recorded) {
  Process process{.rank = recorded.rank.value_or(0), .trace = std::make_shared<Trace>(std::move(recorded))};
  const Trace& trace = *process.trace;
  const Clock* clock = main_clock(trace);
  judge_growth(process, clock);
  process.out_of_memory =
      explain_failure(trace, process.clock == nullptr ? clock : process.clock, process.growth);
  if (std::optional<Peak> peak = explain_peak(trace, clock))
    process.peak = std::make_shared<Peak>(std::move(*peak));
  return process;
}

}  // namespace torchleak::runner
