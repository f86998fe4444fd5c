#include "runner/verify/gpu_evidence.h"

#include <fmt/core.h>

#include <cctype>

#include "runner/judge/gpu_doubts.h"
#include "runner/judge/phrases.h"
#include "runner/verify/site_matching.h"

namespace torchleak::runner {
namespace {

// Another library's call may well run and make nothing that the driver hears of.
// `code` can have a macro around the call, to check its status.
bool always_reaches_driver(std::string_view code) {
  const auto calls = {"Malloc",    "HostAlloc",    "MemAlloc",    "MemHostAlloc", "MemCreate",
                      "FreeAsync", "MemFreeAsync", "EventCreate", "StreamCreate"};
  for (size_t start = 0; start < code.size(); ++start) {
    if (start > 0 &&
        (std::isalnum(static_cast<unsigned char>(code[start - 1])) != 0 || code[start - 1] == '_'))
      continue;
    std::string_view name = code.substr(start);
    if (!name.starts_with("cu")) continue;
    name.remove_prefix(name.starts_with("cuda") ? 4 : 2);
    if (std::ranges::any_of(calls, [&](const char* call) { return name.starts_with(call); })) return true;
  }
  return false;
}

Evidence without_resources(const Claim& claim, const Trace& trace) {
  Evidence evidence = without_allocations(claim, trace);
  if (evidence.ruling != Ruling::NotReached || always_reaches_driver(claim.text)) return evidence;
  return {.reason =
              "no CUDA allocation was seen from this line: it did not run, or its library does not call the "
              "CUDA driver for it"};
}

Evidence site_grows(std::string reason, double bytes_per_step) {
  return {Ruling::Confirmed, std::move(reason), Tie::AllocationSite, bytes_per_step, 0, true};
}

bool has_whole_run(const Trace& trace) { return trace.gpu.end && !trace.was_stopped; }

class SiteHistory {
 public:
  SiteHistory(const std::set<size_t>& sites, const Clock& clock) : sites_(sites), clock_(clock) {}

  Series of(double GpuUse::* part) const {
    return gpu_series(clock_, part, [&](size_t site) { return sites_.contains(site); });
  }

  std::optional<Evidence> growth(const Claim& claim, const Trace& trace) const {
    if (claim.is_about_a_free()) {
      const double rate = pending_rise(of(&GpuUse::pending), clock_);
      if (rate == 0) return std::nullopt;
      return site_grows(
          fmt::format("frees of these blocks fall behind by {} a step, and the pool grows", bytes_text(rate)),
          rate);
    }
    const double count = lasting_rise(of(&GpuUse::count), kLeastResourceRise);
    if (count == 0) return std::nullopt;
    const double bytes = steady_rise(of(&GpuUse::bytes), kLeastResourceRise);
    const GpuSite& first = trace.gpu.sites[*sites_.begin()];
    if (bytes > 0)
      return site_grows(fmt::format("CUDA memory from this line piles up by {} a step", bytes_text(bytes)),
                        bytes);
    return site_grows(fmt::format("this line leaves {} a step undestroyed",
                                  counted(count, sites_.size() == 1 ? resource_name(first) : "handle")),
                      0);
  }

  Evidence without_growth(const Claim& claim, const Trace& trace) const {
    if (claim.is_about_a_free()) {
      if (lasting_rise(of(&GpuUse::count), kLeastResourceRise) > 0 ||
          lasting_rise(of(&GpuUse::pending), 1) > 0)
        return {
            Ruling::Inconclusive,
            "these blocks were not seen to return to the pool, but pending frees do not make the pool grow",
            Tie::AllocationSite};
      return {Ruling::Refuted, "in this run the frees of these blocks keep up", Tie::AllocationSite};
    }
    if (were_all_released(trace)) return all_released(claim, "CUDA resource");
    const double bytes = highest(of(&GpuUse::bytes));
    return {Ruling::Inconclusive,
            fmt::format("what this line made {}{}, but does not grow",
                        has_whole_run(trace) ? "stays alive" : "was alive when the run was cut short",
                        bytes > 0 ? " (" + bytes_text(bytes) + ")" : ""),
            Tie::AllocationSite, 0, bytes};
  }

 private:
  bool were_all_released(const Trace& trace) const {
    // Samples cannot tell: one can fall between an allocation and its release, and a loss can come after the
    // last.
    if (trace.gpu.end &&
        std::ranges::none_of(sites_, [&](size_t site) { return trace.gpu.end->unreleased.contains(site); }))
      return true;
    // Where the run was cut short, its end can fall there too.
    const Series count = of(&GpuUse::count);
    return !has_whole_run(trace) && !count.empty() && count.back().value == 0;
  }

  const std::set<size_t>& sites_;
  const Clock& clock_;
};

}  // namespace

Evidence gpu_evidence(const Claim& claim, std::span<const Claim> all, const Process& process) {
  const Trace& trace = *process.trace;
  if (const std::string problem = gpu_problem(trace); !problem.empty()) return {.reason = problem};
  if (process.clock == nullptr) return {.reason = process.reason};
  const std::set<size_t> sites = sites_of(claim, all, trace.gpu.sites);
  const SiteHistory history(sites, *process.clock);
  if (std::optional<Evidence> evidence = history.growth(claim, trace)) return *evidence;
  if (const std::string doubt = gpu_doubt(*process.clock, trace); !doubt.empty()) return {.reason = doubt};
  if (sites.empty()) return without_resources(claim, trace);
  if (std::ranges::any_of(trace.clocks, [&](const Clock& other) {
        return SiteHistory(sites, other).growth(claim, trace).has_value();
      }))
    return {Ruling::Inconclusive,
            "what this line makes piles up in another loop than the one that was measured; mark that loop "
            "with --step, --step-kernel or --step-range",
            Tie::AllocationSite};
  return history.without_growth(claim, trace);
}

}  // namespace torchleak::runner
