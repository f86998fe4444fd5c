#include "runner/launch/child_log.h"

#include <algorithm>
#include <limits>

namespace torchleak::runner {
namespace {

constexpr size_t kMaxReadings = 64;

}  // namespace

void ChildLog::add(ChildReading reading) {
  if (added_ > 0 && (added_ - 1) % stride_ != 0) readings_.pop_back();
  if (readings_.size() == kMaxReadings) {
    for (size_t index = 1; index < kMaxReadings / 2; ++index)
      readings_[index] = std::move(readings_[2 * index]);
    readings_.resize(kMaxReadings / 2);
    stride_ *= 2;
  }
  readings_.push_back(std::move(reading));
  ++added_;
}

double ChildLog::rise() const {
  double lowest = std::numeric_limits<double>::max();
  double rise = 0;
  for (const ChildReading& reading : readings_) {
    lowest = std::min(lowest, reading.private_bytes);
    rise = std::max(rise, reading.private_bytes - lowest);
  }
  return rise;
}

}  // namespace torchleak::runner
