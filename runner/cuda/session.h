// The library's state in one process.
//
// Any thread may call it. One lock guards its books, and neither CUPTI nor CUDA is called under that lock. It
// is never destroyed, since the program's static objects still free memory after `finish`.
#pragma once

#include "runner/cuda/cross_check.h"
#include "runner/cuda/flusher.h"
#include "runner/cuda/pacers.h"
#include "runner/cuda/pending_frees.h"

namespace torchleak::cuda {

struct Books {
  Ledger ledger;
  PendingFrees pending{ledger};
  // The streams whose calls are being made into a graph.
  std::set<uint64_t> captures;
  // Launches and releases. Setting up does few, so they tell a program's main loop from the rest.
  uint64_t work = 0;
};

class Session {
 public:
  static Session& get();

  // A fault of this library spoils the measurement, never the program.
  template <typename Action>
  static void guarded(const Action& action) noexcept {
    const int error = errno;
    try {
      if (!get().is_inert_) action(get());
    } catch (const std::exception& fault) {
      report_fault(fault);
    }
    errno = error;
  }

  const Settings& settings() const { return settings_; }
  Moment now() const { return books_.ledger.now(); }

  // As the driver starts.
  void start();
  void finish();
  void report(const std::string& problem);

  void acquire(const Resource& resource, Moment began);
  void note_refusal(Kind kind, uint64_t bytes);
  void change(const std::function<void(Books&)>& action);
  void note_launch(std::string_view symbol);
  void note_named_range();
  void receive(const Delivery& delivery);

  // From now on the Python agent counts the steps, and writes the records.
  void follow_agent();
  void sample_for_agent(uint64_t clock, uint64_t step);
  // Valid until the next call.
  const char* lines_for_agent();

 private:
  Session() = default;

  static void report_fault(const std::exception& fault) noexcept;
  void take_cupti();
  void release_cupti();
  // The program's own profiler is about to start.
  void give_way();
  void count_step(const std::optional<Tick>& tick, std::unique_lock<std::mutex>& lock);
  bool counts_steps() const { return has_started_ && !is_following_ && !has_stopped_; }
  // These three need the lock. The first says whether to wake the flusher, once the lock is given up.
  bool sample_if_due(const std::optional<Tick>& tick);
  void sample(uint64_t clock, uint64_t step);
  void write_corroborations();
  void flush(uint32_t flags);
  bool flush_for_thread();

  const Settings settings_ = read_settings();
  // In a child that was forked after the driver started: it has none of CUPTI's threads.
  std::atomic<bool> is_inert_ = settings_.trace_folder.empty();
  std::atomic<bool> has_started_ = false;
  std::atomic<bool> is_tracing_ = false;
  std::atomic<bool> has_finished_ = false;
  // Keeps a flush from reaching into the next client's session. It is taken before `mutex_`.
  std::mutex cupti_mutex_;
  Cupti cupti_;
  Flusher flusher_{[this] { return flush_for_thread(); }};

  std::mutex mutex_;
  Books books_;
  CrossCheck check_;
  Journal journal_;
  Pacers pacers_{settings_, journal_};
  std::string agent_lines_;
  uint64_t refusals_ = 0;
  bool is_following_ = false;
  bool has_stopped_ = false;
};

}  // namespace torchleak::cuda
