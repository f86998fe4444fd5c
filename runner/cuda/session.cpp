#include "runner/cuda/session.h"

#include <unistd.h>

#include <bit>

#include "runner/cuda/blocked_signals.h"
#include "runner/cuda/driver_calls.h"
#include "runner/cuda/host_probe.h"
#include "runner/cuda/stopping.h"

namespace torchleak::cuda {
namespace {

constexpr const char* kGaveWay =
    "CUPTI was left to the program's own profiler, so direct allocations, pools and handles were not traced";

constexpr uint64_t kFreeRefusals = 16;

void finish_trace() {
  Session::guarded([](Session& session) { session.finish(); });
}

// The kinds whose allocations the headers promise a record for.
bool has_record(Kind kind) {
  return kind == Kind::Device || kind == Kind::Managed || kind == Kind::Pinned || kind == Kind::Ordered;
}

Json unreleased_rows(const Ledger& ledger) {
  Json rows = Json::array();
  for (size_t number = 0; number < ledger.sites().size(); ++number) {
    const Site& site = ledger.sites()[number];
    if (const uint64_t count = site.count + site.abandoned; count > 0) rows.push_back({number, count});
  }
  return rows;
}

}  // namespace

Session& Session::get() {
  static auto* const session = new Session;
  return *session;
}

void Session::report_fault(const std::exception& fault) noexcept {
  try {
    get().report(std::string("torchleak's CUDA library failed: ") + fault.what());
  } catch (const std::exception&) {
    dprintf(STDERR_FILENO, "torchleak: warning: its CUDA library failed\n");
  }
}

void Session::report(const std::string& problem) {
  const std::scoped_lock lock(mutex_);
  journal_.report(problem);
}

void Session::start() {
  {
    const std::scoped_lock lock(mutex_);
    if (has_started_.exchange(true)) return;
    if (!is_following_) journal_.open_own_trace(settings_);
  }
  pthread_atfork(nullptr, nullptr, [] { get().is_inert_ = true; });
  const auto take = [] { guarded([](Session& session) { session.take_cupti(); }); };
  if (const auto borrow = host_probe().borrow_cupti) {
    if (!borrow(take, [] { get().give_way(); })) report(kGaveWay);
  } else if (is_cupti_loaded()) {
    report("LD_PRELOAD was reset, so CUPTI was left to the program, which may have a profiler");
  } else {
    take();
  }
  // Registered after CUPTI's own handlers, it runs before them.
  std::atexit(finish_trace);
}

void Session::take_cupti() {
  std::unique_lock lock(mutex_);
  const bool counts_launches = !is_following_;
  lock.unlock();
  // CUPTI starts threads of its own.
  const BlockedSignals blocked;
  try {
    cupti_ = subscribe(on_callback);
    enable_callbacks(cupti_, counts_launches);
    start_activity(cupti_, [](const Delivery& delivery) {
      guarded([&](Session& session) { session.receive(delivery); });
    });
    is_tracing_ = true;
    lock.lock();
    journal_.write_lasting("cupti", {{"path", cupti_.path}, {"version", cupti_.version}});
  } catch (const CuptiError& error) {
    report(error.what());
  }
}

// Not cuptiFinalize: that is safe only while no thread uses the GPU.
void Session::release_cupti() {
  const std::scoped_lock lock(cupti_mutex_);
  is_tracing_ = false;
  if (cupti_.subscriber == nullptr) return;
  stop_activity(cupti_);
  cupti_.unsubscribe(std::exchange(cupti_.subscriber, nullptr));
}

// It gives way after `finish` too, when nothing is reported any more.
void Session::give_way() {
  guarded([](Session& session) { session.report(kGaveWay); });
  release_cupti();
}

void Session::acquire(const Resource& resource, Moment began) {
  Origin origin = origin_of_call(resource.kind);
  const bool is_torch = origin.is_torch;
  if (!is_torch) host_probe().note_activity();
  std::unique_lock lock(mutex_);
  const size_t site = books_.ledger.number_of(std::move(origin));
  // The step ends before this block, or a temporary that gets larger would pass for live memory.
  const bool wants_flush = counts_steps() && !is_torch && sample_if_due(pacers_.at_acquisition(site));
  books_.ledger.acquire(resource, site);
  if (resource.kind == Kind::Ordered) books_.pending.note_reuse(resource.key, resource.bytes);
  // A captured call only adds a node to a graph.
  const bool may_be_captured = resource.kind == Kind::Ordered && !books_.captures.empty();
  if (has_record(resource.kind) && !may_be_captured && resource.key != 0) check_.expect(resource.key, began);
  lock.unlock();
  if (wants_flush) flusher_.wake();
}

void Session::note_refusal(Kind kind, uint64_t bytes) {
  Origin origin = origin_of_call(kind);
  if (host_probe().offer_device_failure(bytes, origin.is_torch, kind == Kind::Ordered)) return;
  const std::scoped_lock lock(mutex_);
  ++refusals_;
  // A program that looks for the largest size fails again and again.
  if (refusals_ > kFreeRefusals && !std::has_single_bit(refusals_)) return;
  const size_t site = books_.ledger.number_of(std::move(origin));
  journal_.write_refusal(bytes, site, refusals_, books_.ledger.sites());
}

void Session::change(const std::function<void(Books&)>& action) {
  const std::scoped_lock lock(mutex_);
  action(books_);
}

void Session::note_launch(std::string_view symbol) {
  std::unique_lock lock(mutex_);
  ++books_.work;
  if (counts_steps()) count_step(pacers_.after_launch(symbol), lock);
}

void Session::note_named_range() {
  std::unique_lock lock(mutex_);
  if (counts_steps()) count_step(pacers_.at_named_range(), lock);
}

void Session::count_step(const std::optional<Tick>& tick, std::unique_lock<std::mutex>& lock) {
  const bool wants_flush = sample_if_due(tick);
  lock.unlock();
  if (tick && tick->is_last) {
    stop_program(finish_trace);
  } else if (wants_flush) {
    flusher_.wake();
  }
}

void Session::receive(const Delivery& delivery) {
  const std::scoped_lock lock(mutex_);
  check_.receive(delivery, now());
  write_corroborations();
}

bool Session::sample_if_due(const std::optional<Tick>& tick) {
  if (!tick) return false;
  const auto [clock, step, is_last] = *tick;
  const uint64_t tensors = host_probe().device_bytes();
  journal_.write("step", {{"clock", clock}, {"step", step}, {"live", tensors}, {"peak", tensors}});
  journal_.write("sample", {{"clock", clock}, {"step", step}, {"live", tensors}, {"device", tensors}});
  sample(clock, step);
  has_stopped_ = is_last;
  return check_.is_waiting();
}

void Session::sample(uint64_t clock, uint64_t step) {
  journal_.write_sample(clock, step, books_.ledger, books_.work, check_.unannounced(books_.ledger));
  check_.await(clock, step);
  write_corroborations();
}

void Session::write_corroborations() {
  for (const auto& [clock, step, pool_bytes] : check_.take_corroborations())
    journal_.write("gpu_checked", {{"clock", clock}, {"step", step}, {"pools", pool_bytes}});
}

void Session::flush(uint32_t flags) {
  const std::scoped_lock lock(cupti_mutex_);
  if (!is_tracing_) return;
  if (!has_callbacks(cupti_)) {
    is_tracing_ = false;
    report("CUPTI was shut down during the run, as a profiler in the program can do");
    return;
  }
  Delivery lost;
  cupti_.flush(flags);
  cupti_.count_dropped(nullptr, 0, &lost.dropped);
  receive(lost);
}

bool Session::flush_for_thread() {
  bool still_waits = false;
  guarded([&](Session&) {
    flush(0);
    const std::scoped_lock lock(mutex_);
    still_waits = is_tracing_ && check_.is_waiting();
  });
  return still_waits;
}

void Session::finish() {
  if (!has_started_) return;
  flusher_.stop();
  if (has_finished_.exchange(true)) return;
  std::unique_lock lock(mutex_);
  // Other threads may go on allocating, and their records would come too late.
  const uint64_t expected = check_.expected();
  lock.unlock();
  flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  lock.lock();
  const uint64_t late = check_.expected() - expected;
  journal_.describe_new_sites(books_.ledger.sites());
  journal_.write("gpu_end", {{"work", books_.work},
                             {"expected", expected},
                             {"missing", check_.missing() - std::min(late, check_.missing())},
                             {"dropped", check_.dropped()},
                             {"unannounced", check_.unannounced(books_.ledger)},
                             {"unreleased", unreleased_rows(books_.ledger)}});
  if (!is_following_) {
    if (const std::string why = pacers_.why_no_steps(); is_tracing_ && !why.empty())
      journal_.write("problem", {{"message", why}});
    journal_.write(
        "end",
        {{"steps", pacers_.step_counts()}, {"stopped", has_stopped_}, {"libraries", loaded_libraries()}});
  }
  is_inert_ = true;
}

void Session::follow_agent() {
  const std::scoped_lock lock(mutex_);
  is_following_ = true;
  journal_.hand_over();
  check_.forget_samples();
}

void Session::sample_for_agent(uint64_t clock, uint64_t step) {
  if (!is_tracing_) return;
  {
    const std::scoped_lock lock(mutex_);
    sample(clock, step);
  }
  flush(0);
}

const char* Session::lines_for_agent() {
  const std::scoped_lock lock(mutex_);
  agent_lines_ = journal_.take_lines();
  return agent_lines_.c_str();
}

}  // namespace torchleak::cuda
