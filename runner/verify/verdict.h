// Weighs the evidence for one finding, rank by rank.
#pragma once

#include <span>

#include "runner/launch/recorder.h"
#include "runner/verify/fix_effect.h"

namespace torchleak::runner {

std::string_view name_of(Ruling ruling);
std::string_view name_of(Tie tie);

// What became of the run with a finding's fix.
struct FixRun {
  // Empty if it was not made.
  std::optional<Recording> recording;
  std::string why_not;
};

struct RankVerdict {
  int64_t rank = 0;
  Evidence evidence;
  std::optional<FixEffect> effect;
  // Why there is no effect, if the finding ran.
  std::string untested;
  // They keep the clocks alive. `after` is null unless there is an effect.
  std::shared_ptr<const Trace> trace, fixed_trace;
  const Clock* before = nullptr;
  const Clock* after = nullptr;
};

struct Verdict {
  // Never empty.
  std::vector<RankVerdict> ranks;

  // The rank that speaks for the job: a leak on one rank is a leak.
  const RankVerdict& decisive() const;
};

// Compares the verdict's `before` with the run that had the fix, or says why that cannot be done.
void add_effect(RankVerdict& verdict, const Process& process, const Recording& baseline, const FixRun& fix);
// It ran in a process with enough steps, so a run with its fix could show something.
bool is_worth_a_fix_run(const Claim& claim, const Job& job);
Verdict verdict_on(const Claim& claim, std::span<const Claim> all, const Recording& baseline,
                   const FixRun& fix);

}  // namespace torchleak::runner
