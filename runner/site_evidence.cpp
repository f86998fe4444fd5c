#include "runner/site_evidence.h"

#include <fmt/core.h>

#include <algorithm>

#include "runner/phrases.h"
#include "runner/symbols.h"

namespace torchleak::runner {
namespace {

bool passes_through(const AllocationSite& site, const Span& span) {
  return std::ranges::any_of(site.native, [&](const NativeFrame& frame) {
    return std::ranges::any_of(frame.lines, [&](const SourceLine& line) {
      return span.start.line <= line.line && line.line <= span.end.line &&
             is_same_source(line.path, span.path);
    });
  });
}

// How many of the claim's lines the site's stack has; 0 without the flagged one.
ptrdiff_t fit(const Claim& claim, const AllocationSite& site) {
  if (!claim.is_tied_by_site() || !passes_through(site, claim.place)) return 0;
  return 1 + std::ranges::count_if(claim.calls, [&](const Span& call) { return passes_through(site, call); });
}

Evidence without_allocations(const Claim& claim, const Trace& trace) {
  const auto is_built_from_it = [&](const std::string& library) {
    return has_lines_for(library, claim.place.path);
  };
  if (can_resolve_frames() && std::ranges::any_of(trace.libraries, is_built_from_it))
    return {Ruling::NotReached, "its extension was loaded, but nothing was allocated on this line"};
  return {.reason =
              "no allocation was traced to this file; that takes a loaded extension built with -g, and "
              "addr2line"};
}

}  // namespace

Evidence site_evidence(const Claim& claim, std::span<const Claim> all, const Process& process) {
  const Trace& trace = *process.trace;
  std::vector<size_t> sites;
  for (size_t number = 0; number < trace.sites.size(); ++number) {
    const ptrdiff_t own = fit(claim, trace.sites[number]);
    if (own > 0 &&
        std::ranges::none_of(all, [&](const Claim& other) { return fit(other, trace.sites[number]) > own; }))
      sites.push_back(number);
  }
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
  // An error is a loss on the ordinary path. Anything less may be one on a path that few runs take.
  if (claim.severity == Severity::Error)
    return {Ruling::Refuted, "every block from this line was freed", Tie::AllocationSite};
  return {Ruling::Inconclusive,
          "every block from this line was freed, but the path that loses one may not have run",
          Tie::AllocationSite};
}

}  // namespace torchleak::runner
