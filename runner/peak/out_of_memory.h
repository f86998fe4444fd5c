// Explains an allocation that failed.
#pragma once

#include "runner/judge/growth.h"
#include "runner/peak/live_lines.h"

namespace torchleak::runner {

enum class FailureCause : uint8_t { Growth, Peak, Fragmentation };
std::string_view name_of(FailureCause cause);

struct OutOfMemory {
  // Never null.
  const FailedAllocation* failure = nullptr;
  // Its bytes are those that were asked for.
  LiveLine request;
  FailureCause cause = FailureCause::Peak;
  // The step that was under way, from 1; 0 if none had ended.
  double step = 0;
  // What the steps had left behind, apart from warm-up.
  double grown = 0;
  // What torch's allocator had from the driver, and could not use.
  double spare = 0;
  // The largest first.
  std::vector<LiveLine> lines;
  std::vector<LiveHolder> holders;
};

// `clock` may be null, and may have too few steps for `growth` to be known.
std::optional<OutOfMemory> explain_failure(const Trace& trace, const Clock* clock, const Growth& growth);

}  // namespace torchleak::runner
