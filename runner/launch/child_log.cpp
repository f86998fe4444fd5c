#include "runner/launch/child_log.h"

#include <algorithm>
#include <limits>

namespace torchleak::runner {
namespace {

constexpr size_t kMaxReadings = 64;

ChildReading lower_of(const ChildReading& first, const ChildReading& second) {
  return second.private_bytes < first.private_bytes ? second : first;
}

}  // namespace

void ChildLog::add(ChildReading reading) {
  // The reading that was the newest joins its stretch, unless it begins one.
  if (added_ > 0 && (added_ - 1) % stride_ != 0) {
    const ChildReading before = std::move(readings_.back());
    readings_.pop_back();
    readings_.back() = lower_of(readings_.back(), before);
  }
  if (added_ == stride_ * kMaxReadings) {
    for (size_t index = 0; index < kMaxReadings / 2; ++index)
      readings_[index] = lower_of(readings_[2 * index], readings_[2 * index + 1]);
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
