// Finds the program's loops without touching its code: in a loop, the Python stack of an allocation recurs.
//
// Many stacks recur in one loop, so the first becomes its marker, and a stack that comes once for each time
// that a marker does is left at that. The agent's steps/loops.py decides which markers count steps.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runner/probe/python_frames.h"

namespace torchleak::probe {

// The agent's probe.py mirrors it. Times are counts of allocations that had a stack.
struct Marker {
  // 0 if the entry is free. The one that has rested longest gives way to a new one.
  uint64_t stack = 0;
  uint64_t ticks = 0;
  uint64_t first_time = 0;
  uint64_t previous_time = 0;
  uint64_t last_time = 0;
  // The thread of its last tick, as `threading.get_ident` gives it.
  uint64_t thread = 0;
  // The agent sets these two. It is woken once there are as many ticks, or more bytes of tensors.
  uint64_t wake_at = 0;
  uint64_t wake_above = 0;
  bool is_due = false;
};

// Whether the caller holds a lock that the agent may need, as torch's device allocator does.
enum class Locks : uint8_t { None, Held };

// Counts the calling thread's stack, and gives its place. Call it before the block is recorded.
PythonPlace note_allocation(size_t size, Locks locks = Locks::None);
// One that the agent is being woken for, or null.
Marker* take_due_marker();
void forget_markers();
// Then no stack has come before.
void forget_stacks();
const uint64_t& marker_time();

}  // namespace torchleak::probe
