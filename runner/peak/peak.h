// Explains the highest point of a run: what is live, who holds it, and what of it is never read again.
#pragma once

#include "runner/peak/bands.h"

namespace torchleak::runner {

struct Peak {
  bool is_on_device = false;
  double bytes = 0;
  // The allocation that reached it, and the step that was under way, from 1; 0 if it lies outside the steps.
  LiveLine reached_at;
  double step = 0;
  std::array<double, kKinds> kinds{};
  // The largest first.
  std::vector<LiveLine> lines;
  std::vector<LiveHolder> holders;
  // Empty if the uses of tensors were seen. Otherwise nothing is known to be unused.
  std::string why_no_uses;
  UnusedMemory unused;
  // By birth, the time until which each wasted block is needed.
  std::map<Time, Time> needed_until;
  Chart chart;
  // The steps around the peak, if they are a small part of that.
  std::optional<Chart> close_up;
};

// Empty without a journal, or without a tensor. `clock` may be null.
std::optional<Peak> explain_peak(const Trace& trace, const Clock* clock);

}  // namespace torchleak::runner
