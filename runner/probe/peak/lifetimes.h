// For --peak: follows each tensor's block from its allocation, through its uses, to its release.
#pragma once

#include <atomic>

#include "runner/probe/ledger.h"
#include "runner/probe/peak/lifetime.h"
#include "runner/probe/peak/open_calls.h"

namespace torchleak::probe {

inline std::atomic<bool> follows_lifetimes = false;

// What a thread is doing as it uses or makes a block.
struct Activity {
  // Of the Python stack, the node of a backward pass and the operator.
  uint64_t hash = 0;
  PythonPlace place;
  // The span of the outermost operator that is running, or 0. A block is in use until that ends.
  uint64_t operation = 0;
  // In a backward pass, its node alone.
  std::span<const OpenCall> calls;
  bool is_backward = false;
  // The block gets these.
  uint64_t flags = 0;
};

// Numbers an operation or a call.
inline uint64_t new_span() {
  static std::atomic<uint64_t> count = 0;
  return ++count;
}

// These need the probe's lock. `ordinal` tells the blocks of one operation apart.
void begin_lifetime(const Block& block, const Activity& activity, uint64_t ordinal);
void end_lifetime(uint64_t address);
// The flags of the block, or 0.
uint64_t flags_at(uint64_t address);
void use_block(uint64_t address, const Activity& activity);
void end_operation(uint64_t span);
void end_call(uint64_t span);
// Whether the agent is to be woken. It is then left to find that a search is due.
bool claim_search(uint64_t newest_address);

}  // namespace torchleak::probe
