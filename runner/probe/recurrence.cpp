#include "runner/probe/recurrence.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <utility>

#include "runner/probe/hash_cache.h"
#include "runner/probe/ledger.h"
#include "runner/probe/lock.h"
#include "runner/probe/stacks.h"
#include "runner/probe/wakeups.h"

namespace torchleak::probe {
namespace {

constexpr uint32_t kMaxBlocksOfOneCall = 8;
constexpr uint32_t kMaxOutputs = 4;

struct History {
  uint64_t first_time = 0;
  uint64_t last_time = 0;
  // Its own, or the one that it last came with.
  size_t marker = 0;
};

// The blocks that a thread has just allocated with one stack.
struct Run {
  uint64_t stack = 0;
  size_t first_size = 0;
  uint32_t blocks = 0;
  // Where the native stack ended for the last block, and for how many in a row it had ended there.
  const void* depth = nullptr;
  uint32_t at_depth = 0;
};

HashCache<History> histories;
std::array<Marker, 256> markers;
uint64_t now = 0;
thread_local Run run;

// One call of an operator can allocate several blocks. A loop of one call starts over with the same size, or
// comes the same way more often than an operator has outputs.
bool is_new_call(uint64_t stack, size_t size, const void* depth) {
  const uint32_t at_depth = run.stack == stack && run.depth == depth ? run.at_depth + 1 : 1;
  const bool is_new = run.stack != stack || run.first_size == size || at_depth > kMaxOutputs ||
                      run.blocks + 1 == kMaxBlocksOfOneCall;
  run = is_new ? Run{stack, size, 1, depth, at_depth}
               : Run{stack, run.first_size, run.blocks + 1, depth, at_depth};
  return is_new;
}

bool ticked_once_since(const Marker& marker, uint64_t time) {
  return marker.previous_time < time && time < marker.last_time;
}

size_t marker_for(uint64_t stack, const History& history) {
  const Marker& usual = markers[history.marker];
  if (usual.stack == stack || ticked_once_since(usual, history.last_time)) return history.marker;
  Marker* found = std::ranges::find(markers, stack, &Marker::stack);
  if (found == markers.end())
    found = std::ranges::find_if(
        markers, [&](const Marker& one) { return ticked_once_since(one, history.last_time); });
  if (found == markers.end()) {
    found = std::ranges::min_element(markers, {}, &Marker::last_time);
    *found = {.stack = stack, .ticks = 1, .first_time = history.first_time, .last_time = history.last_time};
  }
  return static_cast<size_t>(found - markers.begin());
}

// Whether the agent wants to hear of it.
bool count(uint64_t stack, bool is_new) {
  const Lock lock;
  History& history = histories[stack];
  if (is_new && history.last_time != 0) history.marker = marker_for(stack, history);
  if (is_new) history.last_time = ++now;
  if (history.first_time == 0) history.first_time = now;
  Marker& marker = markers[history.marker];
  if (marker.stack != stack) return false;
  if (is_new) {
    ++marker.ticks;
    marker.previous_time = std::exchange(marker.last_time, now);
  }
  marker.thread = pthread_self();
  if (marker.ticks < marker.wake_at && counters().live <= marker.wake_above) return false;
  return marker.is_due = true;
}

}  // namespace

PythonPlace note_allocation(size_t size, Locks locks) {
  const Stack stack = current_stack();
  if (stack.identity != 0 &&
      count(stack.identity, is_new_call(stack.identity, size, __builtin_frame_address(0))))
    wake_agent(locks == Locks::None);
  return stack.place;
}

Marker* take_due_marker() {
  const Lock lock;
  Marker* found = std::ranges::find(markers, true, &Marker::is_due);
  if (found == markers.end()) return nullptr;
  found->is_due = false;
  return found;
}

const uint64_t& marker_time() { return now; }

void forget_markers() {
  const Lock lock;
  for (Marker& marker : markers) {
    if (marker.stack != 0) marker = {};
  }
}

void forget_stacks() {
  forget_markers();
  const Lock lock;
  histories.clear();
}

}  // namespace torchleak::probe
