// What torchleak asks of this library, from the plan that runner/launch/plan.cpp writes.
#pragma once

#include <cstdint>
#include <string>

namespace torchleak::cuda {

struct Settings {
  std::string run;
  // Empty if there is no plan to be read.
  std::string trace_folder;
  std::string step_kernel;
  std::string step_range;
  uint64_t max_steps = 0;

  bool names_step() const { return !step_kernel.empty() || !step_range.empty(); }
};

Settings read_settings();
// Empty if it is not set.
std::string variable(const char* name);

}  // namespace torchleak::cuda
