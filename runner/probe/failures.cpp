#include "runner/probe/failures.h"

#include <algorithm>

#include "runner/probe/helper_thread.h"
#include "runner/probe/lock.h"
#include "runner/probe/originals.h"
#include "runner/probe/python_api.h"
#include "runner/probe/stacks.h"
#include "runner/probe/torch_symbols.h"
#include "runner/probe/tracking.h"

namespace torchleak::probe {
namespace {

enum class Stage : uint8_t { Idle, Started, Searching, Done };
// A c10::Device travels in one register. Its first byte is its type, and 0 is the CPU.
using Report = void(int64_t size, uint64_t allocated, uint64_t reserved, uint64_t device);

constexpr time_t kSecondsForGil = 2;
constexpr time_t kSecondsForSearch = 30;
constexpr uint64_t kNoLimit = UINT64_MAX;

Failure last;
std::array<Level, kMaxSites> levels_at_last;
std::atomic<void*> agent = nullptr;
std::atomic<uint64_t> limit = kNoLimit;
std::atomic<Stage> stage = Stage::Idle;
// The failing thread stands still meanwhile.
std::atomic<bool> is_waiting = false;
std::atomic<bool> is_pending = false;
thread_local bool is_agents_thread = false;

void* call_on_own_thread(void* /*unused*/) {
  is_agents_thread = true;
  const int state = python.take_gil();
  stage = Stage::Searching;
  if (python.call_back(agent) != 0) python.clear_error();
  python.give_back_gil(state);
  stage = Stage::Idle;
  return nullptr;
}

// An allocator cannot take the GIL safely, but it can wait for a thread that does, and give up.
bool wait_for_search() {
  Stage idle = Stage::Idle;
  if (python.holds_gil() != 0 || !stage.compare_exchange_strong(idle, Stage::Started)) return false;
  is_waiting = true;
  const bool has_started = start_thread(call_on_own_thread);
  if (!has_started) stage = Stage::Idle;
  const time_t began = seconds();
  wait_while([] { return stage == Stage::Started || stage == Stage::Searching; },
             [=] { return began + (stage == Stage::Started ? kSecondsForGil : kSecondsForSearch); });
  is_waiting = false;
  return has_started;
}

void call_soon() {
  const auto call = [](void*) {
    is_pending = false;
    return python.call_back(agent);
  };
  if (!is_pending.exchange(true) && python.add_pending_call(call, nullptr) != 0) is_pending = false;
}

void note_and_forward(Report* original, int64_t size, uint64_t allocated, uint64_t reserved,
                      uint64_t device) {
  if (static_cast<uint8_t>(device) != 0) note_failure({static_cast<uint64_t>(size), reserved, Side::Device});
  original(size, allocated, reserved, device);
}

__attribute__((constructor)) void prepare_for_fork() {
  pthread_atfork(nullptr, nullptr, [] {
    last = {};
    is_pending = is_waiting = false;
    stage = Stage::Idle;
  });
}

}  // namespace

TORCHLEAK_EXPORT Report report_failure asm(REPORT_FAILURE);
TORCHLEAK_EXPORT Report older_report_failure asm(OLDER_REPORT_FAILURE);

void report_failure(int64_t size, uint64_t allocated, uint64_t reserved, uint64_t device) {
  static std::atomic<Report*> known = nullptr;
  note_and_forward(original(known, REPORT_FAILURE), size, allocated, reserved, device);
}

void older_report_failure(int64_t size, uint64_t allocated, uint64_t reserved, uint64_t device) {
  static std::atomic<Report*> known = nullptr;
  note_and_forward(original(known, OLDER_REPORT_FAILURE), size, allocated, reserved, device);
}

bool note_failure(const Failure& failure) {
  if (agent == nullptr) return false;
  if (is_agents_thread || is_inspecting) return true;
  const PythonPlace place = or_backward(python_place());
  {
    const Lock lock;
    const uint64_t count = last.count + 1;
    last = failure;
    last.place = place;
    last.count = count;
    last.counters = counters();
    std::copy_n(levels(), last.counters.sites, levels_at_last.begin());
  }
  if (!wait_for_search()) call_soon();
  return true;
}

void check_limit(size_t size, Side side) {
  if (counters().live > limit.load(std::memory_order_relaxed) && limit.exchange(kNoLimit) != kNoLimit)
    note_failure({.requested = size, .side = side});
}

void forget_failures() {
  const Lock lock;
  last = {};
  limit = kNoLimit;
}

// `callback` is a Python function that outlives its use, or null.
TORCHLEAK_EXPORT void torchleak_send_failures_to(void* callback) { agent = callback; }

TORCHLEAK_EXPORT void torchleak_limit_tensors(uint64_t bytes) { limit = bytes; }

TORCHLEAK_EXPORT const Level* torchleak_last_failure(Failure* failure) {
  const Lock lock;
  *failure = last;
  return levels_at_last.data();
}

TORCHLEAK_EXPORT bool torchleak_failure_is_waiting() { return is_agents_thread && is_waiting; }

// The failing thread may hold the lock of a device's allocator, which the agent's next collection could need.
TORCHLEAK_EXPORT void torchleak_end_failure_search() {
  if (is_agents_thread) stage = Stage::Done;
}

}  // namespace torchleak::probe
