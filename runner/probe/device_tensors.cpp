#include "runner/probe/device_tensors.h"

#include <cstdlib>

#include "runner/probe/failures.h"
#include "runner/probe/ledger.h"
#include "runner/probe/originals.h"
#include "runner/probe/peak/operations.h"
#include "runner/probe/recurrence.h"
#include "runner/probe/stacks.h"
#include "runner/probe/torch_symbols.h"
#include "runner/probe/tracking.h"

namespace torchleak::probe {
namespace {

// A c10::Device travels in one register. Its first byte is its type, and 0 is the CPU.
using Report = void(void* block, int64_t change, uint64_t allocated, uint64_t reserved, uint64_t device);

std::atomic<bool> is_caching = false;

void record_tensor(const void* block, size_t size) {
  record(block, size, {.python = or_backward(note_allocation(size, Locks::Held)), .is_on_device = true});
  note_birth(block, Side::Device);
  check_limit(size, Side::Device);
}

bool is_tensor(bool is_ordered) {
  // Releases differ on which values turn the cache off. If it is on after all, its first block replaces this.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other way to read one
  return is_ordered || (!is_caching && std::getenv("PYTORCH_NO_CUDA_MEMORY_CACHING") != nullptr);
}

void note_and_forward(const char* symbol, void* block, int64_t change, uint64_t allocated, uint64_t reserved,
                      uint64_t device) {
  if (static_cast<uint8_t>(device) != 0) {
    is_caching = true;
    if (change > 0) record_tensor(block, static_cast<size_t>(change));
    if (change < 0) forget(block);
  }
  static std::atomic<Report*> known = nullptr;
  if (Report* next = original(known, symbol)) next(block, change, allocated, reserved, device);
}

}  // namespace

TORCHLEAK_EXPORT Report report asm(REPORT_USAGE);
TORCHLEAK_EXPORT Report older_report asm(OLDER_REPORT_USAGE);

void report(void* block, int64_t change, uint64_t allocated, uint64_t reserved, uint64_t device) {
  note_and_forward(REPORT_USAGE, block, change, allocated, reserved, device);
}

void older_report(void* block, int64_t change, uint64_t allocated, uint64_t reserved, uint64_t device) {
  note_and_forward(OLDER_REPORT_USAGE, block, change, allocated, reserved, device);
}

bool offer_device_block(const void* block, size_t size, bool is_ordered) {
  if (!is_tensor(is_ordered)) return false;
  record_tensor(block, size);
  return true;
}

bool offer_device_failure(size_t size, bool is_torch, bool is_ordered) {
  // The caching allocator empties its cache and tries again, and then says itself if that fails too.
  if (is_torch && !is_tensor(is_ordered)) return true;
  return note_failure({.requested = size, .side = Side::Device});
}

void note_replay(size_t bytes) {
  count_as_allocated(bytes);
  note_allocation(0);
}

}  // namespace torchleak::probe
