// What the launcher read of one of the command's processes, from outside it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace torchleak::runner {

// A smaller rise is neither written nor reported.
inline constexpr double kLeastChildRise = 32 << 20;
// Until it is this old, a process may be importing libraries or loading a model.
inline constexpr double kChildStartSeconds = 10;

// How far one process had come, on each of its clocks.
struct StepCounts {
  int64_t pid = 0;
  std::vector<double> steps;
};

struct ChildReading {
  // In seconds.
  double age = 0;
  double private_bytes = 0;
  // Of its ancestors that take steps, the nearest first, and then of the process that leads the job.
  std::vector<StepCounts> progress;
};

struct ChildMemory {
  int64_t pid = 0;
  std::string name;
  std::vector<ChildReading> readings;
};

}  // namespace torchleak::runner
