// Compares a process with its counterpart in a run that had one fix applied.
#pragma once

#include "runner/judge/job.h"
#include "runner/verify/evidence.h"
#include "runner/verify/results.h"

namespace torchleak::runner {

// Over the steps that both runs took.
struct FixEffect {
  Growth growth_before;
  Growth growth_after;
  double peak_before = 0;
  double peak_after = 0;
  // The tensors that are typically live between steps.
  double level_before = 0;
  double level_after = 0;
  // Differences below this could be chance.
  double noise = 0;
  // A run that allocated less may owe its lower peak to that, as when the first one filled a cache.
  double allocations_spared = 0;
  Comparison losses;
  Comparison parameters;

  double growth_saved() const;
  double peak_saved() const { return peak_before - peak_after; }
};

FixEffect effect_of(const Clock& before, const Trace& before_trace, const Clock& after,
                    const Trace& after_trace);
Evidence fix_evidence(const FixEffect& effect);

}  // namespace torchleak::runner
