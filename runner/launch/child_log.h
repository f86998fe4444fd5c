// Keeps the readings of one process, in a space that does not grow with the job's length.
#pragma once

#include "runner/trace/child_memory.h"

namespace torchleak::runner {

class ChildLog {
 public:
  // The readings that stay are evenly spaced, and the newest is always among them.
  void add(ChildReading reading);

  const std::vector<ChildReading>& readings() const { return readings_; }
  // Of the newest reading.
  double age() const { return readings_.empty() ? 0 : readings_.back().age; }
  // From the lowest reading to the highest after it.
  double rise() const;

 private:
  std::vector<ChildReading> readings_;
  size_t added_ = 0;
  // One of so many readings stays.
  size_t stride_ = 1;
};

}  // namespace torchleak::runner
