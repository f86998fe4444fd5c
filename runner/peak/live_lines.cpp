#include "runner/peak/live_lines.h"

#include <algorithm>

#include "runner/judge/causes.h"

namespace torchleak::runner {

LiveLine line_of(const AllocationSite& site, double bytes) {
  const SourceLine place = place_of(site);
  return {place, caller_of(site, place), bytes};
}

LiveLine line_of(size_t site, double bytes, const Trace& trace) {
  return site < trace.sites.size() ? line_of(trace.sites[site], bytes) : LiveLine{.bytes = bytes};
}

std::vector<LiveLine> merged(const std::vector<LiveLine>& lines) {
  std::map<std::pair<SourceLine, SourceLine>, double> sums;
  for (const auto& [place, caller, bytes] : lines) sums[{place, caller}] += bytes;
  std::vector<LiveLine> result;
  for (const auto& [places, bytes] : sums) {
    if (bytes > 0) result.push_back({places.first, places.second, bytes});
  }
  std::ranges::stable_sort(result, std::greater(), &LiveLine::bytes);
  return result;
}

}  // namespace torchleak::runner
