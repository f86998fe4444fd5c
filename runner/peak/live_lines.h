// Live memory by the line that allocated it, and by its holder.
#pragma once

#include "runner/trace/trace.h"

namespace torchleak::runner {

struct LiveLine {
  // No path if the line is unknown, as on a thread of torch's own.
  SourceLine place;
  // The user's own line that led to it, if that is another.
  SourceLine caller;
  double bytes = 0;

  const SourceLine& own() const { return caller.path.empty() ? place : caller; }
};

struct LiveHolder {
  Chain chain;
  double bytes = 0;
};

LiveLine line_of(const AllocationSite& site, double bytes);
// For a site of the trace's, which a damaged one may lack.
LiveLine line_of(size_t site, double bytes, const Trace& trace);
// With the equal ones added up, the largest first.
std::vector<LiveLine> merged(const std::vector<LiveLine>& lines);

}  // namespace torchleak::runner
