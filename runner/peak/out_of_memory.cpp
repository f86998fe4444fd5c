#include "runner/peak/out_of_memory.h"

#include <span>

#include "runner/judge/clocks.h"

namespace torchleak::runner {
namespace {

// Of all that the program needed. Less is no explanation, unless the request would have fitted without it.
constexpr double kLeastShareGrown = 0.25;
constexpr double kLeastShareOfLive = 0.05;
constexpr double kLeastShareSpare = 0.1;
constexpr double kLeastShareStillHeld = 0.75;

std::span<const Step> steps_before(const Clock& clock, const FailedAllocation& failure) {
  const auto after = std::ranges::find_if(
      clock.steps, [&](const Step& step) { return !failure.gpu_site && step.allocated > failure.allocated; });
  return {clock.steps.begin(), after};
}

// After one step, a leak shows only as a holder that gains more while it still has what that step gave it.
// One that replaces its entries has let some of those go.
double piled_after(const Step& only, const FailedAllocation& failure) {
  double piled = 0;
  for (const auto& [site, bytes] : failure.piled) {
    if (only.changes.contains(site) && bytes >= kLeastShareStillHeld * only.changes.at(site).bytes)
      piled += bytes;
  }
  return piled;
}

// A run that dies early has too few steps for a trend. Any rise after the first is then taken for one.
double rise_of(std::span<const Step> steps, const FailedAllocation& failure, const Trace& trace) {
  if (steps.size() < 2) return steps.empty() ? 0 : piled_after(steps.front(), failure);
  std::map<size_t, double> first;
  std::map<size_t, double> last;
  for (const Step& step : steps) {
    for (const auto& [site, use] : step.changes) {
      const bool is_there =
          site < trace.sites.size() && trace.sites[site].is_on_device == failure.is_on_device;
      if (is_there) last[site] = use.bytes;
      if (is_there && &step == &steps.front()) first[site] = use.bytes;
    }
  }
  double rise = 0;
  for (const auto& [site, bytes] : last) {
    // What had been given back by then played no part.
    const double at_failure = failure.sites.contains(site) ? failure.sites.at(site).bytes : 0;
    rise += std::max(0.0, std::min(bytes, at_failure) - first[site]);
  }
  return rise;
}

double grown_before(const FailedAllocation& failure, const Trace& trace, const Clock* judged,
                    const Growth& growth) {
  double grown = 0;
  for (const Clock& clock : trace.clocks) {
    const bool is_known_level = &clock == judged && has_enough_steps(clock) && !growth.leader();
    if (!is_known_level && !is_setup(clock, trace))
      grown = std::max(grown, rise_of(steps_before(clock, failure), failure, trace));
  }
  if (judged == nullptr || steps_before(*judged, failure).empty()) return grown;
  const double on_host = growth.extensions + growth.objects + growth.rest + growth.pinned;
  const double on_device = growth.gpu_memory - growth.pinned + growth.pending_frees;
  const double steps = std::max(0.0, steps_before(*judged, failure).back().step - growth.onset);
  // Large arrays have sites, and are part of the heap too.
  return failure.is_on_device ? grown + steps * on_device
                              : std::max(grown, steps * (on_host + growth.heap + growth.tensors));
}

FailureCause cause_of(const OutOfMemory& seen) {
  const FailedAllocation& failure = *seen.failure;
  const double live = std::max(failure.all_live(), seen.grown);
  const bool has_grown = seen.grown >= kLeastShareGrown * (live + failure.requested) ||
                         seen.grown >= std::max(failure.requested, kLeastShareOfLive * live);
  const bool is_fragmented = seen.spare >= std::max(failure.requested, kLeastShareSpare * failure.reserved);
  if (is_fragmented && (!has_grown || seen.spare > seen.grown)) return FailureCause::Fragmentation;
  return has_grown ? FailureCause::Growth : FailureCause::Peak;
}

std::vector<LiveLine> live_lines(const FailedAllocation& failure, const Trace& trace) {
  std::vector<LiveLine> lines;
  for (const auto& [site, use] : failure.sites) {
    if (failure.gpu_site) {
      lines.push_back(line_of(trace.gpu.sites.at(site), use.bytes));
    } else if (site < trace.sites.size() && trace.sites[site].is_on_device == failure.is_on_device) {
      lines.push_back(line_of(trace.sites[site], use.bytes));
    }
  }
  return merged(lines);
}

std::vector<LiveHolder> live_holders(const Holders& holders) {
  std::vector<LiveHolder> found;
  for (const auto& [chain, holding] : holders) {
    found.push_back({chain, holding.bytes});
    if (!holding.expression.empty()) found.back().chain.text = holding.expression;
  }
  std::ranges::stable_sort(found, std::greater(), &LiveHolder::bytes);
  return found;
}

}  // namespace

std::string_view name_of(FailureCause cause) {
  static constexpr std::array<std::string_view, 3> kNames{"growth", "peak", "fragmentation"};
  return kNames.at(static_cast<size_t>(cause));
}

std::optional<OutOfMemory> explain_failure(const Trace& trace, const Clock* clock, const Growth& growth) {
  if (!trace.failure) return std::nullopt;
  const FailedAllocation& failure = *trace.failure;
  const AllocationSite& site = failure.gpu_site ? trace.gpu.sites.at(*failure.gpu_site) : failure.site;
  OutOfMemory seen{.failure = &failure,
                   .request = line_of(site, failure.requested),
                   .grown = grown_before(failure, trace, clock, growth),
                   .spare = std::max(0.0, failure.reserved - failure.live),
                   .lines = live_lines(failure, trace),
                   .holders = live_holders(failure.holders.value_or(Holders()))};
  if (clock != nullptr && !steps_before(*clock, failure).empty())
    seen.step = steps_before(*clock, failure).back().step + 1;
  seen.cause = cause_of(seen);
  return seen;
}

}  // namespace torchleak::runner
