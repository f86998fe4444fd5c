// The calls into torch that one thread is inside.
//
// Such a call keeps its arguments, and the program cannot release anything in the middle of it. So a block
// that was there before the call, and that the call reads, is in use until the call returns.
#pragma once

#include <span>

#include "runner/probe/stacks.h"

namespace torchleak::probe {

struct OpenCall {
  RuntimeCall call;
  // Unique among spans.
  uint64_t span = 0;
  // The ledger's serial number when it was first seen.
  uint64_t start = 0;
};

class OpenCalls {
 public:
  // No code tells of a call's end, so the thread's next stack does. Call it without the probe's lock.
  void move_to(const Stack& stack);
  // The outermost first.
  std::span<const OpenCall> calls() const { return {calls_.data(), count_}; }

 private:
  std::array<OpenCall, std::tuple_size_v<RuntimeCalls>> calls_{};
  size_t count_ = 0;
  uint64_t stack_ = 0;
};

}  // namespace torchleak::probe
