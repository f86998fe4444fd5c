#include "runner/verify/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runner/judge/clocks.h"
#include "runner/judge/gpu_doubts.h"
#include "runner/verify/gpu_evidence.h"
#include "runner/verify/holder_evidence.h"
#include "runner/verify/site_evidence.h"
#include "runner/verify/use_evidence.h"

namespace torchleak::runner {
namespace {

Evidence without_reach(const Claim& claim, const Process& process, const Recording& baseline) {
  const Trace& trace = *process.trace;
  if (trace.unwatched.contains(claim.number)) return {.reason = trace.unwatched.at(claim.number)};
  if (trace.host.empty() || !trace.problems.empty()) return {.reason = process.reason};
  if (trace.is_from_cupti)
    return {.reason =
                "a finding in Python is measured only in a process that imports torch, and not with "
                "--step-kernel or --step-range"};
  const bool ran_elsewhere = std::ranges::any_of(
      baseline.job.helpers, [&](const auto& helper) { return helper->reached.contains(claim.number); });
  if (ran_elsewhere)
    return {.reason =
                "it ran only in a process that takes no steps, such as a DataLoader worker; for a worker, "
                "try `num_workers=0`"};
  if (baseline.outcome.has_failed() && process.clock == nullptr)
    return {.reason = fmt::format("the command {} before it got there", baseline.outcome.text())};
  if (!trace.has_end && !trace.is_forked && !baseline.outcome.has_failed())
    return {.reason = "it had not run when the trace was cut short"};
  return {Ruling::NotReached, trace.loaded_paths.contains(claim.place.path) ? "the flagged line did not run"
                                                                            : "its file was never loaded"};
}

// Among several processes of one rank, the one at the same place in order.
const Process* counterpart(const Process& process, const Job& job, const Job& other) {
  auto earlier = std::count_if(job.processes.data(), &process,
                               [&](const Process& one) { return one.rank == process.rank; });
  for (const Process& one : other.processes) {
    if (one.rank == process.rank && earlier-- == 0) return &one;
  }
  return nullptr;
}

// Growth that only the first run could see would pass for a saving.
std::string unseen_after_fix(const Process& process, const Clock& after, const Trace& fixed) {
  const std::string problem = process.growth.gpu_memory > 0 ? gpu_problem(fixed) : "";
  return problem.empty() ? unseen_tensors(after, fixed) : problem;
}

Evidence weigh(Evidence holder, const std::optional<FixEffect>& effect) {
  if (!effect) return holder;
  Evidence fix = fix_evidence(*effect);
  const bool is_partial =
      holder.is_growth && (!fix.is_growth || holder.bytes_per_step > 2 * fix.bytes_per_step);
  if (fix.ruling == Ruling::Confirmed && !is_partial) return fix;
  // A fix can cure only a part, or another leak can keep the same tensors.
  if (holder.is_growth || (fix.ruling == Ruling::Inconclusive && holder.tie != Tie::None)) return holder;
  if (holder.tie == Tie::None || holder.ruling == Ruling::Refuted) return fix;
  return {Ruling::Inconclusive, fmt::format("{}; {}", holder.reason, fix.reason), holder.tie, 0,
          holder.bytes_kept};
}

// That a line keeps nothing refutes only the finding whose way to it was taken.
Evidence qualified(Evidence refutal, const Claim& claim, const Trace& trace) {
  for (size_t call = 0; call < claim.calls.size(); ++call) {
    if (trace.called.contains({claim.number, call})) continue;
    const Span& missed = claim.calls[call];
    return {Ruling::NotReached,
            fmt::format("the flagged line ran and kept nothing, but the call at {}:{} did not run",
                        std::filesystem::path(missed.path).filename().string(), missed.start.line)};
  }
  return refutal;
}

Evidence cuda_evidence(const Claim& claim, std::span<const Claim> all, const Process& process,
                       const Recording& baseline) {
  const std::string& why = baseline.why_no_cuda;
  Evidence evidence = uses_gpu(*process.trace)
                          ? gpu_evidence(claim, all, process)
                          : Evidence{.reason = why.empty() ? "this process did not use CUDA" : why};
  if (evidence.ruling == Ruling::Confirmed || !claim.is_tied_by_heap()) return evidence;
  const Evidence on_heap = site_evidence(claim, all, process);
  return on_heap.ruling == Ruling::Confirmed ? on_heap : evidence;
}

Evidence native_evidence(const Claim& claim, std::span<const Claim> all, const Process& process,
                         const Recording& baseline) {
  if (!claim.is_about_cuda() && !claim.is_tied_by_heap())
    return {.reason =
                "in C++, `verify` can measure only leaks of heap memory and CUDA resources; check this one "
                "by reading the code"};
  if (!process.trace->problems.empty()) return {.reason = process.reason};
  if (claim.is_about_cuda()) return cuda_evidence(claim, all, process, baseline);
  return process.trace->host.empty() ? Evidence{.reason = process.reason}
                                     : site_evidence(claim, all, process);
}

RankVerdict verdict_in(const Process& process, const Claim& claim, std::span<const Claim> all,
                       const Recording& baseline, const FixRun& fix) {
  const Trace& trace = *process.trace;
  RankVerdict verdict{.rank = process.rank, .trace = process.trace};
  if (claim.is_native()) {
    verdict.evidence = native_evidence(claim, all, process, baseline);
    verdict.before = verdict.evidence.tie == Tie::None ? nullptr : process.clock;
    return verdict;
  }
  if (!trace.reached.contains(claim.number)) {
    verdict.evidence = without_reach(claim, process, baseline);
  } else if (process.clock == nullptr) {
    verdict.evidence = with_uses({.reason = "it ran, but " + process.reason}, claim, nullptr, process);
  } else {
    verdict.before = &clock_for(claim, process);
    add_effect(verdict, process, baseline, fix);
    Evidence holder =
        with_uses(holder_evidence(claim, *verdict.before, trace), claim, verdict.before, process);
    if (holder.ruling == Ruling::Refuted && process.causes.is_held_by_graph_only)
      holder = {.reason =
                    "the flagged code keeps nothing that Python can see, but tensors that only the autograd "
                    "graph or native code holds do grow; `torchleak run` shows their lines"};
    verdict.evidence = weigh(holder, verdict.effect);
    if (verdict.evidence.ruling == Ruling::Refuted &&
        !verdict.before->samples.back().findings.contains(claim.number))
      verdict.evidence = {
          .reason =
              "it ran only after memory was last measured; run more steps, or mark its loop with --step"};
  }
  const std::string unseen = verdict.before == nullptr ? "" : unseen_tensors(*verdict.before, trace);
  if (verdict.evidence.ruling == Ruling::Refuted && !unseen.empty()) {
    verdict.evidence.ruling = Ruling::Inconclusive;
    verdict.evidence.reason += " on the host, but " + unseen;
  }
  return verdict;
}

}  // namespace

std::string_view name_of(Ruling ruling) {
  static constexpr std::array<std::string_view, 4> kNames{"not-reached", "refuted", "inconclusive",
                                                          "confirmed"};
  return kNames.at(static_cast<size_t>(ruling));
}

std::string_view name_of(Tie tie) {
  static constexpr std::array<std::string_view, 4> kNames{"none", "holder", "fix", "allocation-site"};
  return kNames.at(static_cast<size_t>(tie));
}

const RankVerdict& Verdict::decisive() const {
  return *std::ranges::max_element(ranks, {}, [](const RankVerdict& one) {
    return std::tuple(one.evidence.ruling, one.evidence.bytes_per_step, one.evidence.bytes_kept);
  });
}

void add_effect(RankVerdict& verdict, const Process& process, const Recording& baseline, const FixRun& fix) {
  verdict.untested = fix.why_not;
  if (!fix.recording) return;
  const Outcome& outcome = fix.recording->outcome;
  const Process* fixed = counterpart(process, baseline.job, fix.recording->job);
  const Clock* after =
      fixed == nullptr || fixed->clock == nullptr ? nullptr : counterpart(*verdict.before, *fixed->trace);
  const bool fails_sooner = outcome.has_failed() && (!baseline.outcome.has_failed() || after == nullptr ||
                                                     after->step_count < verdict.before->step_count);
  if (fails_sooner) {
    verdict.untested = "with the fix, the command " + outcome.text();
  } else if (after == nullptr) {
    verdict.untested = "the run with the fix took too few steps";
  } else if (const std::string unseen = unseen_after_fix(process, *after, *fixed->trace); !unseen.empty()) {
    verdict.untested = "in the run with the fix, " + unseen;
  } else if (fixed->trace->fixed_paths.empty()) {
    verdict.untested = "the fixed file was never loaded";
  } else {
    verdict.fixed_trace = fixed->trace;
    verdict.after = after;
    verdict.effect = effect_of(*verdict.before, *verdict.trace, *after, *fixed->trace);
  }
}

bool is_worth_a_fix_run(const Claim& claim, const Job& job) {
  return std::ranges::any_of(job.processes, [&](const Process& process) {
    return process.clock != nullptr && process.trace->reached.contains(claim.number);
  });
}

Verdict verdict_on(const Claim& claim, std::span<const Claim> all, const Recording& baseline,
                   const FixRun& fix) {
  Verdict verdict;
  for (const Process& process : baseline.job.processes)
    verdict.ranks.push_back(verdict_in(process, claim, all, baseline, fix));
  if (claim.is_native() || verdict.decisive().evidence.ruling == Ruling::Confirmed) return verdict;
  for (RankVerdict& rank : verdict.ranks) {
    if (rank.evidence.ruling == Ruling::Refuted) rank.evidence = qualified(rank.evidence, claim, *rank.trace);
  }
  return verdict;
}

}  // namespace torchleak::runner
