// Counts live bytes, in all and by the site that allocated them. The agent's probe.py mirrors these structs.
#pragma once

#include <array>
#include <span>

#include "runner/probe/block_table.h"
#include "runner/probe/callers.h"
#include "runner/probe/python_frames.h"

namespace torchleak::probe {

inline constexpr size_t kMaxSites = size_t{1} << 15U;

enum class Side : uint8_t { Host, Device };

struct Origin {
  PythonPlace python;
  // Empty for a tensor and a buffer.
  NativeStack native{};
  bool is_on_device = false;
  // A large block of an extension, such as a NumPy array.
  bool is_buffer = false;
  // `native` lies in torch's own libraries.
  bool is_in_torch = false;

  bool is_tensor() const { return native[0] == 0 && !is_buffer; }
  bool operator==(const Origin&) const = default;
};

// What one site's blocks come to.
struct Level {
  uint64_t bytes = 0;
  uint64_t blocks = 0;
  // Freed by Python's collector so far.
  uint64_t collected = 0;
};

struct Site {
  Origin origin;
  uint64_t largest_block = 0;
  // `Counters::allocated` at its last allocation.
  uint64_t last_use = 0;
};

struct Counters {
  // These three count tensors.
  uint64_t live = 0;
  uint64_t peak = 0;
  uint64_t allocated = 0;
  uint64_t serial = 0;
  uint64_t sites = 0;
  // Blocks that there was no memory to record.
  uint64_t lost = 0;
  // The part of `live` that is on a GPU, and how many of those blocks have the smallest size that torch
  // gives.
  uint64_t device = 0;
  uint64_t least_blocks = 0;
  // The tensor bytes that Python's collector has freed.
  uint64_t collected = 0;

  uint64_t live_on(Side side) const { return side == Side::Device ? device : live - device; }
};

void record(const void* address, size_t size, const Origin& origin);
// Call it before the block is freed, or another thread could be given its address first.
Block forget(const void* address);
// Undoes `forget`.
void restore(const Block& block);
// For tensors that are written again in place of being made.
void count_as_allocated(size_t size);
Block find_block(uint64_t address);
// Gives the number of tensors, and copies as many as fit.
size_t copy_tensors(std::span<Block> copies);

// Records a tensor that was made before tracking began, unless it is known. Its serial number is 0.
void adopt(uint64_t address, size_t size, Side side);
// Begins the counts and the sites anew. The live blocks stay, in the three sites that have no origin.
void restart_sites();
void forget_all_blocks();

const Counters& counters();
// Sites are numbered from 0, and keep their numbers.
Site site_at(size_t number);
// The peak since the last call.
uint64_t take_peak();
// By the number of the site.
const Level* levels();
// Says whether what this thread frees from now on is the collector's doing.
void set_collecting(bool is_on);
// The bytes of large blocks on the host that have no page yet, because nothing has been written there.
uint64_t untouched_bytes();

}  // namespace torchleak::probe
