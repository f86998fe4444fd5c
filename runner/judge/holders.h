// Finds the holders that gain what a process gains.
#pragma once

#include "runner/judge/growth.h"

namespace torchleak::runner {

// A line or a holder is listed if it explains this share of the growth.
inline constexpr double kLeastShare = 0.02;

struct Advice;

struct GrowingHolder {
  Chain chain;
  Amounts per_step;
  // Its part of the growth, from 0 to about 1.
  double share = 0;
  // For a deque with a `maxlen` that is still filling: its length, and that limit.
  double queued = 0;
  double limit = 0;
  // Set if it gains objects of this type, and nothing that Python can see explains the growth.
  std::string native_type;
  // As the first and the last search that described it saw it. Both may be null.
  std::shared_ptr<const Way> first_way, last_way;
  // From whoever can read the sources; else null. The chains into one container share it.
  std::shared_ptr<const Advice> advice;
};

struct GrowingHolders {
  // The largest first.
  std::vector<GrowingHolder> holders;
  // Memory rose between two searches, and between two that went through the whole heap.
  bool were_compared = false;
  bool were_compared_deeply = false;
};

// Per step, of the kind that grows.
double held_bytes(const GrowingHolder& holder, const Growth& growth);
GrowingHolders holders_of(const Growth& growth, const Clock& clock, const Trace& trace);

}  // namespace torchleak::runner
