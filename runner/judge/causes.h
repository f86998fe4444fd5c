// Where growing memory was allocated, and who holds it.
#pragma once

#include "runner/judge/holders.h"

namespace torchleak::runner {

inline constexpr size_t kMaxCauses = 8;

struct GrowingLine {
  // No path if the line is unknown, as on a thread of torch's own.
  SourceLine place;
  // The user's own line that led to it, if that is another.
  SourceLine caller;
  double bytes_per_step = 0;
  // What CUPTI saw it make, such as "pinned memory" or "event"; else empty.
  std::string resource;
  double handles_per_step = 0;

  const SourceLine& own_line() const { return caller.path.empty() ? place : caller; }
};

// Both lists have the largest first.
struct Causes {
  std::vector<GrowingLine> lines;
  std::vector<GrowingHolder> holders;
  // The whole heap was searched, and no Python object leads to most of the growth.
  bool is_held_by_graph_only = false;
  // Memory rose between two searches for holders.
  bool were_holders_compared = false;
};

// The line to show for a site.
SourceLine place_of(const AllocationSite& site);
// The user's own line that led to `place`; no path if it is that line itself.
inline SourceLine caller_of(const AllocationSite& site, const SourceLine& place) {
  return site.own == place ? SourceLine{} : site.own;
}
// That of a loop, a named line or an allocation; no path for the other kinds.
SourceLine place_of(const Clock& clock, const Trace& trace);
Causes causes_of(const Growth& growth, const Clock& clock, const Trace& trace);

}  // namespace torchleak::runner
