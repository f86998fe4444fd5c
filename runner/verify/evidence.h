// What one kind of measurement says about one finding in one process.
#pragma once

#include <cstdint>
#include <string>

#include "runner/verify/claim.h"

namespace torchleak::runner {

// In rising order of precedence among the ranks of a job.
enum class Ruling : uint8_t { NotReached, Refuted, Inconclusive, Confirmed };
enum class Tie : uint8_t { None, Holder, Fix, AllocationSite };

struct Evidence {
  Ruling ruling = Ruling::Inconclusive;
  std::string reason;
  Tie tie = Tie::None;
  double bytes_per_step = 0;
  // Held past their last use, without growth.
  double bytes_kept = 0;
  // A count grows, or bytes do.
  bool is_growth = false;
};

}  // namespace torchleak::runner
