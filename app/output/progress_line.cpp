#include "app/output/progress_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "app/variables.h"

namespace torchleak {
namespace {

constexpr std::chrono::milliseconds kFirstDelay{700};
constexpr std::chrono::milliseconds kInterval{100};
constexpr const char* kWipe = "\r\x1b[K";

}  // namespace

ProgressLine::ProgressLine()
    : is_wanted_(isatty(STDERR_FILENO) != 0 && environment_variable("TERM") != "dumb"),
      due_(Clock::now() + kFirstDelay) {}

ProgressLine::~ProgressLine() {
  if (is_shown_) std::fputs(kWipe, stderr);
}

void ProgressLine::show(std::string_view phase, size_t piece, size_t pieces) {
  if (!is_wanted_ || Clock::now() < due_.load()) return;
  const std::scoped_lock lock(mutex_);
  due_ = Clock::now() + kInterval;
  is_shown_ = true;
  std::fputs(fmt::format("{}torchleak: {}, {} of {}", kWipe, phase, piece + 1, pieces).c_str(), stderr);
}

}  // namespace torchleak
