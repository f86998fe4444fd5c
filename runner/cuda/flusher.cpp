#include "runner/cuda/flusher.h"

#include "runner/cuda/blocked_signals.h"

namespace torchleak::cuda {

void Flusher::wake() {
  const std::scoped_lock lock(mutex_);
  is_wanted_ = true;
  changed_.notify_one();
  if (is_stopped_ || thread_.joinable()) return;
  const BlockedSignals blocked;
  try {
    thread_ = std::thread(&Flusher::run, this);
  } catch (const std::system_error&) {
    // The flush at exit remains.
    is_stopped_ = true;
  }
}

void Flusher::stop() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopped_ = true;
    changed_.notify_one();
  }
  if (thread_.joinable() && thread_.get_id() != std::this_thread::get_id()) thread_.join();
}

void Flusher::run() {
  constexpr std::chrono::milliseconds kPause(100);
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return is_wanted_ || is_stopped_; });
    if (is_stopped_) return;
    is_wanted_ = false;
    lock.unlock();
    const bool still_waits = flush_();
    lock.lock();
    is_wanted_ = is_wanted_ || still_waits;
    changed_.wait_for(lock, kPause, [this] { return is_stopped_; });
  }
}

}  // namespace torchleak::cuda
