#include "runner/verify/site_evidence.h"

#include <fmt/core.h>

#include "runner/judge/phrases.h"
#include "runner/verify/site_matching.h"

namespace torchleak::runner {

Evidence site_evidence(const Claim& claim, std::span<const Claim> all, const Process& process) {
  const Trace& trace = *process.trace;
  if (trace.is_from_cupti)
    return {.reason = "the heap is traced only in a Python process that imports torch"};
  const std::set<size_t> sites = sites_of(claim, all, trace.sites);
  if (sites.empty()) return without_allocations(claim, trace);
  if (process.clock == nullptr) return {.reason = process.reason};
  const Series bytes = series_of(process.clock->samples, [&](const Sample& sample) {
    double total = 0;
    for (const size_t site : sites) total += sample.sites.contains(site) ? sample.sites.at(site).bytes : 0;
    return total;
  });
  if (const double rate = steady_rise(bytes, 1, noise_of(bytes)); rate > 0) {
    return {Ruling::Confirmed,
            fmt::format("blocks from this line pile up by {} a step", bytes_text(rate)),
            Tie::AllocationSite,
            rate,
            0,
            true};
  }
  if (highest(bytes) > 0) {
    return {Ruling::Inconclusive,
            fmt::format("{} from this line stay allocated, but do not grow", bytes_text(highest(bytes))),
            Tie::AllocationSite, 0, highest(bytes)};
  }
  return all_released(claim, "block");
}

}  // namespace torchleak::runner
