// What the agent is asked to do in one run. Its plan.py reads it, and so does cuda/settings.cpp.
#pragma once

#include <map>

#include "runner/verify/claim.h"

namespace torchleak::runner {

struct Plan {
  // Tells this run's traces from others in the same folder.
  std::string run;
  std::string trace_folder;
  std::string probe;
  // Empty if CUPTI is not used, and then `why_no_cupti` is not.
  std::string cuda_library;
  std::string why_no_cupti;
  // With none of these three, steps are found without help.
  SourceLine step;
  std::string step_kernel;
  std::string step_range;
  uint64_t max_steps = 0;
  bool tracks_extensions = false;
  // Also the blocks that torch allocates for itself.
  bool tracks_torch = false;
  // It records when each tensor is read, and who holds it.
  bool explains_peak = false;
  // Another run is compared with it, so random numbers are seeded and results recorded.
  bool is_compared = false;
  uint32_t seed = 0;
  std::map<std::string, std::string> fixed_texts;
  std::vector<Claim> claims;

  bool has_gpu_step() const { return !step_kernel.empty() || !step_range.empty(); }
};

std::string to_json(const Plan& plan);

}  // namespace torchleak::runner
