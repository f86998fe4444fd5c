// Lends CUPTI its buffers, and decodes the records that come back in them.
#pragma once

#include <vector>

#include "runner/cuda/cupti_library.h"

namespace torchleak::cuda {

struct MemoryRecord {
  uint64_t address = 0;
  // Neither is set for a record about a pool alone.
  bool is_allocation = false;
  bool is_release = false;
  bool has_pool = false;
  // A pool's address and its device.
  std::pair<uint64_t, uint32_t> pool;
  uint64_t pool_bytes = 0;
};

struct Delivery {
  std::vector<MemoryRecord> records;
  size_t dropped = 0;
};

// `cupti` must outlive the process's threads. `deliver` is called on any of them. Throws CuptiError.
void start_activity(const Cupti& cupti, void (*deliver)(const Delivery&));
// Takes back every buffer, which would otherwise go to the next client.
void stop_activity(const Cupti& cupti);

}  // namespace torchleak::cuda
