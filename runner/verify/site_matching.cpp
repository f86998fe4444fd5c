#include "runner/verify/site_matching.h"

#include <fmt/core.h>

#include "runner/trace/symbols.h"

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

}  // namespace

ptrdiff_t fit(const Claim& claim, const AllocationSite& site) {
  if (!passes_through(site, claim.site)) return 0;
  return 1 + std::ranges::count_if(claim.calls, [&](const Span& call) { return passes_through(site, call); });
}

Evidence without_allocations(const Claim& claim, const Trace& trace) {
  const auto is_built_from_it = [&](const std::string& library) {
    return has_lines_for(library, claim.place.path);
  };
  if (!can_resolve_frames())
    return {.reason =
                "to match allocations to lines of native code, use a torchleak that was built with libdw"};
  if (std::ranges::any_of(trace.libraries, is_built_from_it))
    return {Ruling::NotReached, "its code was loaded, but nothing was allocated on this line"};
  return {
      .reason =
          "no allocation was traced to this file; see that the job loads its code, and build that with -g"};
}

Evidence all_released(const Claim& claim, std::string_view what) {
  const std::string reason = fmt::format("every {} from this line was freed", what);
  // An error is a loss on the ordinary path. Anything less may be one on a path that few runs take.
  if (claim.severity == Severity::Error) return {Ruling::Refuted, reason, Tie::AllocationSite};
  return {Ruling::Inconclusive, reason + ", but the path that loses one may not have run",
          Tie::AllocationSite};
}

}  // namespace torchleak::runner
