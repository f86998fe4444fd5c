// Compares a process with its counterpart in a run that had one fix applied.
#pragma once

#include "runner/evidence.h"
#include "runner/job.h"

namespace torchleak::runner {

enum class Losses : uint8_t { NotRecorded, Match, Differ };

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
  Losses losses = Losses::NotRecorded;
  // From 1, if they differ.
  size_t first_different_loss = 0;
  size_t losses_compared = 0;

  double growth_saved() const;
  double peak_saved() const { return peak_before - peak_after; }
};

FixEffect effect_of(const Clock& before, const Trace& before_trace, const Clock& after,
                    const Trace& after_trace);
Evidence fix_evidence(const FixEffect& effect);
// "the losses match"
std::string describe_losses(const FixEffect& effect);

}  // namespace torchleak::runner
