// Judges the traces of a running job now and then, to warn of growth before the job ends.
#pragma once

#include <chrono>
#include <filesystem>
#include <future>

#include "runner/judge/early_growth.h"

namespace torchleak::runner {

// It reads one trace at a time on a thread of its own, so that signals are passed on meanwhile. That thread
// inherits the caller's blocked signals.
class GrowthWatch {
 public:
  GrowthWatch(std::filesystem::path folder, std::string run, std::function<void(const EarlyWarning&)> show);

  // Never waits. Call it a few times a second.
  void look();
  // Waits for the thread, and gives the warnings that were shown.
  std::vector<EarlyWarning> finish();

 private:
  struct Look {
    std::optional<EarlyWarning> warning;
    std::chrono::nanoseconds cost{};
  };

  static Look look_at(const std::filesystem::path& file, const std::vector<EarlyWarning>& given);
  std::optional<std::filesystem::path> next_file();

  std::filesystem::path folder_;
  std::string run_;
  std::function<void(const EarlyWarning&)> show_;
  std::chrono::steady_clock::time_point due_;
  // As they were when they were last judged.
  std::map<std::filesystem::path, uintmax_t> sizes_;
  std::filesystem::path last_file_;
  std::vector<EarlyWarning> given_;
  std::future<Look> running_;
};

}  // namespace torchleak::runner
