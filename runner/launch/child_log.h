// Keeps the readings of one process, in a space that does not grow with the job's length.
#pragma once

#include "runner/trace/child_memory.h"

namespace torchleak::runner {

class ChildLog {
 public:
  // Of each stretch the lowest reading stays, so that thinning cannot turn a saw into a rise. So does the
  // newest.
  void add(ChildReading reading);

  const std::vector<ChildReading>& readings() const { return readings_; }
  // Of the newest reading.
  double age() const { return readings_.empty() ? 0 : readings_.back().age; }
  // From the lowest reading to the highest after it.
  double rise() const;

 private:
  std::vector<ChildReading> readings_;
  size_t added_ = 0;
  // How many readings make a stretch.
  size_t stride_ = 1;
};

}  // namespace torchleak::runner
