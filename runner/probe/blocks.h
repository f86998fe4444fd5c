// Decides whether a new block is recorded, and with which origin.
#pragma once

#include <cstddef>

#include "runner/probe/tracking.h"

namespace torchleak::probe {

inline constexpr size_t kLeastBuffer = size_t{16} << 10U;

// Every malloc asks this.
inline bool may_be_recorded(size_t size) {
  const Tracking what = tracking.load(std::memory_order_relaxed);
  return (size >= kLeastBuffer && what == Tracking::TensorsAndBuffers) || tracks_extensions(what);
}

// `caller` is the address that the allocator returns to.
void note_block(void* block, size_t size, const void* caller);
// The same for a block of posix_memalign, which may be a tensor.
void note_aligned_block(void* block, size_t size, const void* caller);
void note_tensor(void* block, size_t size);
uint64_t tensors_noted_by_thread();
// The host's allocator had no block of this size.
void note_refusal(size_t size);
uint64_t refusals_noted_by_thread();

// Passes on what an allocator has given, which may be null.
inline void* noted(void* block, size_t size, const void* caller) {
  if (block == nullptr) {
    note_refusal(size);
  } else if (may_be_recorded(size)) {
    note_block(block, size, caller);
  }
  return block;
}

}  // namespace torchleak::probe
