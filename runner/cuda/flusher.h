// A thread that fetches CUPTI's records while samples wait for them. CUPTI hands over only full buffers by
// itself, and a callback is no place to ask.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace torchleak::cuda {

class Flusher {
 public:
  // `flush` says whether samples still wait.
  explicit Flusher(std::function<bool()> flush) : flush_(std::move(flush)) {}

  // Starts the thread, the first time.
  void wake();
  void stop();

 private:
  void run();

  std::function<bool()> flush_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::thread thread_;
  bool is_wanted_ = false;
  bool is_stopped_ = false;
};

}  // namespace torchleak::cuda
