// What the agent is asked to do in one run. Its plan.py reads it.
#pragma once

#include <map>

#include "runner/claim.h"

namespace torchleak::runner {

struct Plan {
  // Tells this run's traces from others in the same folder.
  std::string run;
  std::string trace_folder;
  std::string probe;
  // No path: steps are found without help.
  SourceLine step;
  uint64_t max_steps = 0;
  bool tracks_extensions = false;
  // Another run is compared with it, so random numbers are seeded and losses recorded.
  bool is_compared = false;
  std::map<std::string, std::string> fixed_texts;
  std::vector<Claim> claims;
};

std::string to_json(const Plan& plan);

}  // namespace torchleak::runner
