#include "runner/verify/growth_verdict.h"

#include <algorithm>

namespace torchleak::runner {
namespace {

// A worker computes no losses, and is not listed once it has stopped growing. Its parent is compared instead.
const Process& trainer_of(const Process& process, const Job& job) {
  const auto parent = std::ranges::find_if(job.processes, [&](const Process& one) {
    return one.trace->pid == process.trace->worker_of && one.trace->host == process.trace->host &&
           one.clock != nullptr;
  });
  return parent != job.processes.end() ? *parent : process;
}

}  // namespace

RankVerdict verdict_on_growth(const Process& process, const Recording& baseline, const FixRun& fix) {
  const Process& compared = trainer_of(process, baseline.job);
  RankVerdict verdict{.rank = process.rank, .trace = compared.trace, .before = compared.clock};
  add_effect(verdict, compared, baseline, fix);
  if (!verdict.effect || !fix.recording) return verdict;
  verdict.effect->growth_before = process.growth;
  verdict.effect->growth_after = {};
  for (const Process& one : fix.recording->job.processes) {
    const bool is_alike = process.trace->worker_of ? one.trace->worker_of && one.rank == process.rank
                                                   : one.trace == verdict.fixed_trace;
    if (is_alike && one.status == Status::Growth &&
        one.growth.bytes() >= verdict.effect->growth_after.bytes())
      verdict.effect->growth_after = one.growth;
    if (is_alike && one.status == Status::Inconclusive)
      return {.rank = process.rank, .untested = "in the run with the fix, " + one.reason};
  }
  return verdict;
}

}  // namespace torchleak::runner
