// Remembers the last allocation that failed, and has the agent look at the heap before the error unwinds it.
#pragma once

#include "runner/probe/ledger.h"

namespace torchleak::probe {

// The agent's failures.py mirrors it.
struct Failure {
  uint64_t requested = 0;
  // By torch's caching allocator, if it is the one that failed.
  uint64_t reserved = 0;
  Side side = Side::Host;
  // `note_failure` fills in the rest.
  PythonPlace place;
  uint64_t count = 0;
  Counters counters;
};

// False if no agent is there to record it.
bool note_failure(const Failure& failure);
// The first tensor that takes the live ones over the agent's limit is explained as if it had failed.
void check_limit(size_t size, Side side);
// The limit goes too.
void forget_failures();

}  // namespace torchleak::probe
