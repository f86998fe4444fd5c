// A line on the terminal that shows how far a long check has come.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <string_view>

namespace torchleak {

// It appears after a while, only if standard error is a terminal, and is wiped at the end.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  // Safe from any thread.
  void show(std::string_view phase, size_t piece, size_t pieces);

 private:
  using Clock = std::chrono::steady_clock;

  bool is_wanted_;
  bool is_shown_ = false;
  std::atomic<Clock::time_point> due_;
  std::mutex mutex_;
};

}  // namespace torchleak
