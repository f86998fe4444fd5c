// Finds the allocation sites whose stacks pass through a native finding's line.
#pragma once

#include <algorithm>
#include <span>

#include "runner/trace/trace.h"
#include "runner/verify/evidence.h"

namespace torchleak::runner {

// How many of the claim's lines the site's stack has; 0 without the one that allocates.
ptrdiff_t fit(const Claim& claim, const AllocationSite& site);

// `all` tells apart the findings that share an allocating helper.
template <typename Site>
std::set<size_t> sites_of(const Claim& claim, std::span<const Claim> all, const std::vector<Site>& sites) {
  std::set<size_t> numbers;
  for (size_t number = 0; number < sites.size(); ++number) {
    const ptrdiff_t own = fit(claim, sites[number]);
    const auto fits_better = [&](const Claim& other) {
      return other.holder == claim.holder && fit(other, sites[number]) > own;
    };
    if (own > 0 && std::ranges::none_of(all, fits_better)) numbers.insert(number);
  }
  return numbers;
}

// For a claim that has no site.
Evidence without_allocations(const Claim& claim, const Trace& trace);
// For one whose sites hold nothing. `what` is a noun, such as "block".
Evidence all_released(const Claim& claim, std::string_view what);

}  // namespace torchleak::runner
