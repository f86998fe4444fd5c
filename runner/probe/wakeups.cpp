#include "runner/probe/wakeups.h"

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <ctime>

#include "runner/probe/helper_thread.h"
#include "runner/probe/main_thread.h"
#include "runner/probe/python_api.h"

namespace torchleak::probe {
namespace {

enum class Stage : uint8_t { Idle, Started, FramesRead };

// From the start of the agent's thread: until it has read the frames, and until it has taken its sample.
constexpr time_t kSecondsForFrames = 2;
constexpr time_t kSecondsForSample = 10;

std::atomic<void*> agent = nullptr;
std::atomic<bool> is_pending = false;
std::atomic<Stage> stage = Stage::Idle;
std::atomic<time_t> started_at = 0;
thread_local bool is_agents_thread = false;
// Once a wait has kept the agent from starting, as when the GIL's holder needs a lock of the waiting thread.
std::atomic<bool> is_waiting_harmful = false;

// An error is the program's own, from a signal's handler, or the stop of --steps.
int call_on_main_thread(void* /*unused*/) {
  is_pending = false;
  return python.call_back(agent);
}

void* call_on_own_thread(void* /*unused*/) {
  is_agents_thread = true;
  if (agent != nullptr) {
    const int state = python.take_gil();
    if (python.call_back(agent) != 0) python.clear_error();
    python.give_back_gil(state);
  }
  stage = Stage::Idle;
  return nullptr;
}

void wait_for_stage(const auto& condition, time_t most_seconds) {
  wait_while(condition, [=] { return started_at + most_seconds; });
}

// A loop that ran on would lose its steps, and the agent would see another stack.
void wait_for_agent(bool may_wait_for_sample) {
  if (is_waiting_harmful || python.holds_gil() != 0) return;
  wait_for_stage([] { return stage == Stage::Started; }, kSecondsForFrames);
  if (stage == Stage::Started && seconds() > started_at + kSecondsForFrames) is_waiting_harmful = true;
  if (may_wait_for_sample) wait_for_stage([] { return stage == Stage::FramesRead; }, kSecondsForSample);
}

__attribute__((constructor)) void prepare_for_fork() {
  pthread_atfork(nullptr, nullptr, [] {
    is_pending = false;
    stage = Stage::Idle;
  });
}

}  // namespace

void send_wakeups_to(void* callback) {
  agent = callback;
  wait_for_stage([] { return stage != Stage::Idle; }, kSecondsForSample);
}

void wake_agent(bool may_wait_for_sample) {
  if (agent == nullptr || is_agents_thread) return;
  if (is_main_thread()) {
    if (!is_pending.exchange(true) && python.add_pending_call(call_on_main_thread, nullptr) != 0)
      is_pending = false;
    return;
  }
  wait_for_agent(may_wait_for_sample);
  if (stage == Stage::Idle) started_at = seconds();
  if (Stage idle = Stage::Idle; !stage.compare_exchange_strong(idle, Stage::Started)) return;
  if (!start_thread(call_on_own_thread)) stage = Stage::Idle;
  wait_for_agent(may_wait_for_sample);
}

void note_frames_read() {
  Stage started = Stage::Started;
  if (is_agents_thread) stage.compare_exchange_strong(started, Stage::FramesRead);
}

}  // namespace torchleak::probe
